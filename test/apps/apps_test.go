// Package apps_test runs other people's software against a whole Postern, unchanged
// but for one race (see mendClient). It fakes nothing, and measures no speed.
package apps_test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const patience = 30 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dial returns a connection that is closed when the test ends or takes too long.
func dial(t *testing.T, url string) *amqp.Connection {
	t.Helper()
	connection, err := amqp.Dial(url)
	check(t, err)
	deadline := time.AfterFunc(patience, func() { connection.Close() })
	t.Cleanup(func() {
		deadline.Stop()
		connection.Close()
	})
	return connection
}

func openChannel(t *testing.T, connection *amqp.Connection) *amqp.Channel {
	t.Helper()
	channel, err := connection.Channel()
	check(t, err)
	return channel
}

// fill declares a queue and publishes to it.
func fill(t *testing.T, channel *amqp.Channel, queue string, arguments amqp.Table, bodies ...string) {
	t.Helper()
	_, err := channel.QueueDeclare(queue, true, false, false, false, arguments)
	check(t, err)
	for _, body := range bodies {
		check(t, channel.Publish("", queue, false, false, amqp.Publishing{Body: []byte(body)}))
	}
}
