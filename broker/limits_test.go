package broker_test

import (
	"errors"
	"testing"

	"postern/broker"
	"postern/broker/auth"
)

func (f *fixture) atLimit(err error, code broker.Code, part string) {
	f.t.Helper()
	f.refused(err, code, part)
	if !errors.Is(err, broker.ErrLimit) {
		f.t.Fatalf("%v does not wrap ErrLimit", err)
	}
}

func (f *fixture) limitVHost(name string, limit int) {
	f.t.Helper()
	f.must(f.PutVHost(broker.VHostSpec{Name: "/", Limits: map[string]int{name: limit}}))
}

func TestVHostQueueLimit(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.limitVHost("max-queues", 2)
		c.consume(broker.ConsumerSpec{Queue: broker.DirectReplyTo, NoAck: true}) // Its queue does not count.
		c.queue("a")
		c.queue("b")
		c.queue("b")
		f.atLimit(c.tryDeclare("c"), broker.PreconditionFailed, `queue limit in vhost "/" (2) is reached`)

		c = f.cutPower()
		f.atLimit(c.tryDeclare("c"), broker.PreconditionFailed, "(2) is reached")
		_, err := c.DeleteQueue("a", false, false)
		f.must(err)
		c.queue("c")
		f.limitVHost("max-queues", -1)
		c.queue("d")
	})
}

func TestVHostConnectionLimit(t *testing.T) {
	withBroker(t, func(f *fixture, first *client) {
		f.addUser("ann")
		f.limitVHost("max-connections", 0)
		f.atLimit(f.tryConnect("ann", "/"), broker.NotAllowed, "connection limit (0) is reached")
		first.queue("an open connection stays")

		f.limitVHost("max-connections", 1)
		first = f.cutPower()
		f.atLimit(f.tryConnect("ann", "/"), broker.NotAllowed, "connection limit (1) is reached")
		first.connection.Close()
		f.connect("ann", "/")
	})
}

func TestUserLimitsSpanVHostsAndConnections(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.addUser("ann")
		f.must(f.PutVHost(broker.VHostSpec{Name: "other"}))
		f.permit("ann", "other", "", "", "")
		limited := auth.User{Name: "ann", Limits: auth.Limits{"max-connections": 2, "max-channels": 2}}
		for _, restart := range []bool{false, true} {
			one, two := f.connect("ann", "/"), f.connect("ann", "other")
			if !restart {
				f.must(f.PutUser(limited))
			}
			f.atLimit(f.tryConnect("ann", "/"), broker.NotAllowed, "user connection limit (2) is reached")
			_, err := one.connection.OpenChannel(2)
			f.atLimit(err, broker.NotAllowed, "maximum allowed user limit of (2)")
			f.connect("guest", "/")

			two.Close()
			_, err = one.connection.OpenChannel(2)
			f.must(err)
			one.connection.Close()
			f.connect("ann", "/")
			f.cutPower()
		}
	})
}
