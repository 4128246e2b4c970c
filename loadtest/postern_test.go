package loadtest

import (
	"testing"
	"time"

	"postern/internal/servertest"
)

func TestAgainstPostern(t *testing.T) { testBroker(t, servertest.Start(t).AMQPURL) }

func TestPostedMessagesAreAccountedFor(t *testing.T) {
	server := servertest.Start(t)
	options := Options{HTTP: server.HTTPURL, AMQP: server.AMQPURL, Duration: time.Minute, Count: 200}
	for consumers, consumed := range []int64{0, 200} {
		workload := HTTP{Size: 256, Persistent: true, Queues: Queues{Type: "quorum", Consumers: consumers}, Connections: 8}
		result, err := workload.Run(t.Context(), options)
		if err != nil || result.Done != 200 || result.Consumed != consumed || result.Left != 200-consumed {
			t.Errorf("with %d consumers: %+v, %v", consumers, result, err)
		}
	}
}
