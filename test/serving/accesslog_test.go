package serving_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern"
)

func TestTheAccessLog(t *testing.T) {
	core, log := observer.New(zap.InfoLevel)
	f := start(t, postern.Config{AccessLog: zap.New(core)})
	type fields = map[string]any
	for _, c := range []struct {
		request
		status int
		want   fields
	}{
		{request{path: "/%2F/-/q?message_id=a%0Ab%1B&headers.token=secret"}, 204, fields{"path": "/%2F/-/q", "user": "ann", "message_id": "a%0Ab%1B"}},
		{request{path: "/-/-/a%0D%0Aforged"}, 422, fields{"path": "/-/-/a%0D%0Aforged", "user": "ann"}},
		{request{user: "hunter2", password: "ann"}, 401, fields{"path": "/-/-/q"}},
		{request{method: "GET", path: "/healthz"}, 200, fields{"path": "/healthz", "method": "GET"}},
		{request{path: "/" + strings.Repeat("x", 5000)}, 400, fields{"path": "/" + strings.Repeat("x", 1023)}},
	} {
		f.send(t, c.request, c.status)
		lines := log.TakeAll()
		if len(lines) != 1 {
			t.Fatalf("%d lines", len(lines))
		}
		got, want := lines[0].ContextMap(), fields{"client": "127.0.0.1", "method": "POST", "protocol": "HTTP/1.1", "length": 1, "status": c.status}
		maps.Copy(want, c.want)
		if want["took"] = got["took"]; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}
