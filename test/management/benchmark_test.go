package management

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

func BenchmarkQueueList(b *testing.B) { benchmarkQueueList(b, start(b)) }

func benchmarkQueueList(b *testing.B, c client) {
	const queues = 10_000
	for first := 0; first < queues; first += 1000 {
		entries := make([]string, 1000)
		for i := range entries {
			entries[i] = fmt.Sprintf(`{"name":"queue-%05d","durable":true,"auto_delete":false,"arguments":{}}`, first+i)
		}
		c.want(204, "POST definitions/$V", `{"queues":[`+strings.Join(entries, ",")+`]}`)
	}
	c.server = nil // so that the time is not the validator's
	for _, query := range []string{"", "page=1", "page=1&sort=messages&sort_reverse=true"} {
		b.Run("?"+query, func(b *testing.B) {
			for b.Loop() {
				b.SetBytes(int64(len(c.get("queues/$V?" + query).body)))
			}
		})
	}
}

// BenchmarkPeek searches all of a long queue, while a publisher times its own steps.
func BenchmarkPeek(b *testing.B) {
	const length, batch = 10_000_000, 10_000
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
	for range length / batch {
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
