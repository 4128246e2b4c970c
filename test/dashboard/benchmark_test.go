//go:build integration

package dashboard

import (
	"strings"
	"testing"
	"time"

	"postern/internal/browsertest"
	"postern/loadtest"
)

// BenchmarkOpenOverview posts at full speed with the tab hidden and shown in turn.
// It errs against the dashboard: the browser shares the server's cores, and
// showing the tab loads at once even the parts that are otherwise polled rarely.
func BenchmarkOpenOverview(b *testing.B) {
	f := start(b, manyQueues(100))
	f.logIn("guest", "guest")
	workload := loadtest.HTTP{
		Size: 256, Persistent: true, Connections: 64,
		Queues: loadtest.Queues{Count: 1, Type: "quorum", Exchange: "default"},
	}
	options := loadtest.Options{
		HTTP: strings.Replace(f.server.HTTPURL, "//", "//guest:guest@", 1), AMQP: f.server.AMQPURL,
		Duration: 2 * time.Second, Count: 10_000_000,
	}
	rate := func(hidden bool) float64 {
		// The delay puts the page's work inside the run.
		browsertest.Call[int](f.Page, `hidden => {
			Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
			return setTimeout(() => document.dispatchEvent(new Event("visibilitychange")), 200);
		}`, hidden)
		result, err := workload.Run(b.Context(), options)
		f.check(err)
		return result.PerSecond()
	}
	rate(true) // for the browser to settle, and the log files to be made
	var hidden, shown float64
	for b.Loop() {
		hidden += rate(true)
		shown += rate(false) + rate(false)
		hidden += rate(true)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hidden/float64(2*b.N), "hidden-posts/s")
	b.ReportMetric(shown/float64(2*b.N), "shown-posts/s")
	b.ReportMetric(100*(1-shown/hidden), "%-lost")
}
