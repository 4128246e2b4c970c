package contract

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

func get(path string) request { return request{method: "GET", path: path, login: "none"} }

func TestProbesAnswerAnybody(t *testing.T) {
	f := start(t)
	for _, path := range []string{"/healthz", "/readyz"} {
		f.send(t, get(path)).want(t, 200, "")
		f.send(t, request{method: "HEAD", path: path, login: "none", host: "gateway.example"}).want(t, 200, "")
	}
}

func TestTheDescriptionIsValidAndServed(t *testing.T) {
	if err := description().Validate(t.Context()); err != nil {
		t.Error(err)
	}
	if served := start(t).send(t, get("/openapi.yaml")).want(t, 200, "").body; !bytes.Equal(served, must(os.ReadFile("../../openapi.yaml"))) {
		t.Error("another document is served")
	}
}

func TestStats(t *testing.T) {
	f := start(t)
	f.publish(t, request{content: "x"})
	f.publish(t, request{method: "PUT", content: "x"})
	f.refuse(t, request{path: "/-/-/missing", content: "x"}, 422, "")
	f.refuse(t, as("nobody:wrong"), 401, "")
	f.refuse(t, request{method: "BREW"}, 405, "")

	var stats struct {
		Port        json.Number
		Memory      int `json:"memory_usage"`
		Requests    map[string]float64
		Connections any
	}
	body := f.send(t, get("/stats")).want(t, 200, "").body
	check(json.Unmarshal(body, &stats))
	var connections any
	check(json.Unmarshal([]byte(`{"/:guest": {"connected": true, "publishes": 2, "queue_size": 0,
		"connections": {"opened": 1, "closed": 0}, "channels": {"opened": 1, "closed": 0}}}`), &connections))
	requests := map[string]float64{
		"method.POST": 3, "method.PUT": 1, "method.OTHER": 1, "processing_time": stats.Requests["processing_time"],
		"response.204": 2, "response.401": 1, "response.405": 1, "response.422": 1,
	}
	if !strings.HasSuffix(f.httpAddress, ":"+stats.Port.String()) || stats.Memory <= 0 || requests["processing_time"] <= 0 ||
		!reflect.DeepEqual(stats.Requests, requests) || !reflect.DeepEqual(stats.Connections, connections) {
		t.Errorf("got %s", body)
	}
}
