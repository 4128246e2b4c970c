package management

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/gateway"
	"postern/internal/listen/certtest"
	"postern/internal/servertest"
)

func TestCountsAreLiveAndLeaveOutTheAPIsOwnConnections(t *testing.T) {
	c := start(t)
	c.want(204, "PUT vhost-limits/$V/max-connections", `{"value":0}`)
	c.want(204, "PUT user-limits/guest/max-channels", `{"value":0}`)
	c.want(201, "PUT queues/$V/q", `{"durable":true,"arguments":{"x-queue-type":"quorum","x-mesage-ttl":1}}`)
	c.publish("amq.default", "q", "[]", "12345")
	c.get("queues/$V/q").has(`{"messages":1,"message_bytes_ready":5,"message_stats":{"publish":1},"memory":null,"replicated":false,
		"warnings":[{"kind":"misspelt_argument"},{"kind":"no_consumer"}]}`)
	overview := c.get("overview").has(`{"queue_totals":{"messages":1},"object_totals":{"connections":0,"channels":0,"queues":1},
		"churn_rates":{"connection_created":0,"channel_closed":0},"postern":{"delayed":0,"outbox":0,"disk_alarm":false}}`)
	expect(t, overview.at("postern.sync.count").(float64) > 0, true)
	c.want(200, "HEAD overview", "")
}

func TestTheOverviewCountsTheConnectionsThatAreListed(t *testing.T) {
	c := start(t)
	c.furnish() // with a shovel
	c.dial("client")
	c.get("connections").has(`[{},{},{}]`)
	c.get("overview").has(`{"object_totals":{"connections":3,"channels":3}}`)
}

func TestPublishingObeysAlarms(t *testing.T) {
	c := start(t)
	c.want(201, "PUT queues/$V/q", "")
	c.server.Broker().SetDiskReserve(math.MaxInt64 / 2)
	eventually(t, "the alarm", func() bool { return c.call("GET health/checks/alarms", "").status == 503 })
	c.want(503, "GET health/checks/alarms", "").has(`{"status":"failed","alarms":[{"resource":"disk"}]}`)
	c.want(503, "POST exchanges/$V/amq.default/publish", `{"routing_key":"q","payload":""}`).says("low on disk")
	c.get("queues/$V/q").has(`{"messages":0}`)
}

func TestAConditionOfADeleteHoldsAsPythonSpellsIt(t *testing.T) {
	c := start(t)
	c.want(201, "PUT queues/$V/q", "")
	c.publish("amq.default", "q", "{}", "kept")
	c.want(400, "DELETE queues/$V/q?if-empty=True", "").says("not empty")
	c.want(204, "DELETE queues/$V/q?if-empty=False", "")
}

func TestAnyValueFromAClientComesBackAsJSON(t *testing.T) {
	c := start(t)
	_, channel := c.dial("\xff")
	odd := amqp.Table{"nan": math.NaN(), "inf": float32(math.Inf(1)), "\xff": []byte{0xff}, "far": time.Unix(1<<60, 0), "list": []any{nil, math.Inf(-1)}}
	must(channel.QueueDeclare("q", true, false, false, false, odd))
	check(channel.QueueBind("q", "\xff", "amq.direct", false, odd))
	check(channel.Publish("", "q", false, false, amqp.Publishing{Headers: odd, Type: "\xff"}))
	must(channel.QueueDeclare("other", true, false, false, false, nil))
	must(channel.Consume("other", "\xff", false, false, false, false, odd))
	for _, path := range []string{"queues", "bindings", "consumers", "connections", "definitions", "queues/$V/q/peek?search=1"} {
		expect(t, json.Valid([]byte(c.get(path).body)), true)
	}
	c.get("queues/$V/q/peek").says(`"nan":"NaN"`)
}

func TestPeek(t *testing.T) {
	c := start(t)
	c.want(201, "PUT queues/$V/q", "")
	c.publish("amq.default", "q", `{"headers":{"order":4711}}`, "héllo")
	c.publish("amq.default", "q", `{"type":"needle"}`, "two")
	c.publish("amq.default", "q", `{}`, "a needle")
	first := c.get("queues/$V/q/peek?limit=2&truncate=2").has(`{"scanned":2,"messages":[
		{"payload":"h","payload_encoding":"string","payload_bytes":6,"routing_key":"q"},{"payload":"tw"}]}`)
	c.get("queues/$V/q/peek?from=" + first.at("next").(string)).has(`{"messages":[{"payload":"a needle"}],"next":null}`)
	c.get("queues/$V/q/peek?search=needle").has(`{"scanned":3,"messages":[{"payload":"two"},{"payload":"a needle"}]}`)
	c.get("queues/$V/q/peek?search=4711").has(`{"messages":[{"payload":"héllo"}]}`)
	c.want(200, "POST queues/$V/q/get", `{"ackmode":"ack_requeue_true"}`).has(`[{"redelivered":false,"message_count":2}]`)
	c.newUser("blind", "management", "^$").want(401, "GET queues/$V/q/peek", "")
}

