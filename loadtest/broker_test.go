package loadtest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
)

// testBroker runs every kind of AMQP workload, whichever broker is at the URL.
func testBroker(t *testing.T, brokerURL string) {
	const count = 300
	options := Options{AMQP: brokerURL, Duration: time.Minute, Count: count}
	for name, test := range map[string]struct {
		change         func(*AMQP, *Options)
		consumed, left int64
	}{
		"confirmed":     {func(*AMQP, *Options) {}, count, 0},
		"one at a time": {func(w *AMQP, _ *Options) { w.Unconfirmed, w.Persistent = 1, false }, count, 0},
		"no confirms":   {func(w *AMQP, _ *Options) { w.Unconfirmed, w.Queues.AutoAck = 0, true }, count, 0},
		"no consumer":   {func(w *AMQP, _ *Options) { w.Queues.Consumers = 0 }, 0, count},
		"empty bodies":  {func(w *AMQP, _ *Options) { w.Size = 0 }, count, 0},
		"several frames": {func(w *AMQP, o *Options) {
			w.Size, w.Unconfirmed, o.Count = 2*(bare.MaxFrame-wire.FrameOverhead)+1, 0, 5
		}, 5, 0},
		"fixed rate":  {func(_ *AMQP, o *Options) { o.Rate = 10_000 }, count, 0},
		"many of all": {func(w *AMQP, _ *Options) { w.Publishers, w.Queues.Count, w.Queues.Consumers = 3, 4, 2 }, count, 0},
		"fanout":      {func(w *AMQP, _ *Options) { w.Queues.Exchange, w.Queues.Count = "fanout", 3 }, 3 * count, 0},
		"topic":       {func(w *AMQP, _ *Options) { w.Queues.Exchange, w.Queues.Count, w.Queues.Bindings = "topic", 2, 12 }, count, 0},
	} {
		for client, library := range map[string]bool{"raw": false, "library": true} {
			t.Run(name+"/"+client, func(t *testing.T) {
				queues := Queues{Count: 1, Type: "classic", Exchange: "default", Consumers: 1, Prefetch: 25, Library: library}
				w, o := AMQP{Messages{Size: 16, Persistent: true, Headers: 2}, queues, 1, 50}, options
				test.change(&w, &o)
				start := time.Now()
				result, err := w.Run(t.Context(), o)
				if err != nil || result.Done != o.Count || result.Consumed != test.consumed || result.Left != test.left {
					t.Fatalf("got %+v, %v", result, err)
				}
				if least, most := result.Latency.Percentile(0), result.Latency.Percentile(100); least <= 0 || most > 2*time.Since(start) {
					t.Errorf("latencies run from %v to %v", least, most)
				}
			})
		}
	}
	for _, of := range []string{"connection", "channel", "queue", "binding"} {
		t.Run(of+" churn", func(t *testing.T) {
			result, err := Churn{Of: of, Workers: 2}.Run(t.Context(), Options{AMQP: brokerURL, Duration: time.Minute, Count: 20})
			if err != nil || result.Done != 20 {
				t.Errorf("%d done; %v", result.Done, err)
			}
		})
	}
	for action, left := range map[string]int64{"prefetch": 50, "get": 50, "requeue": count + 50, "expiry": 0} {
		t.Run(action, func(t *testing.T) {
			result, err := Backlog{Messages{Size: 16}, "classic", count + 50, action}.Run(t.Context(), options)
			if err != nil || result.Done < count || result.Left != left {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
	t.Run("transactions", func(t *testing.T) {
		result, err := Transactions{Queues: Queues{Count: 1, Type: "classic", Exchange: "default"}, Each: 30}.Run(t.Context(), options)
		if err != nil || result.Done != count || result.Left != count {
			t.Errorf("got %+v, %v", result, err)
		}
	})
	t.Run("lost messages", func(t *testing.T) { testLostMessages(t, options) })
	t.Run("wrong password", func(t *testing.T) {
		wrong, _ := url.Parse(brokerURL)
		wrong.User = url.UserPassword("guest", "wrong")
		_, err := Churn{Of: "channel", Workers: 1}.Run(t.Context(), Options{AMQP: wrong.String(), Duration: time.Minute, Count: 1})
		if err == nil || !strings.Contains(err.Error(), "ACCESS_REFUSED") {
			t.Errorf("got %v", err)
		}
	})
}

// A gateway that says 204 and publishes nothing fails the run, and the queue is still removed.
func testLostMessages(t *testing.T, options Options) {
	defer func(usual time.Duration) { quiet = usual }(quiet)
	quiet = 0
	queues := make(chan string, options.Count)
	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queues <- path.Base(r.URL.Path)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer liar.Close()
	options.HTTP = liar.URL
	_, err := HTTP{Connections: 2, Queues: Queues{Type: "classic", Consumers: 1}}.Run(t.Context(), options)
	if !errors.Is(err, ErrUnaccounted) {
		t.Fatalf("got %v", err)
	}
	uri, _ := parseAMQP(options.AMQP)
	if _, err := open(uri, &wire.QueueDeclare{Queue: <-queues, Passive: true}); err == nil || !strings.Contains(err.Error(), "NOT_FOUND") {
		t.Errorf("looking for the queue afterwards: %v", err)
	}
}
