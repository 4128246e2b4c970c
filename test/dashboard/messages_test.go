//go:build integration

package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/browsertest"
)

func TestPublishWatchAndPeek(t *testing.T) {
	f := start(t, `{"queues": [{"name": "jobs"}]}`)
	f.Visit(f.base)
	f.fill("User", "guest", "Password", "wrong")
	f.click("Log in")
	f.untilCount("[role=alert]", 1)
	f.fill("Password", "guest")
	f.click("Log in")
	f.click("Queues")
	f.click("jobs")
	f.untilFigure("Ready", "0")

	f.click("Publish")
	f.fill("Body", "first job")
	f.click("Add to Headers")
	f.fill("Name", "order", "Value", "9007199254740993", "Type", "Number")
	f.submit("Publish")
	f.untilFigure("Ready", "1")
	for i := range 29 {
		f.post("-/jobs", fmt.Sprintf(`"job %d"`, i))
	}
	f.untilFigure("Ready", "30") // with no action of the user's
	f.UntilText(".legend", "Ready\n30")

	f.click("Messages")
	f.untilCount("article", 25)
	f.clickIn("first job", "Properties and headers")
	f.UntilText("article", "order 9007199254740993")
	f.click("Show more")
	f.untilCount("article", 30)
	f.fill("Search messages", "job 28")
	f.click("Peek")
	f.UntilText("main", "1 hit in 30 messages")
	f.untilCount("article", 1)

	first, _, err := f.channel().Get("jobs", true)
	f.check(err)
	if string(first.Body) != "first job" || first.Headers["order"] != int64(9007199254740993) || first.Redelivered ||
		first.MessageCount != 29 || first.DeliveryMode != amqp.Persistent {
		t.Errorf("after the peeks the first message is %+v", first)
	}
}

func TestReplayADeadLetter(t *testing.T) {
	f, _ := openShop(t)
	f.open("queue?vhost=/&name=orders.dead&tab=messages")
	f.untilCount("article", 3)
	f.clickIn(`"order": 1041`, browsertest.Call[string](f.Page, `() => document.querySelectorAll("article input")[1].ariaLabel`))
	f.click("Replay 1…")
	f.UntilText("dialog td", "orders")
	f.look("replay")
	f.want("queues/%2F/orders.dead", `"messages":3`)
	f.submit("Replay")
	f.untilCount("article", 2)
	f.untilFigure("Ready", "2")
	f.want("queues/%2F/orders/peek?search=1041", `"routing_key":"order.created"`)

	f.api("DELETE", "queues/%2F/orders", "")
	f.click("Select all shown")
	f.click("Replay 2…")
	f.UntilText("dialog td", "no queue 'orders'")
	f.untilCount("dialog [type=submit]", 0)
}

func TestExplainAnUnroutableKey(t *testing.T) {
	f, _ := openShop(t)
	f.click("Explain")
	f.clickIn("invoice.payed", "Why?")
	f.UntilText("main", "It would reach no queue.")
	f.UntilText(".hops", `No binding has exactly the key "invoice.payed"`)
	f.UntilText(".hops li li", "invoice.paid → invoices")
	f.fill("Exchange", "events", "Routing key", "order.paid")
	f.click("Explain")
	f.UntilText("main", "It would reach 2 queues: invoices, orders")
	f.look("explained")
	f.want("queues/%2F/invoices", `"messages":0`)

	f.click("Publish")
	f.fill("Body", "x", "Routing key", "ordrs")
	f.click("Publish")
	f.UntilText("[role=alert]", "reached no queue")
	f.UntilText(".hops", `there is no queue "ordrs"`)
}

func TestMarkupShowsAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)></a>'%2F?#&/<b>é`
	const body = `<script>alert(1)</script><b>bold</b>`
	f := start(t, fmt.Sprintf(`{"queues": [{"name": %[1]q, "arguments": {%[1]q: %[1]q}}],
		"bindings": [{"source": "amq.direct", "routing_key": %[1]q, "destination": %[1]q, "destination_type": "queue"}]}`, markup))
	if status := f.post("amq.direct/"+url.PathEscape(markup), body); status != http.StatusNoContent {
		t.Fatal(status)
	}
	f.logIn("guest", "guest")
	shows := func(selector, text string) {
		t.Helper()
		f.UntilText(selector, text)
		f.untilCount("body b, body script, img[src=x]", 0)
	}
	shows(".notice", markup)
	f.open("topology")
	f.Until(`text => document.querySelector(".vertex.queue").textContent.includes(text)`, markup)
	f.open("bindings")
	shows("td code", markup)
	f.open("queues")
	f.click(markup)
	shows("h1", markup)
	shows(".pairs", markup+" "+markup)
	f.click("Messages")
	shows("pre", body)
	f.click("Delete")
	shows("dialog h2", markup)
	f.submit("Delete")
	f.UntilText("main", "No queues.")
}

// A browser would send a request for the queue ".." to another path.
func TestADotsNameIsRefused(t *testing.T) {
	f := start(t, `{"queues": [{"name": ".."}]}`)
	f.logIn("guest", "guest")
	f.click("Queues")
	f.click("..")
	f.UntilText("[role=alert]", "postern ctl")
	if text := browsertest.Call[string](f.Page, `() => document.querySelector("main").innerText`); strings.Contains(text, "Purge") {
		t.Errorf("the page offers %s", text)
	}
}
