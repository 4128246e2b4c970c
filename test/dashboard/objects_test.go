//go:build integration

package dashboard

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/browsertest"
)

// destroy presses a row's button and confirms, and checks that only the second step does it.
func (f *fixture) destroy(row, verb, path string) {
	f.t.Helper()
	f.clickIn(row, verb)
	f.api("GET", path, "")
	f.submit(verb)
	if status, answer := f.request("GET", f.server.ManagementURL+"/api/"+path, ""); status != http.StatusNotFound {
		f.t.Fatalf("%s is still there: %s", path, answer)
	}
}

func TestChangeTheTopology(t *testing.T) {
	f := start(t, `{"queues": []}`)
	f.logIn("guest", "guest")
	f.open("exchanges")
	f.click("Add exchange")
	f.fill("Name", "events", "Type", "topic")
	f.submit("Declare")
	f.want("exchanges/%2F/events", `"type":"topic"`, `"durable":true`)

	f.open("queues")
	f.click("Add queue")
	f.fill("Name", "jobs", "Type", "quorum")
	f.click("Add to Arguments")
	f.fill("Name", "x-message-ttl", "Value", "soon")
	f.click("Declare")
	f.UntilText("dialog [role=alert]", `"x-message-ttl" is not a number`)
	f.fill("Value", "60000")
	f.click("Add to Arguments")
	f.fill("Name", "x-dead-letter-exchange", "Value", "nowhere")
	f.submit("Declare")
	f.want("queues/%2F/jobs", `"type":"quorum"`, `"x-message-ttl":60000`)
	f.UntilText("td", "missing exchange")

	f.open("queue?vhost=/&name=jobs&tab=bindings")
	f.click("Add binding")
	f.fill("From exchange", "events", "Routing key", "job.#")
	f.submit("Bind")
	f.post("events/job.new", "{}")
	f.untilFigure("Ready", "1")
	f.click("Purge")
	f.submit("Purge")
	f.untilFigure("Ready", "0")
	f.destroy("job.#", "Unbind", "bindings/%2F/e/events/q/jobs/job.%2523")
	f.destroy("", "Delete", "queues/%2F/jobs")
	f.open("exchange?vhost=/&name=events")
	f.destroy("", "Delete", "exchanges/%2F/events")

	closed := f.channel().NotifyClose(make(chan *amqp.Error, 1))
	f.open("connections")
	f.clickIn("AMQP 0-9-1", "Close")
	f.submit("Close")
	if reason := <-closed; reason == nil || reason.Code != amqp.ConnectionForced {
		t.Errorf("the client saw %v", reason)
	}
}

func TestChangeAccess(t *testing.T) {
	f := start(t, `{"queues": []}`)
	f.logIn("guest", "guest")
	f.open("vhosts")
	f.click("Add vhost")
	f.fill("Name", "shop", "Description", "The shop")
	f.submit("Save")
	f.want("vhosts/shop", "The shop")

	f.open("users")
	f.click("Add user")
	f.fill("Name", "guest", "Password", "secret", "Password again", "secret")
	f.click("Save")
	f.UntilText("dialog [role=alert]", "taken")
	f.fill("Name", "ann")
	f.submit("Save")
	f.clickIn("ann", "Edit")
	f.click("monitoring")
	f.submit("Save")
	f.want("users/ann", `"tags":["monitoring"]`)
	if err := f.server.Broker().Authenticate("ann", "secret", true); err != nil {
		t.Errorf("a change of tags lost the password: %v", err)
	}

	f.open("permissions")
	f.click("Set permission")
	f.fill("User", "ann", "Vhost", "shop", "Configure", "^ann")
	f.submit("Save")
	f.want("permissions/shop/ann", `"configure":"^ann"`)
	f.click("Topic permissions")
	f.click("Set topic permission")
	f.fill("User", "ann", "Vhost", "shop", "Topic exchange", "amq.topic", "Write", "^a")
	f.submit("Save")
	f.destroy("amq.topic", "Clear", "topic-permissions/shop/ann")
	f.open("permissions")
	f.destroy("ann", "Clear", "permissions/shop/ann")

	for _, limit := range []struct{ kind, field, owner string }{{"vhost", "Vhost", "shop"}, {"user", "User", "ann"}} {
		f.open("limits?tab=" + limit.kind + "s")
		f.click("Set limit")
		f.fill(limit.field, limit.owner, "Value", "7")
		f.submit("Save")
		f.want(limit.kind+"-limits/"+limit.owner, `"max-connections":7`)
		f.click("Clear")
		f.submit("Clear")
		f.UntilText("main", "No limits.")
	}
	f.open("users")
	f.destroy("ann", "Delete", "users/ann")
	f.open("vhosts")
	f.destroy("shop", "Delete", "vhosts/shop")
}

func TestChangePoliciesAndShovels(t *testing.T) {
	f := start(t, `{"queues": [{"name": "from"}, {"name": "to"}]}`)
	f.logIn("guest", "guest")
	for collection, add := range map[string]string{"policies": "Add policy", "operator-policies": "Add operator policy"} {
		f.open("policies?tab=" + collection)
		f.click(add)
		f.fill("Name", "cap", "Pattern", "^to$")
		f.click("Add to Definition")
		f.fill("Name", "max-length", "Value", "5")
		f.submit("Save")
		f.click("Edit")
		f.fill("Value", "6")
		f.submit("Save")
		f.want("queues/%2F/to", `"max-length":6`)
		f.destroy("cap", "Delete", collection+"/%2F/cap")
	}

	f.open("shovels")
	f.click("Add shovel")
	f.fill("Name", "mover", "Source name", "from", "Destination name", "to",
		"Destination URI", f.server.AMQPURL+"%2F")
	f.submit("Save")
	f.post("-/from", "{}")
	f.Until(`() => document.querySelector("td.numeric")?.innerText === "1"`)
	f.want("queues/%2F/to", `"messages":1`)
	f.click("Edit")
	f.click("Save")
	f.UntilText("dialog [role=alert]", "hides secrets")
	f.submit("Cancel")
	f.destroy("mover", "Delete", "parameters/shovel/%2F/mover")
}

func TestExportAndImport(t *testing.T) {
	f := start(t, `{"queues": [{"name": "jobs", "arguments": {"big": 9007199254740993}}]}`)
	directory := t.TempDir()
	_, err := chromedp.Call(f.Context, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: directory, EventsEnabled: new(true),
	})
	f.check(err)
	download := func(button, pattern string) (path string) {
		t.Helper()
		progress := chromedp.Events(f.Context, browser.DownloadProgress)
		f.click(button)
		for event, err := range progress {
			if f.check(err); event.State != browser.DownloadProgressStateInProgress {
				break
			}
		}
		paths, _ := filepath.Glob(filepath.Join(directory, pattern))
		if len(paths) != 1 {
			t.Fatalf("downloads like %s: %v", pattern, paths)
		}
		return paths[0]
	}
	f.logIn("guest", "guest")

	body := strings.Repeat("\xff\x00binary", 1000)
	f.post("-/jobs", body)
	f.open("queue?vhost=/&name=jobs&tab=messages")
	f.click("Properties and headers")
	if got, err := os.ReadFile(download("Download body", "message-*")); string(got) != body {
		t.Errorf("the body has %d bytes: %v", len(got), err)
	}

	f.open("definitions")
	file := download("Download", "definitions.json")
	f.api("DELETE", "queues/%2F/jobs", "")
	browsertest.Run(f.Page, chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
	f.click("Import…")
	f.submit("Import")
	f.want("queues/%2F/jobs", `"big":9007199254740993`)
}
