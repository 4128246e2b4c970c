package contract

import (
	"strings"
	"sync"
	"testing"

	"postern"
	"postern/broker"
	"postern/gateway"
)

func (r request) keyed(key string) request {
	r.headers = append([]string{"Idempotency-Key: " + key}, r.headers...)
	return r
}

func TestARetryWithItsKeyPublishesNothing(t *testing.T) {
	f := start(t)
	multipart := parts(`name="headers[b]"`, "2", `name="body"`, "x", `name="headers[a]"`, "1")
	otherBoundary := request{contentType: "multipart/form-data; boundary=Y", content: strings.ReplaceAll(multipart.content, "--X", "--Y")}
	for _, r := range []request{
		multipart.keyed(`a"b`),
		otherBoundary.keyed(`"a\"b"`),
		request{query: "headers[a]=1&headers[b]=2", content: "x", headers: []string{"traceparent: new"}}.keyed(`a"b`),
	} {
		if id := f.send(t, r).want(t, 204, "").header.Get("Postern-Message-Id"); id != `a"b` {
			t.Errorf("the answer names %q", id)
		}
	}
	if id := f.wantBodies(t, "q", "x")[0].MessageId; id != `a"b` {
		t.Errorf("the message id is %q", id)
	}
	if id := f.publish(t, form("body=x&message_id=own").keyed("other")).MessageId; id != "own" {
		t.Errorf("the key replaced the message id: %q", id)
	}
}

func TestAKeyIsForOneMessage(t *testing.T) {
	f := start(t)
	f.publish(t, form("body=x&headers[a]=1&headers[b]=2").keyed("k"))
	for _, other := range []request{
		form("body=y&headers[a]=1&headers[b]=2"),
		form("body=x&headers[a]=2&headers[b]=1"),
		form("body=x&headers[a]=1&headers[b]=2&timestamp=5"),
		form("body=x&headers[a]=1&headers[b]=2&batch=lines"),
		{path: "/-/amq.topic/q", query: "headers[a]=1&headers[b]=2", content: "x"},
	} {
		f.refuse(t, other.keyed("k"), 422, "key-reused")
	}
}

func TestAKeyBelongsToItsUserAndVHost(t *testing.T) {
	f := start(t)
	check(f.PutVHost(broker.VHostSpec{Name: "other"}))
	f.addUser("ann", "secret", "other")
	f.addUser("ann", "secret", "/")
	f.publish(t, request{content: "guest's"}.keyed("k"))
	f.publish(t, request{login: "ann:secret", content: "ann's"}.keyed("k"))
	f.refuse(t, request{login: "ann:secret", path: "/other/-/q", content: "ann's"}.keyed("k"), 422, "unroutable")
}

func TestOnlyWhatWasPublishedIsRemembered(t *testing.T) {
	f := start(t)
	single := request{path: "/-/-/late", content: "single"}.keyed("s")
	batch := jsonBatch(`{"body":"a"}{"body":"b","routing_key":"late"}{"body":"c"}`).keyed("b")
	f.refuse(t, single, 422, "unroutable")
	for range 2 {
		f.send(t, batch).want(t, 409, "").wantFailures(t, 2, "1 1 422 refused")
	}
	must(f.QueueDeclare("late", true, false, false, false, nil))
	for range 2 {
		f.send(t, single).want(t, 204, "")
		f.send(t, batch).want(t, 204, "")
	}
	f.wantBodies(t, "late", "single", "b")
	if all := f.wantBodies(t, "q", "a", "c"); all[0].MessageId != "b:0" || all[1].MessageId != "b:2" {
		t.Errorf("the ids are %q and %q", all[0].MessageId, all[1].MessageId)
	}
}

func TestARepeatSucceedsAfterItsExchangeHasGone(t *testing.T) {
	f := start(t)
	check(f.ExchangeDeclare("x", "fanout", true, false, false, false, nil))
	check(f.QueueBind("q", "", "x", false, nil))
	batch := request{path: "/-/x", query: "batch=lines", content: "a\nb"}.keyed("k")
	f.send(t, batch).want(t, 204, "")
	check(f.ExchangeDelete("x", false, false))
	f.send(t, batch).want(t, 204, "")
	f.wantBodies(t, "q", "a", "b")
}

func TestConcurrentDuplicatesPublishOnce(t *testing.T) {
	f := start(t)
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			if a := f.send(t, lines("a\nb").keyed("k")); a.status != 204 {
				t.Errorf("got %s", a.body)
			}
		})
	}
	callers.Wait()
	f.wantBodies(t, "q", "a", "b")
}

func TestAUserPastTheQuotaIsRefusedOnlyNewKeys(t *testing.T) {
	f := startWith(t, postern.Config{Gateway: gateway.Options{Idempotency: gateway.KeyLimits{Quota: 2}}})
	f.addUser("ann", "secret", "/")
	f.publish(t, request{content: "x"}.keyed("first"))
	f.send(t, lines("a\nb").keyed("batch")).want(t, 409, "").wantFailures(t, 1, "1 2 429 not_sent")
	f.wantBodies(t, "q", "a")
	f.refuse(t, request{content: "x"}.keyed("new"), 429, "key-quota")
	f.send(t, request{content: "x"}.keyed("first")).want(t, 204, "")
	f.publish(t, request{content: "x"})
	f.publish(t, as("ann:secret").keyed("new"))
}

func TestMalformedKeys(t *testing.T) {
	f := start(t)
	r := request{content: "x"}
	for _, key := range []string{`"`, `""`, `"a`, `"a"b`, `"a\b"`, `"a\`, strings.Repeat("k", 256)} {
		f.refuse(t, r.keyed(key), 400, "Idempotency-Key")
	}
	f.refuse(t, r.keyed("a").keyed("b"), 400, "more than once")
	f.refuse(t, lines("x").keyed(strings.Repeat("k", 255)), 400, "Idempotency-Key")
	f.publish(t, r.keyed(strings.Repeat("k", 255)))
}
