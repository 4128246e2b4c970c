package contract

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/auth"
	"postern/gateway"
)

func lines(content string) request     { return request{query: "batch=lines", content: content} }
func jsonBatch(content string) request { return request{query: "batch=json", content: content} }

// drain empties a queue.
func (f *fixture) drain(queue string) (all []amqp.Delivery) {
	for {
		delivery, found, err := f.Get(queue, true)
		if check(err); !found {
			return all
		}
		all = append(all, delivery)
	}
}

// wantBodies empties a queue, which must hold just these.
func (f *fixture) wantBodies(t *testing.T, queue string, want ...string) []amqp.Delivery {
	t.Helper()
	all := f.drain(queue)
	var got []string
	for _, delivery := range all {
		got = append(got, string(delivery.Body))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", queue, got, want)
	}
	return all
}

// wantFailures takes each as "index line status outcome".
func (a answer) wantFailures(t *testing.T, confirmed int, want ...string) {
	t.Helper()
	var document struct {
		Confirmed int
		Failures  []struct {
			Index, Line, Status int
			Outcome             string
		}
	}
	check(json.Unmarshal(a.body, &document))
	var got []string
	for _, f := range document.Failures {
		got = append(got, fmt.Sprint(f.Index, f.Line, f.Status, " ", f.Outcome))
	}
	if document.Confirmed != confirmed || !slices.Equal(got, want) {
		t.Fatalf("got %d confirmed and %q, want %d and %q", document.Confirmed, got, confirmed, want)
	}
}

func TestEachLineIsAMessageHoweverItIsSent(t *testing.T) {
	f := start(t)
	for name, c := range map[string]struct {
		request
		contentType string
	}{
		"plain":          {lines("a=1\n b\nc"), ""},
		"CRLF":           {lines("a=1\r\n b\r\nc\r\n"), ""},
		"BOM and blanks": {lines("\ufeff\na=1\n\r\n \t\n b\nc\n\n"), ""},
		"as a form":      {request{query: "batch=lines", contentType: formType, content: "a=1\n b\nc"}, ""},
		"typed":          {request{query: "batch=LINES", contentType: "text/csv", content: "a=1\n b\nc"}, "text/csv"},
		"JSON Lines":     {request{query: "batch=lines", contentType: "application/x-ndjson", content: "a=1\n b\nc"}, "application/json"},
		"in a field":     {form("body=a%3D1%0A+b%0Ac&batch=lines"), ""},
		"in a part":      {parts(`name="batch"`, "lines", `name="body"`, "a=1\r\n b\r\nc"), ""},
	} {
		header := f.send(t, c.request).want(t, 204, "").header
		all := f.wantBodies(t, "q", "a=1", " b", "c")
		if header.Get("Postern-Message-Count") != "3" || all[2].ContentType != c.contentType || all[0].MessageId == all[1].MessageId {
			t.Errorf("%s: headers %v, last message %+v", name, header, all[2])
		}
	}
}

func TestAJSONBatchIsAnArrayOrASequence(t *testing.T) {
	f := start(t)
	for _, content := range []string{
		`[{"body":"a\n"},{"body_base64":"/wA="},{"body":""}]`,
		"\ufeff" + `{"body":"a\u000a"}` + "\r\n\r\n" + `{"body_base64":"\/wA"}` + "\r\n" + `{"body":""}` + "\r\n",
		"{\n \"body\": \"a\\n\"\n}{\"body\":null,\"body_base64\":\"/wA=\"}{\"body_base64\":\"\"}",
	} {
		for _, contentType := range []string{"application/json", formType} {
			f.send(t, request{query: "batch=json", contentType: contentType, content: content}).want(t, 204, "")
			if got := f.wantBodies(t, "q", "a\n", "\xff\x00", "")[0].ContentType; got != "" {
				t.Errorf("a message has the batch's type, %s", got)
			}
		}
	}
	if count := f.send(t, jsonBatch("[]")).want(t, 204, "").header.Get("Postern-Message-Count"); count != "0" {
		t.Errorf("an empty array had %s messages", count)
	}
}

