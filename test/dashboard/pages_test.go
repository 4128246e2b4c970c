//go:build integration

package dashboard

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"postern/internal/browsertest"
)

var screenshots = flag.String("screenshots", "", "a directory in which to save a picture of each page")

// openShop has a server with some of everything, and returns the name of a connection.
func openShop(t *testing.T) (f *fixture, connection string) {
	definitions, err := os.ReadFile("testdata/shop.json")
	if err != nil {
		t.Fatal(err)
	}
	f = start(t, string(definitions))
	for i := range 12 {
		f.post("events/order.created", fmt.Sprintf(`{"order": %d, "customer": "c-%d", "total": "%d.90"}`, 1040+i, 7*i, 20+i))
	}
	f.post("amq.direct/invoice.payed", "{}")
	channel := f.channel()
	for range 3 {
		delivery, _, err := channel.Get("orders", false)
		f.check(err)
		f.check(delivery.Reject(false))
	}
	f.check(channel.Qos(5, 0, false))
	_, err = channel.Consume("orders", "order-worker", false, false, false, false, nil)
	f.check(err)
	f.logIn("guest", "guest")
	f.open("consumers?filter=order-worker")
	return f, browsertest.Await[string](f.Page, `() => document.querySelector("td a[href*=channel]")?.innerText.replace(" (1)", "")`)
}

// look checks that the page has no error and fits the screen, and takes its pictures.
func (f *fixture) look(name string) {
	f.t.Helper()
	for size, width := range map[string]int64{"wide": 1280, "narrow": 375} {
		browsertest.Run(f.Page, chromedp.EmulateViewport(width, 800))
		if fault := browsertest.Call[string](f.Page, `() => document.querySelector("[role=alert]")?.innerText ??
			document.body.innerText.match(/.*(undefined|NaN|\[object).*/)?.[0] ??
			([document.documentElement, ...document.querySelectorAll("dialog")].some(e => e.scrollWidth > e.clientWidth) ? "it scrolls sideways" : "")`); fault != "" {
			f.t.Errorf("%s, %s: %s", name, size, fault)
		}
		if *screenshots == "" {
			continue
		}
		for _, theme := range []string{"light", "dark"} {
			_, err := chromedp.Call(f.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
			})
			f.check(err)
			picture := browsertest.Run(f.Page, chromedp.FullScreenshot(100))
			f.check(os.WriteFile(filepath.Join(*screenshots, name+"-"+size+"-"+theme+".png"), picture, 0o644))
		}
	}
	browsertest.Run(f.Page, chromedp.EmulateViewport(1280, 800))
}

func TestEveryPageFitsWideAndNarrow(t *testing.T) {
	f, connection := openShop(t)
	for _, page := range []struct{ name, query, shows, dialog string }{
		{"overview", "", "x-mesage-ttl", ""},
		{"topology", "", "dead letters", ""},
		{"queues", "", "misspelt argument", "Add queue"},
		{"queue", "vhost=/&name=orders", "x-dead-letter-exchange", "Delete"},
		{"queue", "vhost=/&name=orders.dead&tab=messages", "rejected in orders", ""},
		{"queue", "vhost=/&name=orders&tab=bindings", "order.*", ""},
		{"queue", "vhost=/&name=orders&tab=consumers", "order-worker", ""},
		{"exchanges", "", "amq.topic", "Add exchange"},
		{"exchange", "vhost=/&name=events", "alternate-exchange", "Publish"},
		{"bindings", "", "order.*", "Add binding"},
		{"publish", "", "Persistent", ""},
		{"explain", "", "invoice.payed", ""},
		{"connections", "", "AMQP 0-9-1", ""},
		{"connection", "name=" + url.QueryEscape(connection), "golang", ""},
		{"channels", "", connection, ""},
		{"channel", "name=" + url.QueryEscape(connection+" (1)"), "Prefetch", ""},
		{"consumers", "", "order-worker", ""},
		{"policies", "", "max-length", "Edit"},
		{"shovels", "", "running", "Edit"},
		{"limits", "", "max-queues", ""},
		{"vhosts", "", "Before release", ""},
		{"users", "", "monitoring", "Add user"},
		{"permissions", "", "^events$", ""},
		{"definitions", "", "Import", ""},
	} {
		query, _ := url.ParseQuery(page.query)
		f.open(page.name + "?" + page.query)
		f.UntilText("main", page.shows)
		f.look(page.name + query.Get("tab"))
		if page.dialog != "" {
			f.click(page.dialog)
			f.look(page.name + "-dialog")
			f.submit("Cancel")
		}
	}
	f.click("Log out")
	f.UntilText("button", "Log in")
	f.look("login")
	f.Visit(f.server.HTTPURL)
	f.untilFigure("Accepted", "12")
	f.look("gateway")
}
