package broker_test

import (
	"strings"
	"testing"

	"postern/broker"
	"postern/message"
)

// BenchmarkPassThrough is what the broker adds to a message, without sockets:
// publish in batches, deliver and acknowledge.
func BenchmarkPassThrough(b *testing.B) {
	for _, bench := range []struct {
		name      string
		arguments message.Table
	}{
		{"plain", nil},
		{"ttl", table("x-message-ttl", 60_000)},
		{"priority", table("x-max-priority", 10)},
		{"length-limit", table("x-max-length", 1_000_000)},
		{"dead-lettering", table("x-dead-letter-exchange", "amq.fanout")},
	} {
		b.Run(bench.name, func(b *testing.B) {
			_, pass := passage(b, bench.arguments)
			pass(newMessage("", "q", strings.Repeat("x", 16), message.Properties{DeliveryMode: message.Transient}), 1000)
		})
	}
}

// BenchmarkDeadLetter is BenchmarkPassThrough with a death on the way.
func BenchmarkDeadLetter(b *testing.B) {
	for name, headers := range map[string]message.Table{"bare": nil, "headers": table("tenant", "acme", "attempt", 1, "trace", "00-4bf92f3577b34da6-01")} {
		b.Run(name, func(b *testing.B) {
			ch, pass := passage(b, nil)
			_, err := ch.DeclareQueue(broker.QueueSpec{Name: "full", Arguments: table(
				"x-max-length", 0, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "q")})
			if err != nil {
				b.Fatal(err)
			}
			pass(newMessage("", "full", strings.Repeat("x", 256), message.Properties{MessageID: "order-1", Headers: headers}), 250)
		})
	}
}

// passage has a consumer on the queue q. It returns the benchmark's loop.
func passage(b *testing.B, arguments message.Table) (*broker.Channel, func(m message.Message, batch int)) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	opened, err := broker.Open(broker.Config{DataDir: b.TempDir()})
	must(err)
	b.Cleanup(func() { must(opened.Close()) })
	connection, err := opened.Connect(broker.Client{User: "guest", VHost: "/"})
	must(err)
	ch, err := connection.OpenChannel(1)
	must(err)
	_, err = ch.DeclareQueue(broker.QueueSpec{Name: "q", Arguments: arguments})
	must(err)
	_, err = ch.Consume(broker.ConsumerSpec{Queue: "q"})
	must(err)

	return ch, func(m message.Message, batch int) {
		var events []broker.Event
		for i := 1; b.Loop(); i++ {
			must(ch.Publish(m, false))
			if i%batch == 0 {
				_, err := ch.Flush()
				must(err)
				events = connection.Receive(events)
				ch.Ack(events[len(events)-1].Tag, true)
			}
		}
	}
}
