package shovel

import (
	"encoding/json"
	"math"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

func mustParse(t *testing.T, value string) *spec {
	t.Helper()
	s, err := parse(broker.Parameter{VHost: "v", Name: "n", Value: []byte(value)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The defaults are those of RabbitMQ 4.2, where amqp:// is the vhost / whichever
// vhost the shovel is in.
func TestDefaultsAndOldKeys(t *testing.T) {
	const ends = `"src-uri": "amqp://", "src-queue": "q", "dest-uri": ["amqp:///a%2Fb"], "dest-queue": "q"`
	s := mustParse(t, `{`+ends+`, "src-queue-args": [], "dest-exchange": null, "ack-mode": "no-ack", "src-protocol": "local"}`)
	if s.source.vhost != "/" || s.sink.vhost != "a/b" || s.prefetch != 1000 || s.reconnectDelay != 5*time.Second || s.deleteAfter != never {
		t.Errorf("%+v", s)
	}
	s = mustParse(t, `{`+ends+`, "prefetch-count": 3, "src-prefetch-count": 4, "delete-after": "queue-length", "reconnect-delay": 0.5,
		"add-forward-headers": true, "add-timestamp-header": true, "publish-properties": {"app_id": "a"}}`)
	if s.prefetch != 4 || s.deleteAfter != queueLength || s.reconnectDelay != time.Second/2 || !s.forwardHeaders || !s.timestampHeader || len(s.properties) != 1 {
		t.Errorf("%+v", s)
	}
}

// badDefinitions change a good one. Each error must have the part, and no password.
var badDefinitions = map[string]string{
	`"src-uri": null`:                                       `"src-uri" and "dest-uri" are both needed`,
	`"src-uri": []`:                                         `"src-uri" must be a URI or a list`,
	`"src-uri": "http://u:sesame@host"`:                     `only a destination can be a webhook`,
	`"src-uri": "amqp:///absent"`:                           `"src-uri" names the vhost "absent"`,
	`"dest-uri": "amqp://u:sesame%zz@host"`:                 `percent-encoded`,
	`"dest-uri": "http://u:12/sesame@host"`:                 `percent-encoded`,
	`"dest-uri": "amqp://u:12#sesame@host"`:                 `percent-encoded`,
	`"dest-uri": "u:sesame@host"`:                           `"dest-uri" must be amqp://`,
	`"dest-uri": "amqp://u:sesame@host?password=sesame"`:    `"password" is not supported`,
	`"dest-uri": ["amqp://u:sesame@host", "amqp://"]`:       `ways to one place`,
	`"dest-uri": "https://u:sesame@host"`:                   `a webhook has no queue`,
	`"src-queue": null`:                                     `either "src-queue" or "src-exchange"`,
	`"src-exchange": "x"`:                                   `either "src-queue" or "src-exchange"`,
	`"src-queue": null, "src-exchange": ""`:                 `takes no bindings`,
	`"src-queue": "amq.postern.outbox"`:                     `reserved`,
	`"dest-exchange": "x"`:                                  `not both`,
	`"dest-uri": "amqp://", "dest-queue": "from"`:           `back to where they came from`,
	`"dest-uri": "amqp://", "dest-queue": null`:             `back to where they came from`,
	`"dest-queue": "` + strings.Repeat("q", 256) + `"`:      `at most 255 bytes`,
	`"dest-protocol": "amqp10"`:                             `AMQP 1.0`,
	`"src-address": "a"`:                                    `AMQP 1.0`,
	`"src-qeue": "q"`:                                       `there is no key "src-qeue"`,
	`"ack-mode": "sesame"`:                                  `one of on-confirm, on-publish, no-ack`,
	`"src-prefetch-count": 65536`:                           `from 0 to 65535`,
	`"reconnect-delay": "5"`:                                `seconds, without quotes`,
	`"dest-timeout": 0`:                                     `seconds`,
	`"src-delete-after": -1`:                                `"never", "queue-length" or a number`,
	`"src-predeclared": "true"`:                             `true or false`,
	`"dest-queue-args": 1`:                                  `not a table of arguments`,
	`"dest-publish-properties": {"headers": {}}`:            `there is no key "headers"`,
	`"dest-publish-properties": {"delivery_mode": 3}`:       `from 1 to 2`,
	`"dest-publish-properties": {"expiration": "1 minute"}`: `milliseconds`,
}

func changed(keys string) json.RawMessage {
	return []byte(`{"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp://u:sesame@host", "dest-queue": "to", ` + keys + `}`)
}

func TestBadDefinitionsAreRefusedByName(t *testing.T) {
	for keys, part := range badDefinitions {
		err := Check(broker.Parameter{Value: changed(keys)}, func(vhost string) bool { return vhost == "/" })
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q", keys, err, part)
		}
	}
}

func FuzzParse(f *testing.F) {
	for keys := range badDefinitions {
		f.Add([]byte(changed(keys)))
	}
	f.Add([]byte(changed(`"dest-add-forward-headers": true, "dest-publish-properties": {"priority": 0}`)))
	f.Fuzz(func(t *testing.T, value []byte) {
		s, err := parse(broker.Parameter{Value: value})
		if err != nil {
			return
		}
		if _, err := s.rewrite(withProperties(t, message.Properties{})).Properties().Decode(); err != nil || !json.Valid(redactValue(value)) {
			t.Fatal(err, redactValue(value))
		}
	})
}

func TestRedaction(t *testing.T) {
	for uri, want := range map[string]string{
		"amqp://":                               "amqp://",
		"amqp:///%2F":                           "amqp:///%2F",
		"amqps://u:sesame@host/v?heartbeat=5":   "amqps://u:xxxxx@host/v?heartbeat=5",
		"https://u:sesame@host/hook?key=sesame": "https://u:xxxxx@host/hook?xxxxx",
		"https://sesame@host/":                  "https://xxxxx@host/",
		"amqp://u:1/sesame@host":                "xxxxx",
	} {
		if got := redact(uri); got != want {
			t.Errorf("%s: got %s, want %s", uri, got, want)
		}
	}
}

func withProperties(t *testing.T, p message.Properties) message.Message {
	t.Helper()
	raw, err := p.Append(nil)
	if err != nil {
		t.Fatal(err)
	}
	return message.New(message.Parts{Exchange: "x", RoutingKey: "k", Properties: raw})
}

func TestHeadersOfAWebhook(t *testing.T) {
	header := headersOf(withProperties(t, message.Properties{
		ContentType: "text/plain; a=5%\r\nX: y", MessageID: " é%\n", Present: message.HasPriority, Timestamp: 7,
		Headers: message.Table{
			{Name: "Authorization\n", Value: "😀\x7f"}, {Name: "bytes", Value: []byte{255}}, {Name: "nan", Value: math.NaN()},
			{Name: "price", Value: []any{message.Decimal{Scale: 2, Value: 1999}, message.Table{{Name: "n", Value: int8(-1)}}}},
		},
	}))
	want := map[string][]string{
		"User-Agent": {"Postern"}, "Content-Type": {"text/plain; a=5%%0D%0AX: y"}, "Postern-Exchange": {"x"}, "Postern-Routing-Key": {"k"},
		"Postern-Message-Id": {"%20%C3%A9%25%0A"}, "Postern-Priority": {"0"}, "Postern-Timestamp": {"7"},
		"Postern-Headers": {`{"Authorization\n":"\ud83d\ude00\u007f","bytes":"/w==","nan":null,"price":[1999e-2,{"n":-1}]}`},
	}
	if !reflect.DeepEqual(map[string][]string(header), want) {
		t.Errorf("got %q", header)
	}
}

func FuzzEscape(f *testing.F) {
	f.Add(" a%41\r\n+\xff ")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escape(text, "%")
		unsafe := func(r rune) bool { return r < ' ' || r > '~' }
		if back, err := url.PathUnescape(escaped); err != nil || back != text || strings.ContainsFunc(escaped+asciiJSON(text), unsafe) {
			t.Fatalf("%q became %q", text, escaped)
		}
	})
}
