package upstream

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/amqp/wire"
	"postern/message"
	"postern/pool"
)

// byKey does to each message what its key says. Like RabbitMQ, it ignores what
// follows on a channel that it has closed.
func byKey() func(*session, delivery) bool {
	closed := map[uint16]bool{}
	return func(s *session, d delivery) bool {
		switch code, _ := strconv.Atoi(d.RoutingKey()); {
		case closed[d.channel] || d.RoutingKey() == "ignore":
		case d.RoutingKey() == "nack":
			s.send(d.channel, &wire.BasicNack{DeliveryTag: d.tag})
		case d.RoutingKey() == "hang up":
			s.end()
		case code == 320:
			s.send(0, &wire.ConnectionClose{ReplyCode: 320, ReplyText: "CONNECTION_FORCED - shutdown"})
		case code > 0:
			closed[d.channel] = true
			s.send(d.channel, &wire.ChannelClose{ReplyCode: uint16(code), ReplyText: "REFUSED - the reason"})
		case d.RoutingKey() == "return":
			s.giveBack(d)
			return false
		default:
			return false
		}
		return true
	}
}

func TestEachAnswerHasItsOutcome(t *testing.T) {
	for key, want := range map[string]struct {
		outcome             error
		mention             string
		channel, connection bool // still usable
	}{
		"q":       {nil, "", true, true},
		"return":  {pool.ErrUnroutable, "return", true, true},
		"nack":    {pool.ErrNacked, "", true, true},
		"403":     {pool.ErrForbidden, ": the reason", false, true},
		"404":     {pool.ErrNoExchange, ": the reason", false, true},
		"406":     {pool.ErrInvalid, ": the reason", false, true},
		"541":     {pool.ErrUnconfirmed, "the reason", false, true},
		"ignore":  {pool.ErrUnconfirmed, "in time", false, true},
		"320":     {pool.ErrUnconfirmed, "shutdown", false, false},
		"hang up": {pool.ErrUnconfirmed, "lost", false, false},
	} {
		t.Run(key, func(t *testing.T) {
			run(t, 1, func(c *cluster) {
				c.script(byKey())
				conn := c.logIn()
				channel := c.open(conn)
				var outcome error
				c.within(timeout, func() { outcome = publish(channel, to(key))[0] })
				if c.want(outcome, want.outcome); outcome != nil && !strings.Contains(outcome.Error(), want.mention) {
					c.Errorf("%q does not mention %q", outcome, want.mention)
				}
				if channel.Usable() != want.channel || conn.Usable() != want.connection {
					c.Errorf("the channel is usable: %v; the connection: %v", channel.Usable(), conn.Usable())
				}
			})
		})
	}
}

func TestAReturnIsNeverMissedOrBlamedOnTheNext(t *testing.T) {
	run(t, 1, func(c *cluster) {
		c.script(byKey())
		channel := c.open(c.logIn())
		for range 1000 {
			c.wantEach(publish(channel, to("return")), pool.ErrUnroutable)
			c.wantEach(publish(channel, to("q")), nil)
		}
	})
}

func TestALargeBatchHasRoomForAllItsReturns(t *testing.T) {
	run(t, 1, func(c *cluster) {
		c.script(byKey())
		var batch []pool.Publishing
		var wants []error
		for i := range 10_000 {
			kind := i * i % 7 % 3
			batch = append(batch, compose("", []string{"nack", "return", "q"}[kind], message.Properties{}, strings.Repeat("x", 300)))
			wants = append(wants, []error{pool.ErrNacked, pool.ErrUnroutable, nil}[kind])
		}
		channel := c.open(c.logIn())
		c.within(0, func() { c.wantEach(publish(channel, batch...), wants...) })
	})
}

func withHeaders(headers ...message.Field) pool.Publishing {
	return compose("", "q", message.Properties{Headers: headers}, "x")
}

func TestAReturnIsToldFromItsLookalikes(t *testing.T) {
	a, b := message.Field{Name: "a", Value: int32(1)}, message.Field{Name: "a", Value: int64(1)}
	blind := message.Field{Name: "BCC", Value: []any{"other"}}
	optional := withHeaders()
	optional.Mandatory = false
	for name, test := range map[string]struct {
		routed, unrouted, comesBackAs pool.Publishing
		wants                         []error
	}{
		"a header's type":  {withHeaders(a), withHeaders(b), withHeaders(b), []error{nil, pool.ErrUnroutable}},
		"a further header": {withHeaders(), withHeaders(a), withHeaders(a), []error{nil, pool.ErrUnroutable}},
		"BCC":              {withHeaders(blind), withHeaders(), withHeaders(), []error{nil, pool.ErrUnroutable}},
		"mandatory":        {optional, withHeaders(), withHeaders(), []error{nil, pool.ErrUnroutable}},
		"an interceptor":   {withHeaders(), withHeaders(a), withHeaders(a, message.Field{Name: "x-routed-by", Value: "n"}), []error{nil, pool.ErrUnroutable}},
		"past recognition": {withHeaders(), withHeaders(a), withHeaders(b), []error{pool.ErrUnconfirmed, pool.ErrUnconfirmed}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, func(c *cluster) {
				c.script(func(s *session, d delivery) bool {
					if d.Message = test.comesBackAs.Message; d.tag == 3 {
						s.giveBack(d)
					}
					return false
				})
				c.wantEach(publish(c.open(c.logIn()), to("first"), test.routed, test.unrouted)[1:], test.wants...)
			})
		})
	}
}

