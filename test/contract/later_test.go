package contract

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

// arrivals returns a function that waits for the next message of "q".
func (f *fixture) arrivals(t *testing.T) func() amqp.Delivery {
	deliveries := must(f.Consume("q", "", true, false, false, false, nil))
	return func() amqp.Delivery {
		t.Helper()
		select {
		case delivery := <-deliveries:
			return delivery
		case <-time.After(20 * time.Second):
			t.Fatal("no message came")
			panic("unreachable")
		}
	}
}

func TestADelayedMessageIsRoutedWhenItIsDue(t *testing.T) {
	f := start(t)
	if current.upstream {
		f.refuse(t, form("body=x&delay=5s"), 501, "--outbox")
		f.refuse(t, jsonBatch(`{"body":"a"}{"body":"b","delay":"5s"}`), 501, "index 1")
		return
	}
	const delay = 50 * time.Millisecond
	next := f.arrivals(t)
	f.send(t, form("body=far&delay=87000h")).want(t, 202, "")
	for _, compose := range []func() request{
		func() request { return form("body=x&delay=50ms") },
		func() request { return form("body=x&delay=" + time.Now().Add(delay).UTC().Format(time.RFC3339Nano)) },
		func() request { return request{query: "batch=lines&delay=0.05s", content: "x\n"} },
		func() request { return jsonBatch(`{"body":"x","delay":"50ms"}`) },
	} {
		sent := time.Now()
		f.send(t, compose()).want(t, 202, "")
		if body := next().Body; string(body) != "x" || time.Since(sent) < delay {
			t.Errorf("%q came after %v", body, time.Since(sent))
		}
	}
	for _, past := range []string{"0s", "0001-01-01T00:00:00Z"} {
		f.send(t, form("body=past&delay="+past)).want(t, 202, "")
		next()
	}

	for range 2 {
		f.send(t, form("body=once&delay=1ms").keyed("k")).want(t, 202, "")
	}
	f.send(t, form("body=once&delay=2ms").keyed("k")).want(t, 422, "key-reused")
	f.send(t, form("body=last&delay=20ms")).want(t, 202, "")
	if first, second := next(), next(); string(first.Body) != "once" || string(second.Body) != "last" {
		t.Errorf("got %q and %q", first.Body, second.Body)
	}
	f.send(t, request{path: "/-/missing/q", query: "delay=1s", content: "x"}).want(t, 404, "no-exchange")
}

func TestMalformedDelays(t *testing.T) {
	f := start(t)
	for _, delay := range []string{"5", "0", "1.5", "-1s", "1d", "87601h", "9999-01-01T00:00:00Z", "2030-01-02T03:04:05", "soon"} {
		f.refuse(t, form("body=x&delay="+delay), 400, "a duration with a unit")
	}
}

func TestThroughTheOutbox(t *testing.T) {
	f := start(t)
	outbox := deployment{httpAddress: servertest.StartWith(t, postern.Config{
		Upstream: postern.Upstream{URLs: []string{f.amqpURL}, Outbox: true},
	}).HTTPAddresses()[0]}
	for _, option := range []string{"user_id=guest", "reply=1s", "declare=1"} {
		outbox.send(t, form("body=x&"+option)).want(t, 501, "outbox")
	}
	outbox.send(t, jsonBatch(`{"body":"a"}{"body":"b","user_id":"guest"}`)).want(t, 501, "index 1")

	check(f.ExchangeDeclare("there", "fanout", true, false, false, false, nil))
	check(f.QueueBind("q", "", "there", false, nil))
	for range 2 {
		outbox.send(t, form("body=a").keyed("single")).want(t, 202, "")
		outbox.send(t, request{path: "/-/there", query: "batch=lines", content: "b\nc"}.keyed("batch")).want(t, 202, "")
	}
	outbox.send(t, form("body=d&delay=10ms&message_id=delayed")).want(t, 202, "")
	next := f.arrivals(t)
	for _, want := range []string{"single", "batch:0", "batch:1", "delayed"} {
		if id := next().MessageId; id != want {
			t.Fatalf("got %q, want %q", id, want)
		}
	}
}