func TestReplay(t *testing.T) {
	c := start(t)
	c.want(201, "PUT queues/$V/dead", "")
	c.want(201, "PUT queues/$V/q", `{"arguments":{"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead"}}`)
	c.publish("amq.default", "q", "{}", "died")
	c.want(200, "POST queues/$V/q/get", `{"ackmode":"reject_requeue_false"}`)
	c.publish("amq.default", "dead", "{}", "never died")
	page := c.get("queues/$V/dead/peek")
	died, stray := page.at("messages.0.id"), page.at("messages.1.id")

	const replay = "POST queues/$V/dead/replay"
	c.want(200, replay, fmt.Sprintf(`{"ids":[%q],"preview":true}`, died)).has(`{"moved":false,"steps":[{"queue":"q","routing_key":"q","problem":""}]}`)
	c.want(409, replay, fmt.Sprintf(`{"ids":[%q,%q]}`, died, stray)).has(`{"moved":false,"steps":[{},{"problem":"it is neither a dead letter nor parked"}]}`)
	c.get("queues/$V").has(`[{"messages":2},{"messages":0}]`)
	c.want(200, replay, fmt.Sprintf(`{"ids":[%q]}`, died)).has(`{"moved":true}`)
	c.get("queues/$V").has(`[{"messages":1},{"messages":1}]`)
}

func TestExplain(t *testing.T) {
	c := start(t)
	c.want(201, "PUT queues/$V/q", "")
	c.want(201, "POST bindings/$V/e/amq.topic/q/q", `{"routing_key":"order.*"}`)
	const explain = "POST exchanges/$V/amq.topic/explain"
	c.want(200, explain, `{"routing_key":"order.new"}`).has(`{"routed":true,"queues":["q"],"full":[],
		"hops":[{"exchange":"amq.topic","type":"topic","bindings":1,"matched":[{"routing_key":"order.*","destination":"q"}],"missed":[]}]}`)
	missed := c.want(200, explain, `{"routing_key":"orders.new"}`).has(`{"routed":false,"hops":[{"missed":[{"routing_key":"order.*"}]}]}`)
	expect(t, missed.at("hops.0.reason") != "", true)
	c.get("vhosts/$V/unroutable").has("[]")
	c.publish("amq.topic", "orders.new", "{}", "")
	c.get("vhosts/$V/unroutable").has(`[{"exchange":"amq.topic","routing_key":"orders.new","count":1}]`)
	c.get("queues/$V/q").has(`{"messages":0}`)
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	c := clientOf(t, servertest.StartWith(t, postern.Config{Gateway: gateway.Options{MaxBody: 1000}}))
	c.want(201, "PUT queues/$V/q", "")
	const publish = "POST exchanges/$V/amq.default/publish"
	long := strings.Repeat("x", 256)
	withProperties := func(properties string) string {
		return `{"routing_key":"q","payload":"","properties":` + properties + `}`
	}
	for _, each := range []struct {
		status                int
		request, body, reason string
	}{
		{400, "PUT queues/$V/" + long, "", "255 bytes"},
		{400, "PUT exchanges/$V/a%0Ab", "", "line break"},
		{400, "PUT vhosts/%FF", "", "UTF-8"},
		{404, "GET queues//q", "", "Not Found"},
		{404, "DELETE queues/$V//contents", "", "Not Found"},
		{404, "GET exchanges//amq.topic", "", "Not Found"},
		{400, "PUT queues/$V/r", `[]`, "must be a JSON object"},
		{400, "PUT queues/$V/r", `{"arguments":"x"}`, "arguments must be an object"},
		{400, "PUT queues/$V/r", `{"durable":1}`, "durable must be true or false"},
		{400, "PUT queues/$V/r", `{"durable":true,}`, "not_json"},
		{400, "PUT queues/$V/r", `{} {}`, "at byte 4"},
		{400, "PUT queues/$V/r", `{"arguments":{"n":1e99}}`, "64 signed bits"},
		{400, "PUT users/u", `{"tags":"","password":1234}`, `"password must be a string"`},
		{400, "PUT users/u", `{"tags":1}`, "tags must be a list of strings"},
		{400, "PUT vhost-limits/$V/max-queues", `{"value":1.5}`, "value must be a whole number"},
		{400, "PUT parameters/vhost-limits/$V/limits", `{"value":{"max-queues":[]}}`, "max-queues must be a whole number"},
		{400, "PUT policies/$V/p", `{"pattern":"","definition":{"max-length":1e999}}`, "definition.max-length must be made of numbers"},
		{400, "PUT policies/$V/p", `{"pattern":"","definition":{},"priority":"high"}`, "priority must be a whole number"},
		{400, "POST queues/$V/q/replay", `{"ids":[1]}`, "ids.0 must be a string"},
		{400, "POST queues/$V/q/get", `{"count":true}`, "count must be a whole number"},
		{400, "PUT queues/$V/r", `{"arguments":{"` + long + `":1}}`, "255"},
		{413, "PUT queues/$V/r", strings.Repeat(" ", 1<<20+1), "1048576 bytes"},
		{413, "POST login", strings.Repeat(" ", 9000), "8192 bytes"},
		{400, "POST bindings/$V/e/amq.topic/q/q", `{"routing_key":"` + long + `"}`, "255 bytes"},
		{400, publish, `{"routing_key":"` + long + `","payload":""}`, "255 bytes"},
		{400, publish, `{"payload":"` + strings.Repeat("x", 1001) + `"}`, "max size 1000"},
		{400, publish, `{"payload":"` + "\xff" + `"}`, "base64"},
		{400, publish, `{"payload":"!","payload_encoding":"base64"}`, "not base64"},
		{400, publish, withProperties(`{"priority":256}`), "priority must be from 0 to 255"},
		{400, publish, withProperties(`{"type":"` + long + `"}`), "255"},
		{400, publish, withProperties(`{"expiration":"soon"}`), "invalid expiration"},
		{400, publish, withProperties(`{"user_id":"another"}`), "user_id"},
		{400, publish, withProperties(`{"headers":{"a":"` + strings.Repeat(long, 300) + `"}}`), "65536 bytes"},
		{400, "POST queues/$V/q/get", `{"ackmode":"take"}`, "ack_requeue_true"},
		{400, "GET queues/$V/q/peek?limit=501", "", "1 to 500"},
		{400, "GET queues/$V/q/peek?from=x", "", "take one from a peek"},
		{400, "POST queues/$V/q/replay", `{}`, "ids"},
		{400, "POST queues/$V/q/replay", `{"ids":["1-0"],"dry_run":true}`, `no member \"dry_run\"`},
		{400, "DELETE queues/$V/q?if-empty=yes", "", "true or false"},
		{400, "DELETE queues/$V/q?if-unused", "", "true or false"},
		{400, "DELETE exchanges/$V/amq.topic?if-unused=on", "", "true or false"},
		{400, "GET queues?page=1&use_regex=true&name=(", "", "regular expression"},
		{400, "GET queues?page=1&name=" + strings.Repeat(long, 5), "", "1024 bytes"},
		{400, "PUT queues/$V/r", `{"durable":true,"arguments":{"x-queue-type":"stream"}}`, "stream"},
		{400, "PUT parameters/federation-upstream/$V/u", `{"value":{}}`, "federation-upstream"},
		{400, "PUT vhosts/$V", `{"tracing":true}`, "no tracing"},
		{400, "POST vhosts/$V/deletion/protection", "", "no protection"},
		{404, "GET federation-links", "", "no federation"},
		{404, "GET stream/connections", "", "no streams"},
	} {
		c.want(each.status, each.request, each.body).says(each.reason)
	}
	c.get("queues/$V").has(`[{"name":"q","messages":0}]`)
}

