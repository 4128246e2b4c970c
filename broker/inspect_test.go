package broker_test

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

func TestCountsAreLiveAndRatesFade(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.consume(broker.ConsumerSpec{Queue: "q", Tag: "tag"})
		for tag := range uint64(100) {
			c.put("q", "m")
			if tag < 90 {
				c.ack(tag+1, false)
			}
			f.pass(100 * time.Millisecond)
		}
		c.send(newMessage("amq.topic", "lost", "", persistent))
		q, totals, connections := f.Queue("/", "q"), f.VHosts("/")[0].Totals, f.Connections(broker.AllVHosts)
		if rate := q.Rates[broker.CountPublished]; q.Unacked != 10 || q.Totals[broker.CountAcknowledged] != 90 || rate < 9.5 || rate > 10.5 {
			t.Errorf("the queue is %+v", q)
		}
		if totals.Totals[broker.CountPublished] != 101 || totals.Totals[broker.CountReturned] != 1 || totals.Consumers != 1 || totals.Channels != 1 {
			t.Errorf("the totals are %+v", totals)
		}
		if ch := connections[0].Channels[0]; ch.Unacked != 10 || ch.Consumers[0].Tag != "tag" || ch.Totals[broker.CountDelivered] != 100 {
			t.Errorf("the channel is %+v", ch)
		}
		if keys := f.UnroutableKeys("/"); len(keys) != 1 || keys[0].Exchange != "amq.topic" || keys[0].RoutingKey != "lost" {
			t.Errorf("the unroutable keys are %+v", keys)
		}
		f.pass(5 * time.Second)
		if x := f.Exchange("/", ""); x.Rates[broker.CountPublished] != 0 || x.Totals[broker.CountRouted] != 100 {
			t.Errorf("the idle exchange is %+v", x)
		}
	})
}

func TestWarnings(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q", "x-dead-letter-exchange", "missing", "x-max-lenght", 1) //nolint:misspell // It is to be warned of.
		c.put("q", "m")
		f.restart()
		var got []string
		for _, w := range f.Queues("/")[0].Warnings {
			got = append(got, w.Kind)
		}
		if want := []string{broker.WarnMisspelt, broker.WarnNoConsumer, broker.WarnMissingExchange}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func (c *client) peekAll(queue string, match func(message.Message) bool) (bodies []string, ids []broker.MessageID) {
	c.f.t.Helper()
	for peek := (broker.Peek{Queue: queue, Limit: 70, Match: match}); ; {
		page, err := c.Peek(context.Background(), peek)
		c.f.must(err)
		for _, each := range page.Messages {
			bodies, ids = append(bodies, string(each.Message.Body())), append(ids, each.ID)
		}
		if peek.From = page.Next; page.Next == nil {
			return bodies, ids
		}
	}
}

func TestPeekChangesNothing(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(500)
		c.queue("q", "x-max-priority", 1)
		c.put("q", bodies[1:]...)
		c.send(newMessage("", "q", bodies[0], message.Properties{Priority: 1}))
		if got, _ := c.peekAll("q", nil); !slices.Equal(got, bodies) {
			t.Errorf("saw %d of %d messages, or in the wrong order", len(got), len(bodies))
		}
		if got, _ := c.peekAll("q", func(m message.Message) bool { return bytes.HasPrefix(m.Body(), []byte("042")) }); !slices.Equal(got, bodies[420:430]) {
			t.Errorf("the search found %.10q", got)
		}
		if slices.ContainsFunc(f.expect(c.drain("q"), bodies...), func(e broker.Event) bool { return e.Redelivered }) {
			t.Error("a message that was only seen is marked redelivered")
		}
	})
}