func TestAnObjectOverridesTheRequest(t *testing.T) {
	f := start(t)
	f.send(t, request{
		path: "/-/amq.topic/shared", query: "batch=json&app_id=shop&priority=1&headers[a]=1&headers[b]=2", headers: []string{"traceparent: t"},
		content: `{"body":{"id": 7},"exchange":"","routing_key":"q","priority":5.0,"timestamp":9,"headers":{"b":[true],"traceparent":"own"}}
			{"body":"plain","app_id":null}
			{"body":"new","exchange":"-","routing-key":"made","declare":true}
			{"body":"dropped","exchange":"amq.direct","mandatory":false}`,
	}).want(t, 204, "")
	f.wantBodies(t, "made", "new")
	all := f.wantBodies(t, "q", `{"id": 7}`, "plain")
	for i, want := range [][]any{
		{"", "q", "shop", uint8(5), "application/json", amqp.Table{"a": "1", "b": []any{true}, "traceparent": "own"}},
		{"amq.topic", "shared", "shop", uint8(1), "", amqp.Table{"a": "1", "b": "2", "traceparent": "t"}},
	} {
		if d := all[i]; !reflect.DeepEqual([]any{d.Exchange, d.RoutingKey, d.AppId, d.Priority, d.ContentType, d.Headers}, want) {
			t.Errorf("message %d is %+v", i, d)
		}
	}
	if all[0].Timestamp.Unix() != 9 || all[1].Timestamp.Unix() == 9 {
		t.Errorf("timestamps %v and %v", all[0].Timestamp, all[1].Timestamp)
	}
}

func TestAWholeNumberMayHaveAPointUnderEverySpelling(t *testing.T) {
	f := start(t)
	f.send(t, jsonBatch(`{"body":"a","delivery_mode":1.0,"expiration":60000.0}{"body":"b","delivery-mode":1.0,"expire":60000.0}`)).want(t, 204, "")
	for _, d := range f.wantBodies(t, "q", "a", "b") {
		if d.DeliveryMode != 1 || d.Expiration != "60000" {
			t.Errorf("%s has the mode %d and the expiration %q", d.Body, d.DeliveryMode, d.Expiration)
		}
	}
}

func TestABadBatchPublishesNothingAndNamesItsLine(t *testing.T) {
	f := start(t)
	for entry, mention := range map[string]string{
		`{"body":"x",}`:                                   "not valid JSON",
		`{"body":"x"`:                                     "not valid JSON",
		"{\"body\":\"\xff\"}":                             "body_base64",
		`"x"`:                                             "batch=lines",
		`{"id":1}`:                                        `unknown name "id"`,
		`{"type":"x"}`:                                    "no body",
		`{"body":"x","body_base64":"eA=="}`:               "more than once",
		`{"body":"x","type":"a","type":"b"}`:              "more than once",
		`{"body_base64":"?"}`:                             "base64",
		`{"body":"x","priority":256}`:                     "priority",
		`{"body":"x","type":["a"]}`:                       "object or array",
		`{"body":"x","exchange":true}`:                    "send a string",
		`{"body":"x","headers":{"CC":"q"}}`:               "array",
		`{"body":"x","reply":"1s"}`:                       "as a whole",
		`{"body":"x","exchange":"amq.topic","declare":1}`: "default exchange",
	} {
		f.refuse(t, jsonBatch("{\"body\":\"good\"}\r\n\r\n"+entry), 400, mention).want(t, 400, "line 3 (index 1)")
	}
	f.refuse(t, request{query: "batch=lines", contentType: formType, content: "ab"}, 400, "--data-binary")
	f.refuse(t, request{query: "batch=csv", content: "a\n"}, 400, "lines or json")
	f.refuse(t, request{query: "batch=lines", content: "a\n", headers: []string{"Content-Encoding: gzip"}}, 400, "Content-Encoding")
	f.refuse(t, lines("\xff\xfea\x00\n\x00"), 400, "UTF-16")
	f.refuse(t, lines("a\rb\r"), 400, "carriage return")
	f.refuse(t, request{query: "batch=lines", contentType: formType, content: "a\rb\r"}, 400, "carriage return")
	f.refuse(t, request{query: "batch=json", contentType: formType, content: "// all\n" + `[{"body_base64":"eA=="}]`}, 400, "opens with [ or {")
	f.refuse(t, lines("\r\n\n"), 400, "blank")
	f.refuse(t, lines(""), 400, "no content")
}

