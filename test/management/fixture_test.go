package management

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/servertest"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A client calls the API of Postern or RabbitMQ. In its paths and bodies, $V
// stands for a name that is the test's own, which its vhost has.
type client struct {
	t              testing.TB
	server         *servertest.Server // nil for RabbitMQ
	url, amqpURL   string
	vhost          string
	user, password string
	header         http.Header
}

func start(t testing.TB) client { return clientOf(t, servertest.Start(t)) }

func clientOf(t testing.TB, server *servertest.Server) client {
	return client{t: t, server: server, url: server.ManagementURL, amqpURL: server.AMQPURL, user: "guest", password: "guest"}.withVHost()
}

func (c client) withVHost() client {
	c.vhost = "test-" + strings.ToLower(rand.Text()[:8])
	c.want(201, "PUT vhosts/$V", "")
	return c
}

func (c client) expand(text string) string { return strings.ReplaceAll(text, "$V", c.vhost) }

func (c client) as(user, password string) client {
	c.user, c.password = c.expand(user), password
	return c
}

func (c client) with(name, value string) client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

// newUser adds a user who may do what the pattern matches or, if it is empty,
// may not enter the vhost.
func (c client) newUser(name, tags, pattern string) client {
	c.t.Helper()
	c.want(201, "PUT users/$V-"+name, fmt.Sprintf(`{"password":"secret","tags":%q}`, tags))
	c.t.Cleanup(func() { c.call("DELETE users/$V-"+name, "") })
	if pattern != "" {
		c.want(201, "PUT permissions/$V/$V-"+name, fmt.Sprintf(`{"configure":%q,"write":%[1]q,"read":%[1]q}`, pattern))
	}
	return c.as("$V-"+name, "secret")
}

func (c client) dial(name string) (*amqp.Connection, *amqp.Channel) {
	uri := must(amqp.ParseURI(c.amqpURL))
	uri.Username, uri.Password, uri.Vhost = c.user, c.password, c.vhost
	connection := must(amqp.DialConfig(uri.String(), amqp.Config{Properties: amqp.Table{"connection_name": name}}))
	c.t.Cleanup(func() { connection.Close() })
	return connection, must(connection.Channel())
}

type answer struct {
	client
	request string
	status  int
	header  http.Header
	body    string
}

var httpClient = &http.Client{Timeout: time.Minute}

// call takes a method and a path within /api/.
func (c client) call(request, body string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(c.expand(request), " ")
	r := must(http.NewRequest(method, c.url+"/api/"+path, strings.NewReader(c.expand(body))))
	r.Header.Set("Content-Type", "application/json")
	maps.Copy(r.Header, c.header)
	r.Host = cmp.Or(c.header.Get("Host"), r.Host)
	if c.user != "" {
		r.SetBasicAuth(c.user, c.password)
	}
	response, err := httpClient.Do(r)
	check(err)
	defer response.Body.Close()
	a := answer{c, request, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
	if c.server != nil {
		a.validate(r)
	}
	return a
}

func (c client) want(status int, request, body string) answer {
	c.t.Helper()
	a := c.call(request, body)
	if a.status != status {
		c.t.Fatalf("%s as %s: got %d %s, want %d", request, c.user, a.status, a.body, status)
	}
	return a
}

func (c client) get(path string) answer {
	c.t.Helper()
	return c.want(200, "GET "+path, "")
}

func (c client) publish(exchange, key, properties, payload string) answer {
	c.t.Helper()
	return c.want(200, "POST exchanges/$V/"+exchange+"/publish",
		fmt.Sprintf(`{"routing_key":%q,"properties":%s,"payload":%q,"payload_encoding":"string"}`, key, properties, payload))
}

func parse(text string) (value any) {
	check(json.Unmarshal([]byte(text), &value))
	return value
}

// at takes names and indexes, with dots between them.
func (a answer) at(path string) any {
	value := parse(a.body)
	for step := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok {
			value = list[must(strconv.Atoi(step))]
		} else {
			value = value.(map[string]any)[step]
		}
	}
	return value
}

// has wants the body to be this JSON, except that its objects may have more
// members. A null stands for one that must be absent.
func (a answer) has(want string) answer {
	a.t.Helper()
	if !covers(parse(a.body), parse(a.expand(want))) {
		a.t.Fatalf("%s:\n got %s\nwant %s", a.request, a.body, a.expand(want))
	}
	return a
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, ok := got.(map[string]any)
		for name := range want {
			ok = ok && covers(members[name], want[name])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	}
	return reflect.DeepEqual(got, want)
}

func (a answer) says(text string) {
	a.t.Helper()
	if !strings.Contains(a.body, text) {
		a.t.Fatalf("%s: %s does not say %q", a.request, a.body, text)
	}
}

// eventually is for what RabbitMQ counts late, and for shovels.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// operations are the API's, those with the most literal paths first.
var operations = sync.OnceValue(func() (all []*routers.Route) {
	document := must(openapi3.NewLoader().LoadFromFile("../../openapi.yaml"))
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if rest, ok := strings.CutPrefix(path, "/api/"); ok {
				all = append(all, &routers.Route{Spec: document, Path: rest, Method: method, Operation: operation})
			}
		}
	}
	slices.SortFunc(all, func(a, b *routers.Route) int { return cmp.Compare(a.Path+" "+a.Method, b.Path+" "+b.Method) })
	return all
})

func (a answer) validate(r *http.Request) {
	a.t.Helper()
	parts := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), "/api/"), "/"), "/")
	i := slices.IndexFunc(operations(), func(route *routers.Route) bool {
		return route.Method == r.Method && slices.EqualFunc(strings.Split(route.Path, "/"), parts, func(pattern, part string) bool {
			return pattern == part || pattern[0] == '{'
		})
	})
	if i < 0 {
		if a.status < 400 && r.Method != http.MethodHead {
			a.t.Fatalf("%s is not in openapi.yaml", a.request)
		}
		return
	}
	err := openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: operations()[i]},
		Status:                 a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		a.t.Fatalf("%s: the answer %d %s is not as openapi.yaml says: %v", a.request, a.status, a.body, err)
	}
}
