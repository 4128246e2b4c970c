package contract

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/auth"
	"postern/gateway"
)

// A call is a request that the test, as the worker, has received and not yet answered.
type call struct {
	caller
	request
	delivery amqp.Delivery
}

func (f *fixture) call(t *testing.T, next func() amqp.Delivery, r request) call {
	t.Helper()
	if r.query == "" {
		r.query = "reply=1m"
	}
	c := f.connect(t)
	must(fmt.Fprint(c, r.head()+r.content))
	return call{c, r, next()}
}

func (f *fixture) reply(c call, reply amqp.Publishing) {
	reply.CorrelationId = c.delivery.CorrelationId
	check(f.Publish("", c.delivery.ReplyTo, false, false, reply))
}

// echo answers a call with its own body, which its caller must get.
func (f *fixture) echo(t *testing.T, c call) {
	t.Helper()
	f.reply(c, amqp.Publishing{Body: c.delivery.Body})
	if got := c.receive(t, c.request).want(t, 200, "").body; string(got) != c.content {
		t.Fatalf("asked %q, and got %q", c.content, got)
	}
}

// awaitStats returns once /stats has this text.
func (f *fixture) awaitStats(t *testing.T, text string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		if stats := f.send(t, get("/stats")).body; bytes.Contains(stats, []byte(text)) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("no %s in %s", text, stats)
		}
	}
}

func TestTheReplyIsTheResponseAndNoBrowserRunsIt(t *testing.T) {
	f := start(t)
	next := f.arrivals(t)
	for _, c := range []struct{ contentType, encoding, wantType, wantEncoding string }{
		{"text/html; charset=utf-8", "utf-8", "text/html; charset=utf-8", ""},
		{"application/x-order", "GZIP", "application/x-order", "gzip"},
		{"", "", "application/octet-stream", ""},
		{"json", "", "application/octet-stream", ""},
		{"text/plain\r\nSet-Cookie: a=b", "gzip\r\nSet-Cookie: a=b", "application/octet-stream", ""},
	} {
		asked := f.call(t, next, request{content: "x"})
		f.reply(asked, amqp.Publishing{ContentType: c.contentType, ContentEncoding: c.encoding, Body: []byte("<script>\xff")})
		a := asked.receive(t, asked.request).want(t, 200, "")
		for name, want := range map[string]string{
			"Content-Type": c.wantType, "Content-Encoding": c.wantEncoding, "Set-Cookie": "", "X-Content-Type-Options": "nosniff",
			"Content-Security-Policy": "sandbox; default-src 'none'", "Postern-Message-Id": asked.delivery.MessageId,
		} {
			if got := a.header.Get(name); got != want || string(a.body) != "<script>\xff" {
				t.Errorf("%q: %s is %q, with the body %q", c.contentType, name, got, a.body)
			}
		}
	}
}

// A user who may write only to one exchange is the hard case before RabbitMQ.
func TestRepliesFindTheirCallersWhateverOthersDo(t *testing.T) {
	f := start(t)
	next := f.arrivals(t)
	for user, write := range map[string]string{"free": ".*", "restricted": `^amq\.topic$`} {
		check(f.PutUser(auth.NewUser(user, "secret")))
		check(f.PutPermission(auth.Permission{User: user, VHost: "/", Write: write}))
		r := request{login: user + ":secret", path: "/-/amq.topic/k"}
		for round := range 2 {
			var calls []call
			addresses := map[string]bool{}
			for i := range 5 {
				r.content = fmt.Sprint(user, round, i)
				calls = append(calls, f.call(t, next, r))
				addresses[calls[i].delivery.ReplyTo] = true
				// RabbitMQ closes the channel over this one.
				f.send(t, request{login: r.login, path: r.path, query: "reply=1m&user_id=another", content: "x"}).want(t, 400, "user_id")
			}
			if len(addresses) > 1 && (round > 0 || user == "free") {
				t.Errorf("%s has %d reply consumers", user, len(addresses))
			}
			stray := calls[0]
			stray.delivery.CorrelationId = "stray"
			f.reply(stray, amqp.Publishing{Body: []byte("stray")})
			for _, i := range []int{3, 0, 4, 2, 1} {
				f.echo(t, calls[i])
				f.reply(calls[i], amqp.Publishing{Body: []byte("again")})
			}
		}
	}
}

