package contract

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/auth"
)

const (
	formType  = "application/x-www-form-urlencoded"
	partsType = "multipart/form-data; boundary=X"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A fixture is a deployment with the durable queue "q", which also gets all that goes to amq.topic.
type fixture struct {
	deployment
	*amqp.Channel
}

func start(t *testing.T) *fixture { return startWith(t, postern.Config{}) }

func startWith(t *testing.T, config postern.Config) *fixture {
	if !current.serial {
		t.Parallel()
	}
	f := &fixture{deployment: deploy(t, config)}
	connection := must(amqp.Dial(f.amqpURL))
	t.Cleanup(func() { connection.Close() })
	f.Channel = must(connection.Channel())
	must(f.QueueDeclare("q", true, false, false, false, nil))
	check(f.QueueBind("q", "#", "amq.topic", false, nil))
	return f
}

func (f *fixture) addUser(name, password, vhost string) {
	check(f.PutUser(auth.NewUser(name, password)))
	check(f.PutPermission(auth.Permission{User: name, VHost: vhost, Configure: ".*", Write: ".*", Read: ".*"}))
}

func (f *fixture) take(t *testing.T, queue string) amqp.Delivery {
	t.Helper()
	delivery, found, err := f.Get(queue, true)
	if !found {
		t.Fatalf("the queue %s is empty; error %v", queue, err)
	}
	return delivery
}

// publish sends a request that must succeed, and returns what arrived in "q".
func (f *fixture) publish(t *testing.T, r request) amqp.Delivery {
	t.Helper()
	f.send(t, r).want(t, 204, "")
	return f.take(t, "q")
}

// refuse sends a request that must fail, and leave "q" empty.
func (f *fixture) refuse(t *testing.T, r request, status int, mention string) answer {
	t.Helper()
	a := f.send(t, r).want(t, status, mention)
	if _, found, err := f.Get("q", true); found || err != nil || a.problem.Outcome == "unknown" {
		t.Fatalf("published %v, outcome %q, error %v", found, a.problem.Outcome, err)
	}
	return a
}

// A request is written out by hand, so that no client library tidies it. By
// default it is an HTTP/1.1 POST to /-/-/q by guest.
type request struct {
	method, path, query, protocol, host string
	login                               string // user:password, or "none"
	contentType, content                string
	headers                             []string
	framing                             string // takes the place of the Content-Length header
}

func form(content string) request { return request{contentType: formType, content: content} }

// parts makes a multipart form. Each part is its Content-Disposition parameters, and then its value.
func parts(pairs ...string) request {
	var content strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&content, "--X\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n", pairs[i], pairs[i+1])
	}
	return request{contentType: partsType, content: content.String() + "--X--\r\n"}
}

func (r request) head() string {
	lines := []string{
		cmp.Or(r.method, "POST") + " " + strings.TrimSuffix(cmp.Or(r.path, "/-/-/q")+"?"+r.query, "?") + " " + cmp.Or(r.protocol, "HTTP/1.1"),
		"Host: " + cmp.Or(r.host, "localhost"),
		cmp.Or(r.framing, fmt.Sprint("Content-Length: ", len(r.content))),
	}
	if r.login != "none" {
		lines = append(lines, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(cmp.Or(r.login, "guest:guest"))))
	}
	if r.contentType != "" {
		lines = append(lines, "Content-Type: "+r.contentType)
	}
	return strings.Join(append(lines, r.headers...), "\r\n") + "\r\n\r\n"
}

// A caller is one HTTP connection.
type caller struct {
	net.Conn
	answers *bufio.Reader
}

func (d deployment) connect(t *testing.T) caller {
	network, address := "tcp", d.httpAddress
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	connection := must(net.Dial(network, address))
	t.Cleanup(func() { connection.Close() })
	check(connection.SetDeadline(time.Now().Add(time.Minute)))
	return caller{connection, bufio.NewReader(connection)}
}

func (d deployment) send(t *testing.T, r request) answer {
	t.Helper()
	c := d.connect(t)
	defer c.Close()
	return c.send(t, r)
}

func (c caller) send(t *testing.T, r request) answer {
	t.Helper()
	go fmt.Fprint(c, r.head()+r.content) // the answer may come before all is read
	return c.receive(t, r)
}

type answer struct {
	status  int
	header  http.Header
	body    []byte
	closing bool
	problem struct {
		Type, Detail, Outcome string
		Status                int
	}
}

func (c caller) receive(t *testing.T, r request) answer {
	t.Helper()
	sent := &http.Request{Method: cmp.Or(r.method, "POST"), URL: &url.URL{Path: r.path}}
	response, err := http.ReadResponse(c.answers, sent)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode, header: response.Header, body: must(io.ReadAll(response.Body)), closing: response.Close}
	if a.status == http.StatusContinue {
		return a
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: sent, Route: routeOf(sent)},
		Status:                 a.status, Header: a.header, Body: io.NopCloser(bytes.NewReader(a.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		t.Fatalf("the answer %d %s is not as openapi.yaml says: %v", a.status, a.body, err)
	}
	if a.status >= 400 {
		check(json.Unmarshal(a.body, &a.problem))
		header := a.header.Get("Postern-Error")
		decoded, _ := url.PathUnescape(header)
		// JSON, like a conversion to runes, replaces bytes that are not UTF-8.
		if a.problem.Status != a.status || (header != a.problem.Detail && string([]rune(decoded)) != a.problem.Detail) {
			t.Fatalf("the problem %s disagrees with the status %d or the header %q", a.body, a.status, header)
		}
	}
	return a
}

// want checks the status, and that the problem's type or detail mentions something.
func (a answer) want(t *testing.T, status int, mention string) answer {
	t.Helper()
	if a.status != status || !strings.Contains(a.problem.Type+" "+a.problem.Detail, mention) {
		t.Fatalf("got %d %s, want %d that mentions %q", a.status, a.body, status, mention)
	}
	return a
}

var description = sync.OnceValue(func() *openapi3.T { return must(openapi3.NewLoader().LoadFromFile("../../openapi.yaml")) })

// routeOf does without a router, since none takes a key with slashes or an empty exchange.
func routeOf(r *http.Request) *routers.Route {
	route := &routers.Route{Spec: description()}
	if item := route.Spec.Paths.Value(r.URL.Path); item != nil && (r.URL.Path != "/" || r.Method != http.MethodPost) { // that is a publish with no exchange
		route.Operation = item.Get
	} else {
		item = route.Spec.Paths.Value("/{vhost}/{exchange}/{routingKey}")
		route.Operation = cmp.Or(item.GetOperation(r.Method), item.Post)
	}
	return route
}