func TestBatchLimits(t *testing.T) {
	f := startWith(t, postern.Config{Gateway: gateway.Options{MaxBody: 10, MaxBatch: 40, MaxBatchMessages: 3}})
	f.refuse(t, lines("a\n\n0123456789+\n"), 413, "line 3")
	f.refuse(t, lines("a\nb\nc\nd"), 413, "more than 3 messages")
	f.refuse(t, lines("a"+strings.Repeat("\n", 40)), 413, "40 bytes")
	f.refuse(t, form("batch=lines&body=a"+strings.Repeat("\n", 40)), 413, "40 bytes")
	f.send(t, lines(strings.Repeat("0123456789\r\n", 3))).want(t, 204, "")
}

func TestTheLargestBatchArrivesWhole(t *testing.T) {
	f := start(t)
	content := strings.Repeat("x\n", gateway.DefaultMaxBatchMessages)
	f.refuse(t, lines(content+"x"), 413, "line 10001")
	f.send(t, lines(content)).want(t, 204, "")
	if count := must(f.QueuePurge("q", false)); count != gateway.DefaultMaxBatchMessages {
		t.Errorf("%d messages arrived", count)
	}
}

func TestExchangesAreCheckedBeforeAnyMessageIsSent(t *testing.T) {
	f := start(t)
	check(f.ExchangeDeclare("x", "fanout", true, false, false, false, nil))
	batch := jsonBatch(`{"body":"a"}` + "\n" + `{"body":"b","exchange":"x","mandatory":false}`)
	f.publish(t, batch)
	check(f.ExchangeDelete("x", false, false))
	f.refuse(t, batch, 404, "because of line 2").wantFailures(t, 0, "0 1 404 refused", "1 2 404 refused")

	// Only the bundled broker can be asked about a permission.
	check(f.PutUser(auth.NewUser("ann", "secret")))
	check(f.PutPermission(auth.Permission{User: "ann", VHost: "/", Write: "^amq.default$"}))
	forbidden := request{login: "ann:secret", query: "batch=json", content: `{"body":"a"}{"body":"b","exchange":"amq.topic"}`}
	if current.upstream {
		f.send(t, forbidden).want(t, 409, "").wantFailures(t, 1, "1 1 403 refused")
	} else {
		f.refuse(t, forbidden, 403, "amq.topic")
	}
}

func TestEachMessageHasItsOwnOutcome(t *testing.T) {
	f := start(t)
	must(f.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"}))
	a := f.send(t, jsonBatch(`{"body":"a"}

		{"body":"b","routing_key":"nowhere"}
		{"body":"c","routing_key":"full"}
		{"body":"d"}`))
	a.want(t, 409, "2 confirmed, 1 refused, 0 not sent, 1 unknown").wantFailures(t, 2, "1 3 422 refused", "2 4 507 unknown")
	f.wantBodies(t, "q", "a", "d")

	f.refuse(t, request{path: "/-/-/nowhere", query: "batch=lines", content: "a\nb"}, 422, "unroutable").
		wantFailures(t, 0, "0 1 422 refused", "1 2 422 refused")
	f.send(t, request{path: "/-/-/full", query: "batch=lines", content: "a"}).want(t, 409, "partial").wantFailures(t, 0, "0 1 507 unknown")
}
