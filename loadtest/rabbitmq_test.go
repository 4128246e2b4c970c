//go:build integration

package loadtest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

var rabbitMQ = cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/")

func TestAgainstRabbitMQ(t *testing.T) { testBroker(t, rabbitMQ) }

func TestPHPOverAMQP(t *testing.T) {
	result, err := PHP{Size: 10, Queues: Queues{Type: "quorum"}}.Run(t.Context(), Options{AMQP: rabbitMQ, Duration: time.Minute, Count: 5})
	if err != nil || result.Left != 5 || result.Latency.Percentile(0) <= 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestPHPReportsARefusal(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := PHP{Size: 10}.Run(t.Context(), Options{HTTP: server.URL, Duration: time.Minute, Count: 5})
	if err == nil || !strings.Contains(err.Error(), "404 page not found") {
		t.Errorf("got %v", err)
	}
}
