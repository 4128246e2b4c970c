//go:build integration

package examples

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

const (
	patience = time.Minute
	examples = "../../examples/"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*testing.T
	url, password, stdin string
	channel              *amqp.Channel
}

func start(t *testing.T) *fixture {
	t.Parallel()
	server := servertest.StartWith(t, postern.Config{User: "ann", Password: "p:ä ss"})
	connection := must(amqp.Dial(server.AMQPURL))
	t.Cleanup(func() { connection.Close() })
	return &fixture{T: t, url: server.HTTPURL, password: server.Config.Password, channel: must(connection.Channel())}
}

func (f *fixture) try(command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	script := exec.CommandContext(ctx, command[0], command[1:]...)
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "POSTERN_HTTP_URL=" + f.url, "POSTERN_USER=ann", "POSTERN_PASSWORD=" + f.password}
	script.Stdin, script.WaitDelay = strings.NewReader(f.stdin), time.Second
	output, err := script.CombinedOutput()
	return string(output), err
}

func (f *fixture) run(command ...string) string {
	f.Helper()
	output, err := f.try(command...)
	if err != nil {
		f.Fatalf("%v\n%s", err, output)
	}
	return output
}

// want empties a queue, which must come to hold just these bodies.
func (f *fixture) want(queue string, bodies ...string) (deliveries []amqp.Delivery) {
	f.Helper()
	var got []string
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		delivery, found, err := f.channel.Get(queue, true)
		if found {
			deliveries, got = append(deliveries, delivery), append(got, string(delivery.Body))
			continue
		}
		if err != nil || len(got) >= len(bodies) {
			break
		}
		time.Sleep(20 * time.Millisecond) // for one that is delayed
	}
	if !slices.Equal(got, bodies) {
		f.Fatalf("%s held %d messages: %.500s", queue, len(got), fmt.Sprintf("%q", got))
	}
	return deliveries
}

// startWorker answers each message of the queue "rpc" in capitals.
func (f *fixture) startWorker() {
	must(f.channel.QueueDeclare("rpc", true, false, false, false, nil))
	calls := must(f.channel.Consume("rpc", "", true, false, false, false, nil))
	go func() {
		for call := range calls {
			_ = f.channel.Publish("", call.ReplyTo, false, false,
				amqp.Publishing{CorrelationId: call.CorrelationId, Body: []byte(strings.ToUpper(string(call.Body)))})
		}
	}()
}

// dropAnswers puts a proxy before the gateway. It passes every request on, but
// hangs up on the first try of each key, and answers the second with a bare 502.
func (f *fixture) dropAnswers() (dropped *atomic.Int64) {
	var tries sync.Map
	gateway, dropped := httputil.NewSingleHostReverseProxy(must(url.Parse(f.url))), new(atomic.Int64)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Idempotency-Key")
		count, _ := tries.LoadOrStore(key, new(atomic.Int64))
		try := count.(*atomic.Int64).Add(1)
		if try > 2 || r.URL.Query().Has("reply") {
			gateway.ServeHTTP(w, r)
			return
		}
		gateway.ServeHTTP(httptest.NewRecorder(), r)
		if dropped.Add(1); try == 1 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html>")
	}))
	f.Cleanup(proxy.Close)
	f.url = proxy.URL
	return dropped
}

func TestCurl(t *testing.T) {
	f := start(t)
	f.startWorker()
	if reply := f.run(examples+"curl/tour.sh", "rpc"); reply != "PING" {
		t.Errorf("the reply is %q", reply)
	}
	order := f.want("tour", "fish & chips", `{"order":7}`, "one", "two", "once", "later")[1]
	if order.ContentType != "application/json" || order.Type != "order.paid" || order.Headers["shop"] != "north" {
		t.Errorf("the order is %+v", order)
	}
}

func TestShell(t *testing.T) {
	f := start(t)
	dropped := f.dropAnswers()
	f.run(examples+"shell/enqueue.sh", "a/b ?") // no input is no failure
	var lines []string
	for i := range 1001 {
		lines = append(lines, fmt.Sprint("body=&", i))
	}
	f.stdin = strings.Join(lines, "\r\n\r\n")
	f.run(examples+"shell/enqueue.sh", "a/b ?")
	if f.want("a/b ?", lines...); dropped.Load() != 4 {
		t.Errorf("%d answers were dropped", dropped.Load())
	}
}

func TestPythonAndNode(t *testing.T) {
	for _, script := range []string{"python/publish.py", "node/publish.js"} {
		t.Run(script, func(t *testing.T) {
			f := start(t)
			dropped := f.dropAnswers()
			f.run(examples+script, "a/b ?", "body=é&x", "")
			if f.want("a/b ?", "body=é&x", ""); dropped.Load() != 4 {
				t.Errorf("%d answers were dropped", dropped.Load())
			}
			f.password = "wrong"
			if output, err := f.try(examples+script, "q", "x"); err == nil || !strings.Contains(output, "401: ") {
				t.Errorf("with a wrong password: %v, %s", err, output)
			}
		})
	}
}

// PHP runs with -n, and so without the extensions that php.ini would load.
func TestPHPRetriesLostAnswers(t *testing.T) {
	f := start(t)
	f.startWorker()
	dropped := f.dropAnswers()
	if reply := f.run("php", "-n", examples+"php/tour.php", "rpc"); reply != "PING" || dropped.Load() != 6 {
		t.Errorf("the reply is %q, and %d answers were dropped", reply, dropped.Load())
	}
	order := f.want("tour", `{"order":7}`, "one", "two\nlines", "later")[0]
	if order.ContentType != "application/json" || order.Headers["shop"] != int32(3) {
		t.Errorf("the order is %+v", order)
	}
}

func TestPHPEdges(t *testing.T) {
	f := start(t)
	for queue, arguments := range map[string]amqp.Table{"a/b ?": nil, "nobody": nil, "short": {"x-max-length": 1, "x-overflow": "reject-publish"}} {
		must(f.channel.QueueDeclare(queue, true, false, false, false, arguments))
	}
	want := "ok\nok\n422 [false,[]]\nok\nok\nok\nok\n422 [false,[]]\nok\n409 [true,[1]]\n504 [true,[]]\n"
	if got := f.run("php", "-n", "testdata/edges.php"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if first := f.want("a/b ?", "\x00\xff&body=", "", "\xff", "", "due")[0]; first.Headers["n"] != int64(1<<40) {
		t.Errorf("the headers are %v", first.Headers)
	}
}
