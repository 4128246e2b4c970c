package contract

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/gateway"
)

func TestEveryPropertyInEveryPlace(t *testing.T) {
	f := start(t)
	fields := []string{
		"app_id", "shop", "content-encoding", "utf-8", "content_type", "a/b", "correlation-id", "c 1", "priority", "7",
		"reply_to", "back", "type", "t", "user_id", "guest", "delivery-mode", "1", "message_id", "m\r\n\x00é",
		"timestamp", "1700000000", "expiration", "60000", "headers", `{"a":"b"}`, "routing-key", "q",
	}
	values, pairs := url.Values{}, []string{"name=body", "x"}
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], fields[i+1])
		pairs = append(pairs, "name="+fields[i], fields[i+1])
	}
	for _, r := range []request{{query: values.Encode(), content: "x"}, form("body=x&" + values.Encode()), parts(pairs...)} {
		r.path = "/-/-"
		if id := f.send(t, r).want(t, 204, "").header.Get("Postern-Message-Id"); id != "m%0D%0A%00%C3%A9" {
			t.Errorf("the answer names %q", id)
		}
		got := f.take(t, "q")
		want := amqp.Delivery{
			Acknowledger: got.Acknowledger, DeliveryTag: got.DeliveryTag, RoutingKey: "q", Body: []byte("x"),
			AppId: "shop", ContentEncoding: "utf-8", ContentType: "a/b", CorrelationId: "c 1", Priority: 7,
			ReplyTo: "back", Type: "t", UserId: "guest", DeliveryMode: 1, MessageId: "m\r\n\x00é",
			Timestamp: time.Unix(1700000000, 0), Expiration: "60000", Headers: amqp.Table{"a": "b"},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestDefaultsStandForWhatIsAbsentOrEmpty(t *testing.T) {
	f := start(t)
	ids := map[string]bool{}
	for _, content := range []string{"body=x", "body=x&delivery_mode=&message_id=&timestamp=&headers=&headers[a]=&routing_key=&mandatory=&delay="} {
		before := time.Now().Truncate(time.Second)
		id := f.send(t, form(content)).want(t, 204, "").header.Get("Postern-Message-Id")
		got := f.take(t, "q")
		if got.DeliveryMode != 2 || got.MessageId != id || ids[id] || got.Headers != nil || got.Timestamp.Before(before) || got.Timestamp.After(time.Now()) {
			t.Errorf("%s gave %+v, named %q", content, got, id)
		}
		ids[id] = true
	}
}

func TestSpellingsOfTime(t *testing.T) {
	f := start(t)
	for _, timestamp := range []string{
		"1700000000", "1700000000.75", "2023-11-14T22:13:20Z", "2023-11-14t22:13:20.5z",
		"2023-11-14T23:13:20%2B01:00", "2023-11-14T23:13:20+01:00", "2023-11-14%2017:13:20-05:00",
		"2023-11-15T03:43:20+0530", "2023-11-14T17:13:20.5-0500",
	} {
		if got := f.publish(t, form("body=x&timestamp="+timestamp)).Timestamp; got.Unix() != 1700000000 {
			t.Errorf("%s gave %v", timestamp, got)
		}
	}
	for field, want := range map[string]string{"expire=060000": "60000", "expiration=30s": "30000", "expiration=1h30m": "5400000", "expire=60.0001s": "60001"} {
		if got := f.publish(t, form("body=x&"+field)).Expiration; got != want {
			t.Errorf("%s gave %q", field, got)
		}
	}
}

func TestHeaders(t *testing.T) {
	f := start(t)
	for fields, want := range map[string]amqp.Table{
		`headers={"s":"é","n":9007199254740993,"m":-1,"f":1.0,"t":true,"z":null,"a":[1,"b"],"o":{"K":{}}}`: {
			"s": "é", "n": int64(9007199254740993), "m": int32(-1), "f": 1.0, "t": true, "z": nil,
			"a": []any{int32(1), "b"}, "o": amqp.Table{"K": amqp.Table{}},
		},
		`headers=[]`: nil,
		`headers%5Bx-Case_kept%5D=1&headers.b.c=2&headers={"d":3}`: {"x-Case_kept": "1", "b.c": "2", "d": int32(3)},
	} {
		if got := f.publish(t, form("body=x&"+fields)).Headers; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %#v", fields, got)
		}
	}
}

func TestAHeadersExchangeSeesCaseAndType(t *testing.T) {
	f := start(t)
	check(f.QueueBind("q", "", "amq.headers", false, amqp.Table{"x-match": "all", "orderId": int64(7)}))
	f.publish(t, request{path: "/-/amq.headers", query: `headers={"orderId":7}`, content: "x"})
	f.refuse(t, request{path: "/-/amq.headers", query: `headers[orderId]=7`, content: "x"}, 422, "amq.headers")
}

func TestTraceContextBecomesHeaders(t *testing.T) {
	f := start(t)
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	r := request{content: "x", headers: []string{"traceparent: " + parent, "tracestate: a=1", "tracestate: b=2", "X-Other: no"}}
	if got := f.publish(t, r).Headers; !reflect.DeepEqual(got, amqp.Table{"traceparent": parent, "tracestate": "a=1,b=2"}) {
		t.Errorf("got %v", got)
	}
	r.query = "headers.traceparent=mine"
	if got := f.publish(t, r).Headers["traceparent"]; got != "mine" {
		t.Errorf("the request header replaced the field: %v", got)
	}
}

func nested(depth int) string {
	return "headers=" + strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestBadValues(t *testing.T) {
	f := start(t)
	long := strings.Repeat("x", 256)
	for field, mention := range map[string]string{
		"priority=256": "0 to 255", "priority=-1": "0 to 255", "priority=high": "0 to 255",
		"delivery_mode=3": "2 for persistent", "mandatory=yes": "true, false, 1 or 0",
		"timestamp=-1": "Unix seconds", "timestamp=2023-11-14": "RFC 3339", "timestamp=2023-11-14T22:13:20": "RFC 3339",
		"timestamp=99999999999999999999": "milliseconds",
		"expiration=-1s":                 "30s", "expiration=1.5": "30s", "expiration=315360000001": "ten years",
		"user_id=other":      "user_id",
		"app_id=" + long:     "app_id is 256 bytes",
		"message_id=" + long: "message_id is 256 bytes",
		"headers=[1]":        "not a JSON object", "headers=null": "not a JSON object", `headers={"a":NaN}`: "at byte 6",
		`headers={"a":"%FF"}`:               "UTF-8",
		`headers={"a":9223372036854775808}`: "64 signed bits", `headers={"a":1e999}`: "64 signed bits",
		`headers={"a":{"b":1,"b":2}}`: "more than once", `headers={"a":1}&headers[a]=2`: "more than once",
		"headers[a][b]=1": "JSON object", "headers[]=1": "headers[name]", "headers[a=1": "headers[name]",
		"headers[CC]=q":          "array",
		"headers." + long + "=1": "longer than 255",
		nested(33):               "32 deep",
	} {
		f.refuse(t, form("body=x&"+field), 400, mention)
	}
	f.refuse(t, request{path: "/-/-", query: "routing_key=" + long, content: "x"}, 400, "routing_key is 256 bytes")
	f.publish(t, form("body=x&app_id="+long[1:]+"&"+nested(32)))
}

func TestPropertiesTakeAtMost64KiB(t *testing.T) {
	f := start(t)
	f.publish(t, form("body=x&headers[a]="+strings.Repeat("v", 65000)))
	f.refuse(t, form("body=x&headers[a]="+strings.Repeat("v", 65536)), 413, "65536 bytes")
	f.refuse(t, form(`body=x&headers={"a":"`+strings.Repeat("v", 65536)+`"}`), 413, "65536 bytes")
}

func TestMandatory(t *testing.T) {
	f := start(t)
	for _, query := range []string{"", "mandatory=True", "mandatory=1"} {
		f.refuse(t, request{path: "/-/-/nowhere", query: query, content: "x"}, 422, "mandatory=false")
	}
	for _, query := range []string{"mandatory=FALSE", "mandatory=0"} {
		f.send(t, request{path: "/-/amq.fanout", query: query, content: "x"}).want(t, 204, "")
	}
}

func TestASettingChangesTheDefaultOfMandatory(t *testing.T) {
	f := startWith(t, postern.Config{Gateway: gateway.Options{AllowUnroutable: true}})
	f.send(t, request{path: "/-/amq.fanout", content: "x"}).want(t, 204, "")
	f.refuse(t, request{path: "/-/amq.fanout", query: "mandatory=true", content: "x"}, 422, "unroutable")
}

func TestDeclare(t *testing.T) {
	f := start(t)
	must(f.QueueDeclare("unlike", true, false, false, false, amqp.Table{"x-max-length": 9}))
	must(f.QueueDeclare("exclusive", false, false, true, false, nil))
	for _, queue := range []string{"new", "new", "unlike", "exclusive"} {
		f.send(t, request{path: "/-/-/" + queue, query: "declare=true", content: queue}).want(t, 204, "")
		if got := f.take(t, queue); string(got.Body) != queue {
			t.Errorf("%s got %q", queue, got.Body)
		}
	}
	if _, err := f.QueueDeclare("new", true, false, false, false, nil); err != nil {
		t.Errorf("the queue is not a plain durable one: %v", err)
	}
	f.refuse(t, request{path: "/-/-/amq.mine", query: "declare=true", content: "x"}, 403, "reserved")
}

func TestAFullQueueGives507(t *testing.T) {
	f := start(t)
	must(f.QueueDeclare("small", true, false, false, false, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}))
	check(f.QueueBind("small", "#", "amq.topic", false, nil))
	r := request{path: "/-/amq.topic", content: "x"}
	f.publish(t, r)
	if outcome := f.send(t, r).want(t, 507, "nacked").problem.Outcome; outcome != "unknown" {
		t.Errorf("outcome %q", outcome)
	}
	f.take(t, "q")
}
