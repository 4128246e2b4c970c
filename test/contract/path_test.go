package contract

import (
	"strings"
	"testing"

	"postern/broker"
)

func TestPaths(t *testing.T) {
	f := start(t)
	check(f.ExchangeDeclare("a/b c", "fanout", false, false, false, false, nil))
	check(f.QueueBind("q", "", "a/b c", false, nil))
	longest := strings.Repeat("k", 255)
	for _, c := range []struct{ path, exchange, key string }{
		{"/-/-/q", "", "q"},
		{"/%2f/amq.default/q", "", "q"},
		{"/%2F//q", "", "q"},
		{"http://localhost/%2F/-/q", "", "q"},
		{"/-/a%2Fb%20c/k", "a/b c", "k"},
		{"/-/amq.topic", "amq.topic", ""},
		{"/-/amq.topic/", "amq.topic", ""},
		{"/-/amq.topic/-", "amq.topic", "-"},
		{"/-/amq.topic/a/b//c/", "amq.topic", "a/b//c/"},
		{"/-/amq.topic/../.", "amq.topic", "../."},
		{"/-/amq.topic/a+b%20c%23;d", "amq.topic", "a+b c#;d"},
		{"/-/amq.topic/a%2541", "amq.topic", "a%41"},
		{"/%2f/amq.topic/a%2541", "amq.topic", "a%41"},
		{"/%2f/amq.topic/{größe}", "amq.topic", "{größe}"},
		{"/-/amq.topic/" + longest, "amq.topic", longest},
	} {
		for _, method := range []string{"POST", "PUT"} {
			if got := f.publish(t, request{method: method, path: c.path, content: "x"}); got.Exchange != c.exchange || got.RoutingKey != c.key {
				t.Errorf("%s %s went to %q with the key %q", method, c.path, got.Exchange, got.RoutingKey)
			}
		}
	}
}

func TestBadPaths(t *testing.T) {
	f := start(t)
	long := strings.Repeat("k", 256)
	for path, mention := range map[string]string{
		"/":                    "no exchange",
		"/q":                   "/-/-/jobs",
		"///amq.topic/k":       "proxy",
		"/" + long + "/-/q":    "vhost is 256 bytes",
		"/-/" + long + "/q":    "exchange is 256 bytes",
		"/-/amq.topic/" + long: "key is 256 bytes",
	} {
		f.refuse(t, request{path: path, content: "x"}, 400, mention)
	}
	f.refuse(t, request{path: "/missing/-/q", content: "x"}, 404, "no-vhost")
	f.refuse(t, request{path: "/-/missing/q", content: "x"}, 404, "no-exchange")
	f.refuse(t, request{path: "/-/a%0D%0AX-Injected:%20é/q", content: "x"}, 404, "X-Injected")
}

func TestAVHostMayShareItsNameWithARoute(t *testing.T) {
	f := start(t)
	check(f.PutVHost(broker.VHostSpec{Name: "stats"}))
	f.addUser("ann", "secret", "stats")
	f.send(t, request{path: "/stats/-/q", query: "declare=1", login: "ann:secret", content: "x"}).want(t, 204, "")
	f.refuse(t, request{login: "ann:secret", content: "x"}, 403, "forbidden")
}

func TestWrongMethods(t *testing.T) {
	f := start(t)
	for _, c := range []struct{ method, path, allowed string }{
		{"GET", "/-/-/q", "POST, PUT"},
		{"DELETE", "/-/-/q", "POST, PUT"},
		{"OPTIONS", "/-/-/q", "POST, PUT"},
		{"BREW", "/-/-/q", "POST, PUT"},
		{"POST", "/healthz", "GET, HEAD"},
		{"PUT", "/stats", "GET, HEAD"},
	} {
		if got := f.refuse(t, request{method: c.method, path: c.path}, 405, c.method).header.Get("Allow"); got != c.allowed {
			t.Errorf("%s %s allows %q", c.method, c.path, got)
		}
	}
	f.refuse(t, request{method: "GET", path: "/nothing"}, 404, "no-route")
}
