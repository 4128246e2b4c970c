package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

// numbered returns enough bodies to overflow the fixture's memory budget.
func numbered(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprintf("%04d%s", i, strings.Repeat(".", 300)))
	}
	return bodies
}

func TestRoundRobinAndPrefetch(t *testing.T) {
	withBroker(t, func(f *fixture, a *client) {
		b := f.connect("guest", "/")
		a.queue("q")
		for _, c := range []*client{a, b} {
			f.must(c.SetPrefetch(2, false))
			c.consume(broker.ConsumerSpec{Queue: "q"})
		}
		a.put("q", "1", "2", "3", "4", "5", "6", "7")
		f.expect(a.events(), "1", "3")
		f.expect(b.events(), "2", "4")
		b.ack(2, true)
		f.expect(b.events(), "5", "6")
		f.must(a.SetPrefetch(3, false)) // It applies to the running consumer.
		f.expect(a.events(), "7")
	})
}

func TestSharedPrefetch(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.must(c.SetPrefetch(2, true))
		for _, name := range []string{"a", "b"} {
			c.queue(name)
			c.consume(broker.ConsumerSpec{Queue: name})
			c.put(name, name+"1")
		}
		c.put("b", "b2")
		f.expect(c.events(), "a1", "b1")
		c.ack(1, false)
		f.expect(c.events(), "b2")
	})
}

func TestRequeuedMessagesKeepTheirPlace(t *testing.T) {
	for name, giveBack := range map[string]func(c *client) error{
		"nack":       func(c *client) error { return c.Reject(0, true, true) },
		"recover":    func(c *client) error { return c.Recover() },
		"disconnect": func(c *client) error { c.connection.Close(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				bodies := numbered(600)
				c.queue("q")
				c.put("q", bodies...)
				f.must(c.SetPrefetch(300, false))
				c.consume(broker.ConsumerSpec{Queue: "q", Tag: "tag"})
				f.expect(c.events(), bodies[:300]...)
				f.must(c.Cancel("tag"))
				c.ack(7, false)
				f.must(giveBack(c))

				events := f.expect(f.connect("guest", "/").drain("q"), slices.Delete(bodies, 6, 7)...)
				if first := slices.IndexFunc(events, func(e broker.Event) bool { return !e.Redelivered }); first != 299 {
					t.Errorf("%d messages are marked redelivered, want 299", first)
				}
			})
		})
	}
}

func TestBadAckStopsTheBatch(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		f.must(c.Publish(newMessage("", "q", "before", persistent), false))
		c.Ack(9, false)
		f.must(c.Publish(newMessage("", "q", "after", persistent), false))
		receipt, err := c.Flush()
		f.refused(err, broker.PreconditionFailed, "unknown delivery tag 9")
		if receipt.Published != 1 {
			t.Errorf("the receipt counts %d messages, want 1", receipt.Published)
		}
		f.expect(c.drain("q"), "before")
	})
}

func TestClientThatDoesNotReadHoldsLittle(t *testing.T) {
	withBroker(t, func(f *fixture, stuck *client) {
		stuck.queue("q")
		stuck.consume(broker.ConsumerSpec{Queue: "q", NoAck: true})
		stuck.put("q", slices.Repeat([]string{strings.Repeat("x", 64<<10)}, 20)...)
		f.pass(time.Second)
		if left := stuck.length("q"); left < 15 {
			t.Errorf("only %d of 20 large messages are still in the queue", left)
		}
		if got := len(stuck.events()); got != 20 {
			t.Errorf("once it read, the client got %d of 20", got)
		}
	})
}

func TestConsumerPriorityAndSingleActive(t *testing.T) {
	withBroker(t, func(f *fixture, low *client) {
		high := f.connect("guest", "/")
		low.queue("q")
		low.queue("single", "x-single-active-consumer", true)
		f.must(high.SetPrefetch(2, false))
		low.consume(broker.ConsumerSpec{Queue: "q"})
		high.consume(broker.ConsumerSpec{Queue: "q", Arguments: table("x-priority", 5)})
		low.put("q", "1", "2", "3")
		f.expect(high.events(), "1", "2")
		f.expect(low.events(), "3")

		standby := f.connect("guest", "/")
		low.consume(broker.ConsumerSpec{Queue: "single"})
		standby.consume(broker.ConsumerSpec{Queue: "single"})
		low.put("single", "a", "b")
		f.expect(standby.events())
		low.Close()
		f.expect(standby.events(), "a", "b")
	})
}

