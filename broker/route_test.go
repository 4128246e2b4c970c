package broker_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

func TestEachQueueGetsOneCopy(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		const ring = 50
		for i := range ring {
			c.exchange(fmt.Sprint("x", i), "fanout")
			c.queue(fmt.Sprint("q", i))
		}
		for i := range ring {
			from := fmt.Sprint("x", i)
			f.must(c.Bind(broker.BindingSpec{Source: from, Destination: fmt.Sprint("x", (i+1)%ring), ToExchange: true}))
			c.bind(from, "", fmt.Sprint("q", i))
			c.bind(from, "", fmt.Sprint("q", (i+7)%ring))
		}
		c.send(newMessage("x0", "", "once", persistent))
		for i := range ring {
			f.expect(c.drain(fmt.Sprint("q", i)), "once")
		}
	})
}

func TestRoutingSeesEachChange(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("bound")
		c.queue("fallback")
		c.exchange("x", "direct", "alternate-exchange", "amq.fanout")
		m := newMessage("x", "key", "m", persistent)
		if failures := c.send(m); len(failures) != 1 || !failures[0].Unroutable {
			t.Errorf("got %+v, want it unroutable", failures)
		}
		c.bind("amq.fanout", "", "fallback")
		c.send(m)
		c.bind("x", "key", "bound")
		c.send(m, m)
		f.expect(c.drain("fallback"), "m")
		f.expect(c.drain("bound"), "m", "m")
		f.must(c.DeleteExchange("x", false))
		f.refused(c.Publish(m, true), broker.NotFound, "no exchange 'x' in vhost '/'")
	})
}

func TestQueueDeletedBeforeTheFlushIsNoSuccess(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		f.must(c.Publish(newMessage("", "q", "m", persistent), true))
		_, err := f.connect("guest", "/").DeleteQueue("q", false, true)
		f.must(err)
		if failures := c.send(); len(failures) != 1 || !failures[0].Unroutable {
			t.Errorf("got %+v, want it unroutable", failures)
		}
	})
}

func TestCarbonCopies(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		for _, name := range []string{"to", "cc", "bcc"} {
			c.queue(name)
		}
		c.put("to", "plain")
		c.send(newMessage("", "to", "copied", message.Properties{Headers: table("CC", []any{"cc", "to"}, "BCC", []any{"bcc"})}))
		c.put("to", "plain")
		f.expect(c.drain("to"), "plain", "copied", "plain")
		f.expect(c.drain("cc"), "copied")
		if e := f.expect(c.drain("bcc"), "copied")[0]; header(e, "BCC") != nil || header(e, "CC") == nil {
			t.Errorf("BCC is %v and CC is %v", header(e, "BCC"), header(e, "CC"))
		}
	})
}

func delayed(exchange, body string, delay time.Duration) message.Message {
	return newMessage(exchange, "key", body, message.Properties{DeliveryMode: message.Persistent, Headers: table("x-delay", delay.Milliseconds())})
}

func TestDelayedMessagesComeOnTime(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.exchange("later", broker.DelayedExchange, "x-delayed-type", "direct")
		c.queue("q")
		c.bind("later", "key", "q")
		random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
		var delays []time.Duration
		for delay := 50 * time.Millisecond; delay < 3*time.Hour; delay += delay / 4 {
			delays = append(delays, delay.Truncate(time.Millisecond)+time.Duration(len(delays))*20*time.Millisecond)
		}
		for _, i := range random.Perm(len(delays)) {
			c.send(delayed("later", fmt.Sprint(delays[i]), delays[i]))
		}
		c.send(delayed("later", "at once", 0))
		f.expect(c.drain("q"), "at once")
		for i, delay := range delays {
			f.pass(time.Until(start.Add(delay - time.Millisecond)))
			if i%10 == 0 {
				c = f.restart()
			}
			f.expect(c.drain("q"))
			f.pass(10 * time.Millisecond)
			f.expect(c.drain("q"), fmt.Sprint(delay))
		}
	})
}

func TestOverdueMessagesComeInOrderOfTime(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.exchange("later", broker.DelayedExchange, "x-delayed-type", "fanout")
		f.must(c.Bind(broker.BindingSpec{Source: "amq.fanout", Destination: "later", ToExchange: true}))
		c.queue("q")
		c.bind("later", "", "q")
		bodies := numbered(2000)
		for _, i := range rand.New(rand.NewPCG(3, 4)).Perm(len(bodies)) {
			c.send(delayed("amq.fanout", bodies[i], time.Hour+time.Duration(i)*time.Second))
		}
		f.must(f.Close())
		f.pass(24 * time.Hour)
		c = f.restart()
		f.pass(time.Minute)
		f.expect(c.drain("q"), bodies...)
	})
}

func TestDueMessageWithNowhereToGoIsParked(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		for _, name := range []string{"deleted", "unbound"} {
			c.exchange(name, broker.DelayedExchange, "x-delayed-type", "direct")
			c.send(delayed(name, name, time.Minute))
		}
		f.must(c.DeleteExchange("deleted", false))
		f.pass(2 * time.Minute)
		parked := f.expect(c.drain(broker.ParkedQueue), "deleted", "unbound")
		if a, b := header(parked[0], "x-parked-reason"), header(parked[1], "x-parked-reason"); a != "exchange_not_found" || b != "no_route" {
			t.Errorf("the reasons are %v and %v", a, b)
		}
	})
}
