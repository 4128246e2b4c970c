package contract

import (
	"bytes"
	"testing"

	"postern/broker"
)

func TestTheLivePageIsForLocalClients(t *testing.T) {
	f := start(t)
	if body := f.send(t, get("/")).want(t, 200, "").body; !bytes.Contains(body, []byte("assets/gateway.js")) {
		t.Errorf("got %s", body)
	}
	f.send(t, request{method: "GET", path: "/", headers: []string{"X-Forwarded-For: 192.0.2.1"}}).want(t, 403, "local-only")
}

func TestTheLivePageShadowsNoPublish(t *testing.T) {
	f := start(t)
	check(f.PutVHost(broker.VHostSpec{Name: "assets"}))
	f.addUser("ann", "secret", "assets")
	f.refuse(t, request{path: "/assets/parts/dom.js", login: "ann:secret", content: "x"}, 404, "no exchange 'parts'")
}
