package contract

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"postern"
	"postern/internal/servertest"
)

// A mode is one thing for the gateway to stand before. The suite runs once in each.
type mode struct {
	name     string
	upstream bool
	serial   bool // its tests share one broker
	deploy   func(*testing.T, postern.Config) deployment
	tearDown func()
}

var (
	modes = []mode{
		{name: "the bundled broker", deploy: deployBundled},
		{name: "another Postern as the upstream", upstream: true, deploy: deployBeforePostern},
	}
	current mode
)

func TestMain(m *testing.M) {
	status := 0
	for _, current = range modes {
		fmt.Println("With", current.name)
		status = max(status, m.Run())
		if current.tearDown != nil {
			current.tearDown()
		}
	}
	os.Exit(status)
}

func deploy(t *testing.T, config postern.Config) deployment { return current.deploy(t, config) }

func deployBeforePostern(t *testing.T, config postern.Config) deployment {
	behind := servertest.Start(t)
	return deployBefore(t, config, behind.AMQPAddresses()[0], behind.Broker())
}

func deployBefore(t *testing.T, config postern.Config, address string, administrator administrator) deployment {
	config.Upstream.URLs = []string{"amqp://" + address}
	return deployment{servertest.StartWith(t, config).HTTPAddresses()[0], "amqp://guest:guest@" + address, administrator}
}

// quickRecheck is for a test that calls awaitRecheck.
func quickRecheck() postern.Config {
	return postern.Config{Upstream: postern.Upstream{Recheck: 200 * time.Millisecond}}
}

// awaitRecheck returns once a change of access must have taken effect. On the
// bundled broker that is at once; before an upstream, when the logins have aged.
func (f *fixture) awaitRecheck(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); current.upstream; time.Sleep(20 * time.Millisecond) {
		stats := f.send(t, get("/stats")).body
		if !bytes.Contains(bytes.ReplaceAll(stats, []byte(" "), nil), []byte(`"connected":true`)) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("a login has outlived its time: %s", stats)
		}
	}
}

// Each of these is legal HTTP that a broker might answer by closing the whole
// connection, with everybody else's messages in flight on it.
func TestNoRequestCostsTheConnection(t *testing.T) {
	f := start(t)
	f.publish(t, request{content: "x"})
	invalid, long := "%FF%C0%00", strings.Repeat("é", 127)
	requests := []request{
		{path: "/-/" + invalid + "/q"}, {path: "/-/" + long + "/q"}, {path: "/-/x" + long + "/q"}, {path: "/-/~p~s/q"},
		{path: "/-/-/" + invalid}, {path: "/-/amq.topic/" + invalid}, {path: "/-/amq.topic/" + strings.Repeat(".", 255)},
		{path: "/-/-/" + invalid, query: "declare=1"}, {path: "/-/-/" + long, query: "declare=1"},
		{path: "/-/-/amq." + invalid, query: "declare=1"}, {path: "/-/-/amq.rabbitmq.reply-to", query: "declare=1"},
		{path: "/-/-/amq.rabbitmq.reply-to"}, {path: "/-/-/amq.rabbitmq.reply-to."}, {path: "/-/-/amq.rabbitmq.reply-to.a.b"},
		{path: "/-/-/amq.rabbitmq.reply-to.g2Q=.YQ=="}, {path: "/-/-/amq.rabbitmq.reply-to." + invalid, query: "declare=1"},
		{path: "/-/amq.rabbitmq.trace/q"},
	}
	queries := []string{
		"reply_to=amq.rabbitmq.reply-to", "expiration=0", "expiration=315360000001", "priority=255", "timestamp=0",
		"headers[" + invalid + "]=" + invalid, "headers[]=a", `headers={"":1}`, `headers={"a":1e999}`, `headers={"a":1e308}`,
		`headers={"a":` + strings.Repeat("[", 31) + strings.Repeat("]", 31) + "}", "headers[a]=" + strings.Repeat("v", 65000),
	}
	for _, property := range []string{"user_id", "app_id", "type", "content_type", "content_encoding", "message_id", "correlation_id", "reply_to"} {
		queries = append(queries, property+"="+invalid)
	}
	for _, header := range []string{"CC", "BCC", "x-death", "x-delivery-count", "x-delay", "x-received-from", "x-match", "x-stream-filter-value"} {
		for _, value := range []string{`"q"`, `1`, `1.5`, `null`, `true`, `{}`, `[]`, `[1,null,[],{}]`, `[{"count":"x","queue":1}]`, `["` + long + long + `"]`} {
			queries = append(queries, fmt.Sprintf(`headers={"%s":%s}`, header, value))
		}
	}
	for _, query := range queries {
		for _, path := range []string{"/-/-/q", "/-/amq.topic/k", "/-/amq.headers"} {
			requests = append(requests, request{path: path, query: query})
		}
	}
	requests = append(requests, request{query: "user_id=" + long}, request{path: "/-/" + strings.Repeat("%FF", 120) + "/" + long})
	c := f.connect(t)
	// RabbitMQ cannot word a refusal that quotes the long name, and so leaves the outcome unknown.
	for _, r := range requests {
		r.content = "x"
		if a := c.send(t, r); a.status >= 500 && (a.status != 504 || !strings.Contains(r.path+r.query, long)) {
			t.Errorf("%.200s?%.200s got %s", r.path, r.query, a.body)
		}
	}
	f.send(t, request{path: "/-/-/" + long, query: "declare=1", content: "x"}).want(t, 204, "")
	f.take(t, long)
	stats := bytes.Join(bytes.Fields(f.send(t, get("/stats")).body), nil)
	if !bytes.Contains(stats, []byte(`"connections":{"opened":1,"closed":0}`)) && !bytes.Contains(stats, []byte(`"connections":{"closed":0,"opened":1}`)) {
		t.Errorf("the connection was lost: %s", stats)
	}
}
