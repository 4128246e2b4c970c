// Package serving_test checks what surrounds a publish: the transports, CORS,
// the access log and the rate limit.
package serving_test

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture is a server with the user ann and the queue q.
type fixture struct {
	*servertest.Server
	client  *http.Client
	channel *amqp.Channel
}

func start(t *testing.T, config postern.Config) *fixture {
	t.Parallel()
	config.User, config.Password = "ann", "hunter2"
	f := &fixture{Server: servertest.StartWith(t, config), client: &http.Client{Transport: &http.Transport{}}}
	connection := must(amqp.Dial(f.AMQPURL))
	t.Cleanup(func() {
		connection.Close()
		f.client.CloseIdleConnections()
	})
	f.channel = must(connection.Channel())
	must(f.channel.QueueDeclare("q", true, false, false, false, nil))
	return f
}

func (f *fixture) queued() int {
	return must(f.channel.QueueDeclarePassive("q", true, false, false, false, nil)).Messages
}

// A request is by default a POST of "x" to the queue q by ann.
type request struct {
	method, path, user, password string
	headers                      map[string]string
	content                      io.Reader
}

type answer struct {
	status, version int
	http.Header
}

func (f *fixture) send(t *testing.T, r request, status int) answer {
	t.Helper()
	if r.content == nil {
		r.content = strings.NewReader("x")
	}
	sent := must(http.NewRequestWithContext(t.Context(), cmp.Or(r.method, "POST"), f.HTTPURL+cmp.Or(r.path, "/-/-/q"), r.content))
	sent.SetBasicAuth(cmp.Or(r.user, "ann"), cmp.Or(r.password, "hunter2"))
	for name, value := range r.headers {
		sent.Header.Set(name, value)
	}
	response, err := f.client.Do(sent)
	if err != nil {
		t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status {
		t.Errorf("%s %s: got %d %s, want %d", sent.Method, sent.URL.Path, response.StatusCode, body, status)
	}
	return answer{response.StatusCode, response.ProtoMajor, response.Header}
}

// has checks headers, given as names and values in turn.
func (a answer) has(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.Get(pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}
