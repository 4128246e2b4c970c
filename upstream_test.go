package postern_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern"
	"postern/internal/servertest"
)

func TestAGatewayBeforeAnUpstreamOpensNothingButHTTP(t *testing.T) {
	behind, dataDir := servertest.Start(t), filepath.Join(t.TempDir(), "data")
	server := servertest.StartWith(t, postern.Config{DataDir: dataDir, Upstream: postern.Upstream{URLs: []string{behind.AMQPURL}}})
	if _, err := os.Stat(dataDir); err == nil || len(server.AMQPAddresses()) > 0 || server.Broker() != nil {
		t.Errorf("the data directory: %v; AMQP: %v", err, server.AMQPAddresses())
	}
}

func TestTheURLsLoginIsNotLentAndGuestNeedsEveryListenerLocal(t *testing.T) {
	behind := servertest.Start(t)
	for address, statuses := range map[string]map[string]int{
		"127.0.0.1:0": {"guest:guest@": 204, "": 401, "ann:wrong@": 401},
		"0.0.0.0:0":   {"guest:guest@": 401},
	} {
		server := servertest.StartWith(t, postern.Config{HTTP: []string{address}, Upstream: postern.Upstream{URLs: []string{behind.AMQPURL}}})
		_, port, _ := net.SplitHostPort(server.HTTPAddresses()[0])
		for login, want := range statuses {
			response, err := http.Post("http://"+login+"127.0.0.1:"+port+"/-/-/q?declare=true", "text/plain", strings.NewReader("x"))
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); response.StatusCode != want {
				t.Errorf("%q at %s got %d", login, address, response.StatusCode)
			}
		}
	}
}

func TestBadUpstreamSettingsNameTheirFlag(t *testing.T) {
	good := []string{"amqp://127.0.0.1:1"}
	for flag, upstream := range map[string]postern.Upstream{
		"--upstream: URL 1":   {URLs: []string{"amqp://ann:hunter2/x@127.0.0.1"}},
		"--upstream-recheck":  {URLs: good, Recheck: 61 * time.Second},
		"--upstream-channels": {URLs: good, Channels: 1 << 16},
		"--upstream-logins":   {URLs: good, Logins: -1},
	} {
		_, err := postern.Start(postern.Config{HTTP: []string{"127.0.0.1:0"}, Upstream: upstream})
		if err == nil || !strings.Contains(err.Error(), flag) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", flag, err)
		}
	}
}