func TestAShovelsPasswordIsOnlyInTheExport(t *testing.T) {
	c := start(t)
	c.furnish()
	c.newUser("remote", "", ".*")
	remote := strings.Replace(c.amqpURL, "guest:guest", "$V-remote:secret", 1) + "$V"
	c.want(204, "PUT parameters/shovel/$V/$V", `{"value":{"src-uri":"amqp:///$V","src-queue":"from","dest-uri":"`+remote+`","dest-queue":"to"}}`)
	c.want(204, "DELETE shovels/vhost/$V/$V/restart", "")
	for _, route := range operations() {
		if route.Method == http.MethodGet && route.Path != "node/backup" {
			a := c.call(requestFor(route, "guest"), "")
			if strings.Contains(a.body, ":secret@") != strings.HasPrefix(route.Path, "definitions") {
				t.Errorf("%s: %s", a.request, a.body)
			}
		}
	}
}

func TestCertificateExpiry(t *testing.T) {
	certificate := certtest.New(t, "test")
	c := clientOf(t, servertest.StartWith(t, postern.Config{
		AMQP: []string{"tls://127.0.0.1:0"}, TLS: postern.TLS{CertFile: certificate.CertFile, KeyFile: certificate.KeyFile},
	}))
	c.get("health/checks/certificate-expiration/0/days")
	c.want(503, "GET health/checks/certificate-expiration/200/years", "").has(`{"expired":[{"protocol":"amqp/ssl"}]}`)
	c.get("health/checks/protocol-listener/amqps,http")
	c.want(503, "GET health/checks/protocol-listener/amqp", "").has(`{"missing":["amqp"]}`)
}
