package management

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

var (
	queueCount  = flag.Int("queues", 10_000, "how many queues a benchmark lists")
	queueLength = flag.Int("messages", 10_000_000, "how many messages a benchmark peeks into")
)

func BenchmarkManyQueues(b *testing.B) {
	c, metricsURL := startWithMetrics(b)
	benchmarkManyQueues(b, c, metricsURL)
}

func benchmarkManyQueues(b *testing.B, c client, metricsURL string) {
	const batch = 250
	for first := 0; first < *queueCount; first += batch {
		entries := make([]string, min(batch, *queueCount-first))
		for i := range entries {
			entries[i] = fmt.Sprintf(`{"name":"queue-%05d","durable":true,"auto_delete":false,"arguments":{}}`, first+i)
		}
		c.want(204, "POST definitions/$V", `{"queues":[`+strings.Join(entries, ",")+`]}`)
	}
	c.server = nil // so that the time is not the validator's
	// RabbitMQ leaves a queue out of its figures until the queue has reported.
	for began := time.Now(); strings.Count(c.get("queues/$V?columns=messages").body, `"messages"`) < *queueCount; time.Sleep(5 * time.Second) {
		if time.Since(began) > 5*time.Minute {
			b.Fatal("some queues still have no count")
		}
	}
	list := func(query string) func() string { return func() string { return c.get("queues/$V?" + query).body } }
	for _, each := range []struct {
		name  string
		fetch func() string
	}{
		{"list", list("")},
		{"first-page", list("page=1")},
		{"sorted-page", list("page=1&sort=messages&sort_reverse=true")},
		{"metrics", func() string { return scrape(b, metricsURL) }},
		{"metrics-per-object", func() string { return scrape(b, metricsURL+"/per-object") }},
	} {
		b.Run(each.name, func(b *testing.B) {
			size := len(each.fetch())
			for b.Loop() {
				each.fetch()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
			b.ReportMetric(float64(size>>10), "KiB-answer")
		})
	}
}

// BenchmarkPeek searches all of a long queue, while a publisher times its own steps.
func BenchmarkPeek(b *testing.B) {
	const batch = 10_000
	c := start(b)
	c.want(201, "PUT queues/$V/q", `{"durable":true}`)
	channel := must(must(c.server.Broker().Connect(broker.Client{VHost: c.vhost, Internal: true})).OpenChannel(1))
	m := message.New(message.Parts{RoutingKey: "q", Properties: must(new(message.Properties).Append(nil)), Body: make([]byte, 32)})
	publish := func(count int) {
		for range count {
			check(channel.Publish(m, true))
		}
		must(channel.Flush())
	}
	for range *queueLength / batch {
		for c.server.Broker().Congested() != nil {
			time.Sleep(time.Millisecond)
		}
		publish(batch)
	}
	b.Run("first page", func(b *testing.B) {
		for b.Loop() {
			c.get("queues/$V/q/peek")
		}
	})
	b.Run("search", func(b *testing.B) {
		stop, slowest := make(chan struct{}), make(chan time.Duration)
		go func() {
			var longest time.Duration
			for ticks := time.Tick(time.Millisecond); ; {
				select {
				case <-ticks:
					began := time.Now()
					publish(1)
					longest = max(longest, time.Since(began))
				case <-stop:
					slowest <- longest
					return
				}
			}
		}()
		var memory runtime.MemStats
		var mostHeap uint64
		for b.Loop() {
			for from, more := "", true; more; {
				from, more = c.get("queues/$V/q/peek?search=absent&from=" + from).at("next").(string)
				runtime.ReadMemStats(&memory)
				mostHeap = max(mostHeap, memory.HeapAlloc)
			}
		}
		close(stop)
		b.ReportMetric((<-slowest).Seconds()*1000, "ms-slowest-publish")
		b.ReportMetric(float64(mostHeap>>20), "MiB-heap")
	})
}
