package apps_test

import (
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/servertest"
)

// These are the subjects that amqp091-go's suite checks only on a product named RabbitMQ.

func expectGet(t *testing.T, channel *amqp.Channel, queue, body string, redelivered bool) amqp.Delivery {
	t.Helper()
	d, _, err := channel.Get(queue, false)
	check(t, err)
	if string(d.Body) != body || d.Redelivered != redelivered {
		t.Fatalf("got %q, redelivered %t; want %q, %t", d.Body, d.Redelivered, body, redelivered)
	}
	return d
}

func expectCode(t *testing.T, err error, code int) {
	t.Helper()
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal == nil || refusal.Code != code {
		t.Fatalf("got %v, want code %d", err, code)
	}
}

func TestGetFindsNoExpiredMessage(t *testing.T) {
	channel := openChannel(t, dial(t, servertest.Start(t).AMQPURL))
	fill(t, channel, "expired", nil)
	fill(t, channel, "long", amqp.Table{"x-message-ttl": 3_600_000}, "fresh")
	fill(t, channel, "short", amqp.Table{"x-message-ttl": 20, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "expired"}, "stale")
	expired, err := channel.Consume("expired", "", true, false, false, false, nil)
	check(t, err)
	if d := <-expired; string(d.Body) != "stale" {
		t.Fatalf("%q expired", d.Body)
	}
	expectGet(t, channel, "short", "", false)
	expectGet(t, channel, "long", "fresh", false)
}

func TestMultipleNackRequeuesInOrder(t *testing.T) {
	channel := openChannel(t, dial(t, servertest.Start(t).AMQPURL))
	fill(t, channel, "q", nil, "1", "2", "3", "4")
	expectGet(t, channel, "q", "1", false)
	second := expectGet(t, channel, "q", "2", false)
	expectGet(t, channel, "q", "3", false)
	check(t, second.Nack(true, true))
	expectGet(t, channel, "q", "1", true)
	expectGet(t, channel, "q", "2", true)
	expectGet(t, channel, "q", "4", false)
}

//nolint:staticcheck // The client deprecates Recover, which applications still call.
func TestRecover(t *testing.T) {
	connection := dial(t, servertest.Start(t).AMQPURL)
	channel := openChannel(t, connection)
	fill(t, channel, "q", nil, "1")
	expectGet(t, channel, "q", "1", false)
	check(t, channel.Recover(true))
	expectGet(t, channel, "q", "1", true)

	closed := connection.NotifyClose(make(chan *amqp.Error, 1))
	expectCode(t, channel.Recover(false), amqp.NotImplemented)
	expectCode(t, <-closed, amqp.NotImplemented)
}