func TestConsumerTimeoutClosesTheChannel(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.put("q", "quick", "slow")
		f.must(c.SetPrefetch(1, false))
		c.consume(broker.ConsumerSpec{Queue: "q"})
		f.pass(broker.DefaultConsumerTimeout - time.Second)
		c.ack(1, false)
		f.pass(broker.DefaultConsumerTimeout - time.Second)
		f.expect(c.events(), "quick", "slow")
		f.pass(2 * time.Second)
		if events := c.events(); len(events) != 1 || events[0].Kind != broker.ChannelClosed {
			t.Fatalf("got %+v, want the channel closed", events)
		}
		f.refused(c.Err(), broker.PreconditionFailed, "timed out")
		f.expect(f.connect("guest", "/").drain("q"), "slow")
	})
}

func TestDirectReplyTo(t *testing.T) {
	withBroker(t, func(f *fixture, caller *client) {
		server := f.connect("guest", "/")
		server.queue("rpc")
		request := newMessage("", "rpc", "ping", message.Properties{ReplyTo: broker.DirectReplyTo})
		f.refused(caller.Publish(request, true), broker.PreconditionFailed, "does not exist")
		caller.consume(broker.ConsumerSpec{Queue: broker.DirectReplyTo, NoAck: true})
		caller.send(request)

		properties, _ := f.expect(server.drain("rpc"), "ping")[0].Message.Properties().Decode()
		_, err := server.Consume(broker.ConsumerSpec{Queue: properties.ReplyTo, NoAck: true})
		f.refused(err, broker.NotFound, "no queue")
		server.put(properties.ReplyTo, "pong")
		f.expect(caller.events(), "pong")

		caller.Close()
		_, err = server.DeclareQueue(broker.QueueSpec{Name: properties.ReplyTo, Passive: true})
		f.refused(err, broker.NotFound, "no queue")
	})
}

func TestTransaction(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		other := f.connect("guest", "/")
		c.queue("in")
		c.queue("out")
		c.put("in", "job")
		c.consume(broker.ConsumerSpec{Queue: "in"})
		f.must(c.EnableTransactions())
		c.ack(1, false)
		c.put("out", "dropped")
		f.must(c.Rollback())
		c.ack(1, false)
		c.put("out", "result")
		f.expect(other.drain("out"))
		_, err := c.Commit()
		f.must(err)

		c = f.cutPower()
		f.expect(c.drain("in"))
		f.expect(c.drain("out"), "result")
	})
}

func TestEndlessTransactionIsRefused(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.must(c.EnableTransactions())
		large := newMessage("", "q", strings.Repeat("x", 1<<20), persistent)
		for range 129 {
			f.must(c.Publish(large, false))
		}
		_, err := c.Flush()
		f.refused(err, broker.PreconditionFailed, "commit sooner")
	})
}

func TestDiskAlarm(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.put("q", "still delivered")
		f.disk.SetCapacity(200 << 10)
		f.pass(2 * time.Second)
		relief := f.Congested()
		if reason, blocked := f.Blocked(); !blocked || reason != "low on disk" || relief == nil {
			t.Fatalf("blocked is %v, for %q", blocked, reason)
		}
		f.expect(c.drain("q"), "still delivered")
		f.disk.SetCapacity(1 << 30)
		<-relief
	})
}

func TestOnlyAClassicQueueHasAnExclusiveConsumer(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("classic")
		c.consume(broker.ConsumerSpec{Queue: "classic", Exclusive: true})
		_, err := c.Consume(broker.ConsumerSpec{Queue: "classic"})
		f.refused(err, broker.AccessRefused, "in exclusive use")

		c.queue("quorum", "x-queue-type", "quorum")
		for _, exclusive := range []bool{true, false, true} {
			c.consume(broker.ConsumerSpec{Queue: "quorum", Exclusive: exclusive})
		}
	})
}
