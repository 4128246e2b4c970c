package serving_test

import (
	"strconv"
	"strings"
	"testing"

	"postern"
	"postern/broker/auth"
	"postern/gateway"
)

func TestTheRateLimit(t *testing.T) {
	f := start(t, postern.Config{Gateway: gateway.Options{RateLimit: gateway.RateLimit{PerSecond: 0.01, Burst: 5}}})
	batch := func(messages int) request {
		return request{path: "/-/-/q?batch=lines", content: strings.NewReader(strings.Repeat("x\n", messages))}
	}
	f.send(t, request{password: "wrong"}, 401) // which spends nothing of ann's
	f.send(t, batch(4), 204)
	if seconds, _ := strconv.Atoi(f.send(t, batch(4), 429).Get("Retry-After")); seconds <= 200 || seconds > 300 {
		t.Errorf("Retry-After is %d", seconds)
	}
	f.client.CloseIdleConnections()
	f.send(t, request{}, 204)
	f.send(t, request{}, 429)
	f.send(t, request{path: "/-/-/q?reply=1s"}, 429)
	if f.queued() != 5 {
		t.Errorf("%d messages arrived", f.queued())
	}

	must(0, f.Broker().PutUser(auth.NewUser("bob", "hunter2")))
	must(0, f.Broker().PutPermission(auth.Permission{User: "bob", VHost: "/", Write: ".*"}))
	f.send(t, request{user: "bob"}, 204)
}
