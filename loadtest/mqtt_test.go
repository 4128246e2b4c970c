package loadtest

import (
	"testing"
	"time"

	"postern"
	"postern/internal/servertest"
)

func TestMQTTMessagesAreAccountedFor(t *testing.T) {
	server := servertest.StartWith(t, postern.Config{MQTT: []string{"127.0.0.1:0"}})
	options := Options{MQTT: "mqtt://guest:guest@" + server.MQTTAddresses()[0], Duration: time.Minute, Count: 3000}
	for qos := range 2 {
		result, err := MQTT{Size: 16, QoS: qos, Window: 100}.Run(t.Context(), options)
		if err != nil || result.Done != 3000 || result.Consumed != 3000 {
			t.Errorf("QoS %d: %+v, %v", qos, result.Progress, err)
		}
	}
	for _, queue := range server.Broker().Queues("/") {
		if queue.Durable {
			t.Errorf("the run left the queue %s", queue.Name)
		}
	}
}
