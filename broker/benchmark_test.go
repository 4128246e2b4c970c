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
			must := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			opened, err := broker.Open(broker.Config{DataDir: b.TempDir()})
			must(err)
			defer opened.Close()
			connection, err := opened.Connect(broker.Client{User: "guest", VHost: "/"})
			must(err)
			ch, err := connection.OpenChannel(1)
			must(err)
			_, err = ch.DeclareQueue(broker.QueueSpec{Name: "q", Arguments: bench.arguments})
			must(err)
			_, err = ch.Consume(broker.ConsumerSpec{Queue: "q"})
			must(err)

			m := newMessage("", "q", strings.Repeat("x", 16), message.Properties{DeliveryMode: message.Transient})
			var events []broker.Event
			for i := 1; b.Loop(); i++ {
				must(ch.Publish(m, false))
				if i%1000 == 0 {
					_, err := ch.Flush()
					must(err)
					events = connection.Receive(events)
					ch.Ack(events[len(events)-1].Tag, true)
				}
			}
		})
	}
}
