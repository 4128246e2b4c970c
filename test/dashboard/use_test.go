//go:build integration

package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"postern"
	"postern/internal/browsertest"
	"postern/internal/servertest"
)

func TestTheKeyboardKeepsItsPlace(t *testing.T) {
	f := start(t, `{"queues": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}`)
	f.Visit(f.base + "#/queues?sort=messages_ready")
	f.UntilText("button", "Log in")
	f.Type("guest\tguest\r")
	f.untilCount("tbody tr", 3)
	f.Until(`() => (document.querySelector("td a").focus(), true)`)
	f.post("-/a", "{}")
	f.UntilText("tbody tr:last-child a", "a") // The update has moved the row.
	f.Type(kb.Enter)
	f.Until(`() => document.activeElement.matches("h1") && document.activeElement.innerText === "a"`)

	f.Type("\t\t\t" + kb.Enter)
	f.UntilText("dialog h2", `Purge queue "a"?`)
	f.Type(kb.Enter) // which must be on Cancel
	f.Until(`() => !document.querySelector("dialog") && document.activeElement.innerText === "Purge"`)
	f.want("queues/%2F/a", `"messages":1`)
}

func TestManyQueues(t *testing.T) {
	f := start(t, manyQueues(1000))
	f.logIn("guest", "guest")
	f.open("queues")
	f.untilCount("tbody tr", 50)
	f.click("Next")
	f.UntilText("main", "51–100 of 1,000")
	f.UntilText("tbody tr:first-child", "queue-0050")
	f.fill("Filter queues", "099")
	f.untilCount("tbody tr", 11)
	f.open("queues?page=99")
	f.UntilText("main", "1–50 of 1,000")

	f.open("topology")
	f.UntilText("main", "Showing 11 of 1,001")
	f.look("topology-many")
	f.fill("Find a name or a key", "queue-0777")
	f.untilCount(".vertex", 2)
	f.untilCount(".edge", 1)
}

func TestATopologyWithCycles(t *testing.T) {
	f := start(t, `{"exchanges": [{"name": "work", "type": "direct"}, {"name": "retry", "type": "fanout"}],
		"queues": [{"name": "jobs", "arguments": {"x-dead-letter-exchange": "retry"}}, {"name": "waiting", "arguments": {"x-dead-letter-exchange": "work"}},
			{"name": "lost", "arguments": {"x-dead-letter-exchange": "nowhere"}}],
		"bindings": [{"source": "work", "destination": "jobs", "destination_type": "queue", "routing_key": "job"},
			{"source": "retry", "destination": "waiting", "destination_type": "queue"},
			{"source": "work", "destination": "work", "destination_type": "exchange", "routing_key": "again"}]}`)
	f.logIn("guest", "guest")
	f.open("topology")
	f.untilCount(".edge", 6)
	f.untilCount(".vertex.bad", 1)
	f.Until(`() => new Set([...document.querySelectorAll("rect")].map(e => [e.x.baseVal.value, e.y.baseVal.value].join())).size === 6`)
	f.look("topology-cycles")
}

func TestAHiddenTabAsksNothing(t *testing.T) {
	f := start(t, `{"queues": []}`)
	f.Visit(f.base + "#/queues") // directly, so that no other page is part way through its requests
	f.fill("User", "guest", "Password", "guest")
	f.click("Log in")
	f.UntilText("main", "No queues.")
	// A change of visibility is also what makes every live part load at once.
	const requestsAfter = `hidden => {
		const original = fetch;
		let requests = 0;
		window.fetch = (...request) => (requests++, original(...request));
		Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
		document.dispatchEvent(new Event("visibilitychange"));
		return new Promise(resolve => setTimeout(() => resolve(requests), hidden ? 3000 : 0));
	}`
	if hidden, shown := browsertest.Call[int](f.Page, requestsAfter, true), browsertest.Call[int](f.Page, requestsAfter, false); hidden != 0 || shown != 1 {
		t.Errorf("%d requests while hidden, and %d on return", hidden, shown)
	}
}

func TestEachTagIsOfferedWhatItMayDo(t *testing.T) {
	f, _ := openShop(t)
	for tag, want := range map[string]struct {
		pages      int
		setsPolicy bool
	}{"management": {12, false}, "monitoring": {13, false}, "policymaker": {13, true}, "administrator": {17, true}} {
		f.api("PUT", "users/"+tag, `{"password": "secret", "tags": "`+tag+`"}`)
		f.api("PUT", "permissions/%2F/"+tag, `{"configure": ".*", "write": ".*", "read": ".*"}`)
		f.open("overview")
		f.click("Log out")
		f.UntilText("button", "Log in")
		f.fill("User", tag, "Password", "secret")
		f.click("Log in")
		f.untilCount(".menu nav a", want.pages)
		for _, page := range browsertest.Call[[]string](f.Page, `() => [...document.querySelectorAll(".menu nav a")].map(a => a.hash.slice(2))`) {
			f.open(page)
			f.untilCount("[role=alert]", 0)
		}
		f.open("policies")
		if got := browsertest.Call[bool](f.Page, `() => /Add policy|Edit|Delete/.test(document.querySelector("main").innerText)`); got != want.setsPolicy {
			t.Errorf("%s is offered to set a policy: %v", tag, got)
		}
	}
	f.api("DELETE", "users/"+browsertest.Call[string](f.Page, `() => document.querySelector(".menu .muted").innerText`), "")
	f.UntilText("button", "Log in")
}

func TestBehindAProxyWithAPrefix(t *testing.T) {
	f := start(t, `{"users": [{"name": "ann", "password": "secret", "tags": ["administrator"]}],
		"permissions": [{"user": "ann", "configure": ".*", "write": ".*", "read": ".*"}], "queues": [{"name": "jobs"}]}`)
	target, err := url.Parse(f.server.ManagementURL)
	f.check(err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/postern", httputil.NewSingleHostReverseProxy(target)))
	defer proxy.Close()
	f.base = proxy.URL + "/tools/postern/"
	f.logIn("ann", "secret")
	f.fill("Theme", "dark")
	f.Visit(f.base + "?again#/queue?vhost=/&name=jobs")
	f.click("Publish")
	f.submit("Publish")
	f.untilFigure("Ready", "1")
	f.Until(`() => getComputedStyle(document.body).colorScheme === "dark"`)

	proxy.CloseClientConnections()
	proxy.Close()
	f.UntilText("[role=alert]", "does not answer")
	f.untilFigure("Ready", "1")
}

func TestTheGatewaysPageWithAnUpstream(t *testing.T) {
	f := start(t, `{"queues": [{"name": "jobs"}]}`)
	f.server = servertest.StartWith(t, postern.Config{Upstream: postern.Upstream{URLs: []string{"amqp://" + f.server.AMQPAddresses()[0]}}})
	f.Visit(f.server.HTTPURL)
	f.untilFigure("Accepted", "0")
	f.post("-/jobs", "{}")
	f.post("-/missing", "{}")
	f.untilFigure("Accepted", "1")
	f.untilFigure("Refused", "1")
	f.UntilText("td", "/:guest")
	// The legend has the time only until the next update, and the chart keeps it.
	f.Until(`() => [...document.querySelectorAll(".reading")].some(e => /Mean: [\d.]+ m?s$/.test(e.textContent))`)
}
