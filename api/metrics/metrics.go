// Package metrics serves Prometheus metrics. It counts nothing itself: a scrape
// reads the counters that the other parts keep anyway. It checks no login, and no
// label of /metrics comes from a client.
package metrics

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"postern/api"
	"postern/broker"
	"postern/pool"
	"postern/shovel"
)

// maxScrapes is how many run at once on each path. Further ones wait for turnTimeout.
const (
	maxScrapes  = 4
	turnTimeout = 5 * time.Second
)

// Sources are asked at each scrape.
type Sources struct {
	Publishes func() api.Publishes
	Pools     *pool.Set
	// Node returns nil while the bundled broker is stopped. It is itself nil if
	// an upstream takes the broker's place.
	Node func() *Node
}

// A Node is a running broker.
type Node struct {
	Name, Cluster string
	Broker        *broker.Broker
	Shovels       *shovel.Manager
}

// Handler serves /metrics and, with figures for each queue, /metrics/per-object.
func Handler(sources Sources) http.Handler {
	mux := http.NewServeMux()
	for path, perQueue := range map[string]bool{"/metrics": false, "/metrics/per-object": true} {
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			collector(func(s scrape) { s.gateway(sources.Publishes(), sources.Pools) }),
		)
		page := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
		if sources.Node != nil {
			registry.MustRegister(collector(func(s scrape) { s.node(sources.Node(), perQueue) }))
			if perQueue {
				page = withQueues(page, sources.Node)
			}
		}
		mux.Handle(path, inTurns(page))
	}
	return mux
}

// inTurns runs a few scrapes at a time. It writes a page when its turn is over, so
// that clients that do not read hold nobody up, unless it is too large to hold.
func inTurns(scraper http.Handler) http.Handler {
	const mostHeld = 128 << 10
	turns := make(chan struct{}, maxScrapes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turns <- struct{}{}:
		case <-time.After(turnTimeout):
			http.Error(w, "Too many scrapes are in progress; try again later.", http.StatusServiceUnavailable)
			return
		}
		held := bufio.NewWriterSize(w, mostHeld)
		defer held.Flush()
		defer func() { <-turns }()
		scraper.ServeHTTP(divertedPage{w, held}, r)
	})
}

// A divertedPage has its body go through another writer.
type divertedPage struct {
	http.ResponseWriter
	body io.Writer
}

func (p divertedPage) Write(data []byte) (int, error) { return p.body.Write(data) }

// A collector describes nothing ahead, since what it has depends on what is running.
type collector func(scrape)

func (collector) Describe(chan<- *prometheus.Desc)      {}
func (c collector) Collect(to chan<- prometheus.Metric) { c(to) }

// A scrape takes the samples of one collection.
type scrape chan<- prometheus.Metric

// family returns the way to add samples of one name. As Prometheus names them, it
// is a counter if that ends in _total, and otherwise a gauge.
func (s scrape) family(name, help string, labels ...string) func(value float64, labels ...string) {
	description, kind := prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return func(value float64, labels ...string) {
		for i, label := range labels {
			labels[i] = labelValue(label)
		}
		s <- prometheus.MustNewConstMetric(description, kind, value, labels...)
	}
}

const notUTF8 = "\ufffd"

// labelValue is for an AMQP name, which may be any bytes.
func labelValue(name string) string { return strings.ToValidUTF8(name, notUTF8) }

func (s scrape) add(name string, value float64, help string) { s.family(name, help)(value) }

// histogram takes one more count than bounds, for what is over the highest.
func (s scrape) histogram(name string, bounds []time.Duration, counts []uint64, sum time.Duration, help string) {
	buckets, total := make(map[float64]uint64, len(bounds)), uint64(0)
	for i, bound := range bounds {
		total += counts[i]
		buckets[bound.Seconds()] = total
	}
	s <- prometheus.MustNewConstHistogram(prometheus.NewDesc(name, help, nil, nil), total+counts[len(bounds)], sum.Seconds(), buckets)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
