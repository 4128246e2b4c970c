package definitions_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/definitions"
	"postern/message"
)

func read(t *testing.T, text string) *broker.Definitions {
	t.Helper()
	d, err := definitions.Read("f.json", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	export, err := os.ReadFile("../testdata/rabbitmq-4.2-vhost.json")
	if err != nil {
		t.Fatal(err)
	}
	want := read(t, string(export))
	equal(t, want.VHosts, []broker.VHostSpec{{
		Name: "shop", Description: "Bestellungen für den Laden", Tags: []string{"production", "eu"},
		DefaultQueueType: "quorum", Limits: map[string]int{"max-connections": 100, "max-queues": 4},
	}})
	var indented bytes.Buffer
	_ = json.Indent(&indented, export, "", "\t")
	windows := strings.ReplaceAll(indented.String(), "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{windows, "\uFEFF" + windows, powerShell} {
		equal(t, read(t, text), want)
	}
}

func TestArguments(t *testing.T) {
	d := read(t, `{"queues": [{"name": "q", "arguments":
		{"a": 9007199254740993, "b": 6e4, "c": -2.0, "d": 0.5, "e": "1", "f": null, "g": [1, {"h": true}]}}]}`)
	equal(t, d.Queues[0].Spec, broker.QueueSpec{Name: "q", Durable: true, Arguments: message.Table{
		{Name: "a", Value: int64(9007199254740993)}, {Name: "b", Value: int64(60000)}, {Name: "c", Value: int64(-2)},
		{Name: "d", Value: 0.5}, {Name: "e", Value: "1"}, {Name: "f"},
		{Name: "g", Value: []any{int64(1), message.Table{{Name: "h", Value: true}}}},
	}})
}

func TestIntegersHoweverSpelt(t *testing.T) {
	d := read(t, `{"users": [{"name": "\"1.0\\", "limits": {"max-channels": 1e1}}],
		"policies": [{"name": "2.0", "pattern": "", "priority": -3.0, "definition": {}}]}`)
	equal(t, d.Users, []auth.User{{Name: `"1.0\`, Limits: auth.Limits{"max-channels": 10}}})
	equal(t, d.Policies, []broker.Policy{{VHost: "/", Name: "2.0", Priority: -3, Definition: map[string]any{}}})
}

func TestOlderForms(t *testing.T) {
	d := read(t, `{"rabbit_version": "3.5.7", "users": [{"name": "u", "password_hash": ""}],
		"vhosts": [{"name": "v", "tags": "a,b", "default_queue_type": "quorum", "limits": [["max-queues", 4]], "tracing": false}]}`)
	equal(t, d.Users[0].HashingAlgorithm, auth.MD5)
	equal(t, d.VHosts, []broker.VHostSpec{{Name: "v", Tags: []string{"a", "b"}, DefaultQueueType: "quorum", Limits: map[string]int{"max-queues": 4}}})
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"": "f.json:1:1: unexpected end",
		"{\r\n \"queues\": [\r\n  {\"é\": 1,}]}": "f.json:3:11: invalid character '}'",
		"{\n\"caf\xe9\": 1}":                     "f.json:2:5: this is not UTF-8",
		`[]`:                                     "must be an object",
		`{"error": "not_authorized"}`:            `no list such as "queues"`,
		`{"queus": []}`:                          `did you mean "queues"?`,
		`{"queues": [], "queues": []}`:           `"queues" is there twice`,
		`{"queues": {}}`:                         `"queues" must be a list`,
		`{"queues": [{"name": "a"}, {}]}`:        `queues[1]: "name" is missing`,

		`{"queues": [{"name": "q", "durable": "true"}]}`:                             `queues[0] ("q"): "durable" must be true or false`,
		`{"queues": [{"name": "q", "auto-delete": true}]}`:                           `did you mean "auto_delete"?`,
		`{"queues": [{"name": "q", "arguments": "none"}]}`:                           `"arguments" must be an object`,
		`{"queues": [{"name": "q", "arguments": {"a": 9223372036854775808}}]}`:       "does not fit",
		`{"vhosts": [], "queues": [{"name": "q"}]}`:                                  `"vhost" is missing`,
		`{"vhosts": [{"name": "v", "limits": {"max-queues": "4"}}]}`:                 "limits must be integers",
		`{"users": [{"name": "u", "limits": {"max-channels": null}}]}`:               "limits must be integers",
		`{"users": [{"name": "u", "password": 1234}]}`:                               `users[0] ("u"): "password" must be a string`,
		`{"policies": [{"name": "p", "definition": {}}]}`:                            `"pattern" is missing`,
		`{"policies": [{"name": "p", "pattern": "", "definition": {"ttl": 1e999}}]}`: `"ttl" must be made of numbers`,
		`{"vhosts": [{"name": "v", "metadata": {"description": 1}}]}`:                `"description" must be a string`,
		`{"users": [{"name": "u", "tags": [1]}]}`:                                    "tags must be a list of strings",

		`{"bindings": [{"source": "x", "destination": "q", "destination_type": "q"}]}`:                             `must be "queue" or "exchange"`,
		`{"parameters": [{"component": "federation-upstream", "name": "s", "value": {"uri": "amqp://u:1234@a"}}]}`: `parameters[0] ("s"): there is no component "federation-upstream"`,
		`{"parameters": [{"component": "federation-upstream", "name": "u", "value": {}}]}`:                         `"federation-upstream" in Postern`,
	} {
		_, err := definitions.Read("f.json", strings.NewReader(text))
		if err == nil || !strings.HasPrefix(err.Error(), "f.json:") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "1234") {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
