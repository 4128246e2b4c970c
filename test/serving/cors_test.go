package serving_test

import (
	"strings"
	"testing"

	"postern"
)

const (
	app         = "https://app.example"
	allowOrigin = "Access-Control-Allow-Origin"
)

func preflight(origin string) request {
	return request{method: "OPTIONS", password: "a preflight has no login", headers: map[string]string{
		"Origin": origin, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,idempotency-key",
	}}
}

func from(origin string) map[string]string {
	return map[string]string{"Origin": origin, "Sec-Fetch-Site": "cross-site"}
}

func TestCORS(t *testing.T) {
	f := start(t, postern.Config{AllowedOrigins: []string{"https://App.example:443/"}})
	f.send(t, preflight(app), 204).has(t, allowOrigin, app, "Access-Control-Allow-Methods", "POST, PUT",
		"Access-Control-Allow-Headers", "authorization,idempotency-key", "Access-Control-Allow-Credentials", "",
		"Vary", "Origin, Access-Control-Request-Headers")
	for _, other := range []string{"https://app.example.evil.example", "http://app.example", "null"} {
		f.send(t, preflight(other), 403).has(t, allowOrigin, "", "Vary", "Origin")
		f.send(t, request{headers: from(other)}, 403).has(t, allowOrigin, "", "Vary", "Origin")
	}
	if f.queued() != 0 {
		t.Error("something was published")
	}
	for status, r := range map[int]request{204: {}, 401: {password: "wrong"}, 422: {path: "/-/-/missing"}} {
		r.headers = from(app)
		got := f.send(t, r, status)
		if got.has(t, allowOrigin, app, "Vary", "Origin"); !strings.Contains(got.Get("Access-Control-Expose-Headers"), "Postern-Error") {
			t.Errorf("%d has %v", status, got.Header)
		}
	}
	f.send(t, request{}, 204).has(t, allowOrigin, "", "Vary", "Origin")
	f.send(t, request{method: "GET", path: "/stats", headers: from(app)}, 403).has(t, allowOrigin, "")
}

func TestNoOriginIsAllowedByDefault(t *testing.T) {
	f := start(t, postern.Config{})
	f.send(t, preflight(app), 405).has(t, allowOrigin, "")
	f.send(t, request{}, 204).has(t, "Vary", "")
}