func TestAReturnIsToldByAnyPropertyThatRabbitMQKeeps(t *testing.T) {
	plain := compose("", "q", message.Properties{}, "x")
	with := func(p message.Properties) pool.Publishing { return compose("", "q", p, "x") }
	for name, other := range map[string]pool.Publishing{
		"exchange":         compose("known", "q", message.Properties{}, "x"),
		"routing key":      compose("", "r", message.Properties{}, "x"),
		"body":             compose("", "q", message.Properties{}, "y"),
		"message_id":       with(message.Properties{MessageID: "a"}),
		"correlation_id":   with(message.Properties{CorrelationID: "a"}),
		"content_type":     with(message.Properties{ContentType: "a"}),
		"content_encoding": with(message.Properties{ContentEncoding: "a"}),
		"type":             with(message.Properties{Type: "a"}),
		"app_id":           with(message.Properties{AppID: "a"}),
		"user_id":          with(message.Properties{UserID: "ann"}),
		"reply_to":         with(message.Properties{ReplyTo: "a"}),
		"priority":         with(message.Properties{Priority: 1}),
		"delivery_mode":    with(message.Properties{DeliveryMode: message.Persistent}),
	} {
		t.Run(name, func(t *testing.T) {
			wantOnlyTheSecondReturned(t, plain, other, other)
			wantOnlyTheSecondReturned(t, other, plain, plain)
		})
	}
}

func TestAReturnIsKnownDespiteWhatRabbitMQRewrites(t *testing.T) {
	sent := compose("", "q", message.Properties{MessageID: "b", Expiration: "007"}, "x")
	back := compose("", "q", message.Properties{
		MessageID: "b", Expiration: "7", Timestamp: 1, Headers: message.Table{{Name: "timestamp_in_ms", Value: int64(1000)}},
	}, "x")
	wantOnlyTheSecondReturned(t, to("q"), sent, back)
}

// wantOnlyTheSecondReturned has both messages in flight together, behind two that
// make their exchanges known.
func wantOnlyTheSecondReturned(t *testing.T, routed, unrouted, comesBackAs pool.Publishing) {
	run(t, 1, func(c *cluster) {
		c.script(func(s *session, d delivery) bool {
			if d.Message = comesBackAs.Message; d.tag == 4 {
				s.giveBack(d)
			}
			return false
		})
		outcomes := publish(c.open(c.logIn()), to("first"), compose("known", "q", message.Properties{}, "x"), routed, unrouted)
		c.wantEach(outcomes, nil, nil, nil, pool.ErrUnroutable)
	})
}

func TestANackOutOfOrderSurvivesAnAckOfMany(t *testing.T) {
	run(t, 1, func(c *cluster) {
		c.script(func(s *session, d delivery) bool {
			if d.tag == 4 {
				s.send(d.channel, &wire.BasicNack{DeliveryTag: 3})
				s.send(d.channel, &wire.BasicAck{DeliveryTag: 4, Multiple: true})
			}
			return d.tag > 1
		})
		c.wantEach(publish(c.open(c.logIn()), to("q"), to("q"), to("q"), to("q")), nil, nil, pool.ErrNacked, nil)
	})
}

func TestARefusalInABatchIsPinnedOnItsMessage(t *testing.T) {
	for name, culprit := range map[string]pool.Publishing{
		"another exchange": compose("x", "406", message.Properties{}, "x"),
		"a user_id":        compose("", "406", message.Properties{UserID: "bob"}, "x"),
		"an expiration":    compose("", "406", message.Properties{Expiration: "soon"}, "x"),
		"a CC":             compose("", "406", message.Properties{Headers: message.Table{{Name: "CC", Value: "q"}}}, "x"),
		"a large body":     compose("", "406", message.Properties{}, strings.Repeat("x", usualMaxBody+1)),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, func(c *cluster) {
				c.script(byKey())
				outcomes := publish(c.open(c.logIn()), to("q"), to("q"), culprit, to("q"))
				c.wantEach(outcomes, nil, nil, pool.ErrInvalid, pool.ErrUnavailable)
				if s := c.servers[0]; len(read(s, &s.received)) != 3 {
					c.Error("the message after the refusal was sent")
				}
			})
		})
	}
}

func TestARefusalThatCannotBePinnedLeavesTheUnconfirmedUnknown(t *testing.T) {
	run(t, 1, func(c *cluster) {
		c.script(byKey())
		c.wantEach(publish(c.open(c.logIn()), to("q"), to("ignore"), to("404")), nil, pool.ErrUnconfirmed, pool.ErrUnconfirmed)
	})
}

