//go:build integration

package dashboard

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/browsertest"
	"postern/internal/servertest"
)

type fixture struct {
	*browsertest.Page
	t      testing.TB
	server *servertest.Server
	// base is where the browser finds the dashboard.
	base string
}

// start has a server with the definitions, and a browser that has yet to log in.
func start(t testing.TB, definitions string) *fixture {
	server := servertest.Start(t)
	f := &fixture{browsertest.Open(t), t, server, server.ManagementURL + "/"}
	f.api("POST", "definitions", definitions)
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) request(method, url, body string) (status int, answer string) {
	f.t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	f.check(err)
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	f.check(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	f.check(err)
	return response.StatusCode, string(content)
}

// api calls the management API behind the browser's back.
func (f *fixture) api(method, path, body string) string {
	f.t.Helper()
	status, answer := f.request(method, f.server.ManagementURL+"/api/"+path, body)
	if status >= 300 {
		f.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

// want checks that the API's answer has each fragment.
func (f *fixture) want(path string, fragments ...string) {
	f.t.Helper()
	answer := f.api("GET", path, "")
	for _, fragment := range fragments {
		if !strings.Contains(answer, fragment) {
			f.t.Fatalf("%s lacks %s: %s", path, fragment, answer)
		}
	}
}

// post publishes through the gateway, to exchange/key in the vhost /.
func (f *fixture) post(target, body string) (status int) {
	f.t.Helper()
	status, _ = f.request("POST", f.server.HTTPURL+"/-/"+target, body)
	return status
}

func (f *fixture) channel() *amqp.Channel {
	f.t.Helper()
	connection, err := amqp.Dial(f.server.AMQPURL)
	f.check(err)
	f.t.Cleanup(func() { connection.Close() })
	channel, err := connection.Channel()
	f.check(err)
	return channel
}

// manyQueues returns the definitions of queues that amq.topic feeds.
func manyQueues(count int) string {
	var queues, bindings []map[string]string
	for i := range count {
		name := fmt.Sprintf("queue-%04d", i)
		queues = append(queues, map[string]string{"name": name})
		bindings = append(bindings, map[string]string{"source": "amq.topic", "destination": name, "destination_type": "queue", "routing_key": name})
	}
	text, _ := json.Marshal(map[string]any{"queues": queues, "bindings": bindings})
	return string(text)
}

func (f *fixture) logIn(user, password string) {
	f.t.Helper()
	f.Visit(f.base)
	f.fill("User", user, "Password", password)
	f.click("Log in")
	f.UntilText("h1", "Overview")
}

// open goes to a page, and waits for it to have loaded.
func (f *fixture) open(page string) {
	f.t.Helper()
	browsertest.Call[bool](f.Page, `page => new Promise(resolve => {
		// An earlier change of address may have yet to be announced.
		addEventListener("hashchange", event => event.newURL === location.href && resolve(true));
		location.hash === page ? resolve(true) : location.hash = page;
	})`, "#/"+page)
	f.Until(`() => !document.querySelector("main").innerText.includes("Loading…")`)
}

// find is a function from a name to the controls that a user knows by it, in the open dialog or else the page.
const find = `(name, selector, row) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)].filter(e =>
	e.checkVisibility() && (!row || e.closest("tr, article")?.innerText.includes(row)) &&
	(e.ariaLabel ?? (e.labels?.[0]?.querySelector("span")?.firstChild ?? e.labels?.[0] ?? e).textContent) === name)`

func (f *fixture) click(name string) { f.t.Helper(); f.clickIn("", name) }

// clickIn clicks with the mouse, in the row or message that has the text.
func (f *fixture) clickIn(row, name string) {
	f.t.Helper()
	f.Click("(...where) => ("+find+")(...where).at(-1)", name, "a, button, summary, [type=checkbox]", row)
}

// fill takes labels and values in turn. Of several fields with one label, it takes the last.
func (f *fixture) fill(pairs ...string) {
	f.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		f.Until(`(label, value) => {
			const field = (`+find+`)(label, "input, select, textarea").at(-1);
			field?.focus();
			if (field) field.value = value;
			for (const type of ["input", "change"]) field?.dispatchEvent(new Event(type, {bubbles: true}));
			return field?.value === value;
		}`, pairs[i], pairs[i+1])
	}
}

// submit clicks a dialog's button, and waits for the dialog to close.
func (f *fixture) submit(name string) {
	f.t.Helper()
	f.Until(`() => document.querySelector("dialog[open]")`)
	f.click(name)
	f.Until(`() => !document.querySelector("dialog")`)
}

func (f *fixture) untilFigure(name, value string) {
	f.t.Helper()
	f.Until(`(name, value) => [...document.querySelectorAll("dt")].some(e => e.innerText === name && e.nextSibling.innerText === value)`, name, value)
}

func (f *fixture) untilCount(selector string, count int) {
	f.t.Helper()
	f.Until("(selector, count) => document.querySelectorAll(selector).length === count", selector, count)
}