func TestReplayIsAllOrNothing(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(300)
		c.deadLettering("work")
		c.bind("amq.direct", "job", "work")
		for _, body := range bodies {
			c.send(newMessage("amq.direct", "job", body, persistent))
		}
		c.consume(broker.ConsumerSpec{Queue: "work", Tag: "tag"})
		c.events()
		f.must(c.Cancel("tag"))
		f.must(c.Reject(0, true, false))
		f.pass(time.Second)
		c.put("dead", "never died")
		_, ids := c.peekAll("dead", nil)
		chosen := []broker.MessageID{ids[250], ids[3], ids[3]}

		for _, attempt := range []struct {
			ids     []broker.MessageID
			preview bool
			problem string
		}{{chosen, true, ""}, {append(slices.Clone(chosen), ids[300]), false, "neither a dead letter nor parked"}} {
			steps, moved, err := c.Replay("dead", attempt.ids, attempt.preview)
			f.must(err)
			if last := steps[len(steps)-1]; moved || c.length("work") > 0 || steps[0].Queue != "work" || !strings.HasSuffix(last.Problem, attempt.problem) {
				t.Fatalf("moved is %v, with the steps %+v", moved, steps)
			}
		}
		_, moved, err := c.Replay("dead", chosen, false)
		f.must(err)
		if _, again, _ := c.Replay("dead", chosen, false); !moved || again {
			t.Errorf("the replay moved: %v; its repeat: %v", moved, again)
		}

		c = f.cutPower()
		if m := f.expect(c.drain("work"), bodies[3], bodies[250])[0].Message; m.Exchange() != "amq.direct" || m.RoutingKey() != "job" {
			t.Errorf("it came back as %q, %q", m.Exchange(), m.RoutingKey())
		}
		f.expect(c.drain("dead"), slices.Concat(bodies[:3], bodies[4:250], bodies[251:], []string{"never died"})...)
	})
}

func TestReplayOfAParkedMessageNeedsARoute(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.must(c.try(newMessage("", "q", "m", persistent), broker.PublishOptions{Mandatory: true, Due: time.Now()}))
		f.pass(time.Second)
		_, ids := c.peekAll(broker.ParkedQueue, nil)
		if steps, moved, _ := c.Replay(broker.ParkedQueue, ids, false); moved || steps[0].Problem != "it would reach no queue" {
			t.Fatalf("moved is %v, with the steps %+v", moved, steps)
		}
		c.queue("q")
		_, _, err := c.Replay(broker.ParkedQueue, ids, false)
		f.must(err)
		if e := f.expect(c.drain("q"), "m")[0]; header(e, "x-parked-reason") != nil {
			t.Error("it is still marked as parked")
		}
	})
}

func TestExplain(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("orders")
		c.queue("rest", "x-max-length", 0, "x-overflow", "reject-publish")
		c.exchange("x", "topic", "alternate-exchange", "amq.fanout")
		c.bind("x", "invoice.#", "orders")
		c.bind("x", "order.*", "orders")
		c.bind("amq.fanout", "", "rest")

		e, err := c.Explain(newMessage("x", "orders.new", "", persistent))
		f.must(err)
		if first := e.Hops[0]; first.Missed[0].Key != "order.*" || first.Alternate != "amq.fanout" || !strings.Contains(first.Reason, "No pattern") {
			t.Errorf("the first hop is %+v", first)
		}
		if got := [][]string{e.Queues, e.Full}; len(e.Hops[1].Matched) != 1 || !reflect.DeepEqual(got, [][]string{{"rest"}, {"rest"}}) {
			t.Errorf("got %+v", e)
		}
		e, err = c.Explain(newMessage("", "ordres", "", persistent))
		f.must(err)
		if len(e.Queues) > 0 || e.Hops[0].Missed[0].Destination != "orders" || f.VHosts("/")[0].Totals.Totals[broker.CountPublished] > 0 {
			t.Errorf("got %+v", e)
		}
	})
}

func TestMemoryAlarm(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.SetMemoryLimit(1)
		f.SetDiskReserve(1 << 60)
		reason, _ := f.Blocked()
		f.SetMemoryLimit(1 << 50)
		f.SetDiskReserve(0)
		if _, blocked := f.Blocked(); blocked || reason != "low on disk & memory" {
			t.Errorf("the reason was %q, and now blocked is %v", reason, blocked)
		}
	})
}

func TestMessagesKeepTheTimeToLiveThatTheyCameUnder(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.put("q", "old")
		c.send(newMessage("", "q", "transient", message.Properties{}))
		f.must(f.PutPolicy(broker.Policy{VHost: "/", Name: "p", Definition: map[string]any{"message-ttl": 1000}}))
		c = f.cutPower()
		c.put("q", "short-lived")
		f.must(f.DeletePolicy("/", "p"))
		c.put("q", "new")
		c = f.restart()
		f.pass(time.Hour)
		f.expect(c.drain("q"), "old", "new")
	})
}

func TestAConsumerShowsThePrefetchInForce(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		f.must(c.SetPrefetch(5, false))
		for tag, own := range map[string]int{"a": 0, "b": 7} {
			_, err := c.Consume(broker.ConsumerSpec{Queue: "q", Tag: tag, Prefetch: own})
			f.must(err)
		}
		if got := f.Connections("/")[0].Channels[0].Consumers; got[0].Prefetch != 5 || got[1].Prefetch != 7 {
			f.t.Errorf("got %+v", got)
		}
	})
}