func TestWhatWouldCostTheConnectionIsNotSent(t *testing.T) {
	run(t, 1, func(c *cluster) {
		s := c.servers[0]
		s.locked(func() { s.frameMax = 8192 })
		channel := c.open(c.logIn())
		for _, value := range []any{
			math.NaN(), math.Inf(-1), float32(math.Inf(1)), []any{message.Table{{Name: "b", Value: math.NaN()}}}, strings.Repeat("x", 8192),
		} {
			c.wantEach(publish(channel, withHeaders(message.Field{Name: "a", Value: value}), to("q")), pool.ErrInvalid, nil)
		}
		for _, queue := range []string{strings.Repeat("q", 256), "\xff"} {
			c.want(channel.Declare(time.Now().Add(timeout), queue), pool.ErrInvalid)
		}
		if got := len(read(s, &s.received)); got != 5 {
			c.Errorf("%d messages were sent", got)
		}
	})
}

func TestALongNameOutsideASCIIHasAConnectionToItself(t *testing.T) {
	run(t, 1, func(c *cluster) {
		channel := c.open(c.logIn())
		c.wantEach(publish(channel, to(strings.Repeat("é", 120))), nil)
		c.script(func(s *session, d delivery) bool {
			if d.RoutingKey() != "q" {
				s.send(0, &wire.ConnectionClose{ReplyCode: 541, ReplyText: "INTERNAL_ERROR"})
			}
			return d.RoutingKey() != "q"
		})
		c.wantEach(publish(channel, to(strings.Repeat("é", 120))), pool.ErrUnconfirmed)
		c.wantEach(publish(channel, to("q")), nil)
		if got := c.servers[0].connections(); got != 1 {
			c.Errorf("%d connections are open", got)
		}
	})
}

func TestLateReturnsDoNotStallTheConnection(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn := c.logIn()
		abandoned, other := must(conn.openChannel(c.Context())), c.open(conn)
		var held []delivery
		c.script(func(s *session, d delivery) bool {
			if d.RoutingKey() == "slow" {
				held = append(held, d)
				return true
			}
			for _, late := range held {
				s.giveBack(late)
			}
			return false
		})
		batch := []pool.Publishing{to("q")}
		for range 100 {
			batch = append(batch, to("slow"))
		}
		c.want(publish(abandoned, batch...)[100], pool.ErrUnconfirmed)
		abandoned.forsake()
		c.within(0, func() { c.wantEach(publish(other, to("q")), nil) })
	})
}

func TestOnlyWhatMayHaveLeftIsUnknown(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn, s := c.logIn(), c.servers[0]
		first, second, third := c.open(conn), c.open(conn), c.open(conn)
		c.script(func(n *session, _ delivery) bool {
			n.pass(n.ended)
			return true
		})
		var callers sync.WaitGroup
		outcomes := make([]error, 3)
		for i, attempt := range []func() []error{
			func() []error { return publish(first, to("q")) },
			func() []error { return publish(second, large(maxBacklog)) }, // waits in the socket
			func() []error { return publish(third, to("q")) },            // waits for room
		} {
			callers.Go(func() { outcomes[i] = attempt()[0] })
			synctest.Wait()
		}
		s.kill()
		c.within(0, callers.Wait)
		c.wantEach(outcomes, pool.ErrUnconfirmed, pool.ErrRetired, pool.ErrRetired)
	})
}

func TestMessagesThatComeDuringAWriteShareTheNext(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn, s := c.logIn(), c.servers[0]
		var channels []*Channel
		for range 32 {
			channels = append(channels, c.open(conn))
		}
		session := read(s, &s.sessions)[0]
		synctest.Wait()
		before, thaw := session.writes.Load(), s.hold(&s.frozen)
		var callers sync.WaitGroup
		for _, channel := range channels {
			callers.Go(func() { c.wantEach(publish(channel, to("q")), nil) })
			synctest.Wait()
		}
		thaw()
		callers.Wait()
		// The node's read in progress takes the first write, and the second stalls.
		if writes := session.writes.Load() - before; writes != 3 {
			c.Errorf("the messages took %d writes", writes)
		}
	})
}

func TestABrokerThatStopsReadingCostsBoundedTimeAndMemory(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn := c.logIn()
		first, second, third := c.open(conn), c.open(conn), c.open(conn)
		c.script(func(n *session, _ delivery) bool {
			n.pass(n.ended) // its heartbeats go on
			return true
		})
		for i, channel := range []*Channel{first, second, third} {
			batch := []pool.Publishing{large(maxBacklog)}
			c.within(time.Second, func() { channel.Publish(time.Now().Add(time.Second), batch) })
			c.want(batch[0].Outcome, []error{pool.ErrUnconfirmed, pool.ErrUnconfirmed, pool.ErrUnavailable}[i])
		}
		c.within(writeTimeout, func() { <-conn.done })
	})
}
