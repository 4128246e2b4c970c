package broker_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker"
	"postern/broker/auth"
	"postern/internal/idempotency"
	"postern/message"
)

func once(key string, fingerprint uint32) broker.PublishOptions {
	return broker.PublishOptions{Mandatory: true, Once: idempotency.Claim{Key: idempotency.KeyOf("guest", "/", key), Fingerprint: fingerprint}}
}

var errUnroutable = errors.New("unroutable")

// try returns nil if the client would be told that the message is safe.
func (c *client) try(m message.Message, options broker.PublishOptions) error {
	if err := c.PublishWith(m, options); err != nil {
		return err
	}
	receipt, err := c.Flush()
	switch {
	case err != nil:
		return err
	case len(receipt.Failures) == 0:
		return receipt.Commit.Wait()
	case receipt.Failures[0].Unroutable:
		return errUnroutable
	}
	return receipt.Failures[0].Refusal
}

func TestIdempotencyKeys(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		is := func(err, want error) {
			t.Helper()
			if !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}
		c.exchange("x", "fanout")
		m, fleeting := newMessage("x", "", "m", persistent), newMessage("", "q", "fleeting", message.Properties{})
		is(c.try(m, once("a", 1)), errUnroutable) // A failure is not remembered.
		c.queue("q")
		c.bind("x", "", "q")
		for range 2 {
			f.must(c.try(m, once("a", 1)))
			f.must(c.try(fleeting, once("b", 1)))
		}
		is(c.try(m, once("a", 2)), idempotency.ErrReused)
		if got := c.length("q"); got != 2 {
			t.Fatalf("the queue has %d messages, want 2", got)
		}
		f.must(c.DeleteExchange("x", false))

		f.pass(idempotency.DefaultWindow - time.Second)
		f.config.Idempotency.Quota = 2
		c = f.cutPower()
		f.must(c.try(m, once("a", 1)))
		f.must(c.try(fleeting, once("b", 1))) // The key went with its message.
		is(c.try(fleeting, once("c", 1)), idempotency.ErrQuota)
		f.expect(c.drain("q"), "m", "fleeting")

		f.pass(idempotency.DefaultWindow / 2)
		f.must(c.try(fleeting, once("a", 2)))
		f.expect(c.drain("q"), "fleeting")
	})
}

func TestMessageWithAKeyIsDeliveredOnlyWhenDurable(t *testing.T) {
	withBroker(t, func(f *fixture, consumer *client) {
		consumer.queue("q")
		consumer.consume(broker.ConsumerSpec{Queue: "q"})
		syncing, answers := make(chan struct{}), make(chan error, 2)
		f.disk.Inject(func(op, _ string) error {
			if op == "sync" {
				<-syncing
			}
			return nil
		})
		for range 2 {
			c := f.connect("guest", "/")
			go func() { answers <- c.try(newMessage("", "q", "m", persistent), once("key", 0)) }()
		}
		synctest.Wait()
		early := len(consumer.events()) + len(answers)
		close(syncing)
		f.must(errors.Join(<-answers, <-answers))
		if f.expect(consumer.events(), "m"); early > 0 {
			t.Error("a delivery or an answer came before the sync")
		}
	})
}

func TestPowerCutAndRetryQueueEachMessageOnce(t *testing.T) {
	var want []string
	next := func() (message.Message, broker.PublishOptions) {
		body := fmt.Sprintf("%0300d", len(want))
		return newMessage("", "q", body, persistent), once(body, 0)
	}
	var taken int
	withPowerCuts(t, func(c *client) {
		c.queue("q")
		want, taken = nil, 0
	}, func(f *fixture, _ *rand.Rand) {
		for c := f.connect("guest", "/"); c.try(next()) == nil; {
			want = append(want, fmt.Sprintf("%0300d", len(want)))
		}
	}, func(c *client) {
		c.f.must(c.try(next()))
		want = append(want, fmt.Sprintf("%0300d", len(want)))
		c.f.must(c.try(newMessage("", "q", "repeat", persistent), once(want[0], 0)))
		if got := c.takeAll("q"); !slices.Equal(got, want[taken:]) {
			c.f.t.Fatalf("the queue has %d messages, want %d", len(got), len(want)-taken)
		}
		taken = len(want)
	})
}

func TestDueMessageIsRoutedThenOrParked(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		due := time.Now().Add(time.Hour)
		for _, key := range []string{"later", "never"} {
			f.must(c.try(newMessage("", key, key, message.Properties{}), broker.PublishOptions{Mandatory: true, Due: due}))
		}
		f.must(c.try(newMessage("", "never", "let go", persistent), broker.PublishOptions{Due: due}))
		f.refused(c.try(newMessage("missing", "", "", persistent), broker.PublishOptions{Due: due}), broker.NotFound, "no exchange")
		c = f.cutPower()
		c.queue("later")
		f.pass(time.Until(due))
		f.expect(c.drain("later"))
		f.pass(time.Second)
		f.expect(c.drain("later"), "later")
		f.expect(c.drain(broker.ParkedQueue), "never")
	})
}

func TestOutbox(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.must(f.PutPermission(auth.Permission{User: "guest", VHost: "/", Write: "remote|default", Read: ".*"}))
		f.must(f.PutTopicPermission(auth.TopicPermission{User: "guest", VHost: "/", Exchange: "remote", Write: "^ok"}))
		out := broker.PublishOptions{Outbox: true, Mandatory: true}
		f.must(c.try(newMessage("remote", "ok", "first", message.Properties{Expiration: "1"}), out))
		f.refused(c.try(newMessage("remote", "other", "", persistent), out), broker.AccessRefused, "topic 'other'")
		f.refused(c.try(newMessage("private", "ok", "", persistent), out), broker.AccessRefused, "exchange 'private'")
		f.must(c.try(newMessage("remote", "ok", "delayed", persistent), broker.PublishOptions{Outbox: true, Due: time.Now().Add(time.Minute)}))

		_, err := c.Get(broker.OutboxQueue, true)
		f.refused(err, broker.NotFound, "no queue")
		if failures := c.send(newMessage("", broker.OutboxQueue, "smuggled", persistent)); len(failures) != 1 {
			t.Error("a message was routed to the outbox")
		}

		c = f.cutPower()
		f.pass(time.Hour)
		connection, err := f.Connect(broker.Client{VHost: "/", Internal: true})
		f.must(err)
		channel, err := connection.OpenChannel(1)
		f.must(err)
		shovel := &client{channel, connection, f}
		shovel.consume(broker.ConsumerSpec{Queue: broker.OutboxQueue})
		events := f.expect(shovel.events(), "first", "delayed")
		if m := events[0].Message; m.Exchange() != "remote" || !broker.IsMandatory(m) || broker.IsMandatory(events[1].Message) {
			t.Errorf("the first message is for %q, and mandatory is %v", m.Exchange(), broker.IsMandatory(m))
		}
		f.must(shovel.Park(broker.Parking{Message: events[0].Message, Tag: 1, Reason: "refused", Detail: "why"}))
		if e := f.expect(c.drain(broker.ParkedQueue), "first")[0]; header(e, "x-parked-queue") != broker.OutboxQueue {
			t.Errorf("it was parked from %v", header(e, "x-parked-queue"))
		}
	})
}