func TestARetiredPoolLosesNoReply(t *testing.T) {
	f := startWith(t, quickRecheck())
	f.addUser("ann", "old", "/")
	asked := f.call(t, f.arrivals(t), request{login: "ann:old", content: "x"})
	check(f.PutUser(auth.NewUser("ann", "new")))
	f.awaitRecheck(t)
	f.send(t, as("ann:old")).want(t, 401, "")
	f.echo(t, asked)
	f.awaitStats(t, `"connections":{"closed":1,"opened":1}`)
}

func TestALostConnectionEndsTheWait(t *testing.T) {
	f := start(t)
	f.addUser("ann", "secret", "/")
	asked := f.call(t, f.arrivals(t), request{login: "ann:secret", query: "reply=5m", content: "x"})
	f.awaitStats(t, `"publishes":1`)
	check(f.DeleteUser("ann"))
	asked.receive(t, asked.request).want(t, 504, "has closed")
}

func TestACallerThatHangsUpLeavesNothing(t *testing.T) {
	f := start(t)
	next := f.arrivals(t)
	asked := f.call(t, next, request{query: "reply=5m", content: "x"})
	f.awaitStats(t, `"publishes":1,"queue_size":1`)
	asked.Close()
	f.awaitStats(t, `"queue_size":0`)
	f.reply(asked, amqp.Publishing{Body: []byte("late")})
	f.echo(t, f.call(t, next, request{content: "y"}))
}

func TestTheWaitForAReplyOutlastsOtherTimeouts(t *testing.T) {
	const timeout = 2 * time.Second // in which a busy machine must log in and confirm
	f := startWith(t, postern.Config{StallTimeout: timeout, Gateway: gateway.Options{ConfirmTimeout: timeout}})
	r := request{query: fmt.Sprint("reply=", timeout+time.Second), content: "x"}
	if a := f.send(t, r).want(t, 504, "no reply came within 3s"); a.problem.Outcome != "unknown" {
		t.Errorf("outcome %q", a.problem.Outcome)
	}
	f.wantBodies(t, "q", "x")
}

func TestAReplyCountsAgainstTheMemoryLimit(t *testing.T) {
	f := startWith(t, postern.Config{Gateway: gateway.Options{MaxBody: 1000, MaxInFlight: 2000}})
	next := f.arrivals(t)
	asked := f.call(t, next, request{content: "x"})
	f.reply(asked, amqp.Publishing{Body: make([]byte, 1000)})
	asked.receive(t, asked.request).want(t, 504, "in memory")
	for range 3 {
		f.echo(t, f.call(t, next, request{content: strings.Repeat("x", 400)}))
	}
}

func TestWhatDoesNotGoWithReply(t *testing.T) {
	f := start(t)
	for _, wait := range []string{"5", "0s", "-1s", "5m1s"} {
		f.refuse(t, form("body=x&reply="+wait), 400, "with a unit")
	}
	for _, option := range []string{"batch=lines", "delay=1s", "reply_to=a", "correlation_id=a"} {
		name, _, _ := strings.Cut(option, "=")
		f.refuse(t, form("body=x&reply=1s&"+option), 400, name)
	}
	f.refuse(t, form("body=x&reply=1s").keyed("k"), 400, "Idempotency-Key")
	f.refuse(t, request{path: "/-/-/nowhere", query: "reply=5m", content: "x"}, 422, "unroutable")
	f.awaitStats(t, `"queue_size":0`)
}
