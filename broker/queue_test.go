package broker_test

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern/broker"
	"postern/message"
)

// deadLettering declares "dead", and a queue whose dead letters go there.
func (c *client) deadLettering(name string, arguments ...any) {
	c.f.t.Helper()
	c.queue("dead")
	c.queue(name, append(arguments, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "dead")...)
}

func (c *client) exists(queue string) bool {
	_, err := c.DeclareQueue(broker.QueueSpec{Name: queue, Passive: true})
	return err == nil || broker.AsError(err).Code != broker.NotFound
}

func deaths(e broker.Event) (summary []any) {
	all, _ := header(e, "x-death").([]any)
	for _, death := range all {
		for _, name := range []string{"queue", "reason", "count"} {
			value, _ := death.(message.Table).Get(name)
			summary = append(summary, value)
		}
	}
	return summary
}

func TestWhatSurvivesARestart(t *testing.T) {
	for name, restart := range map[string]func(*fixture) *client{"clean": (*fixture).restart, "power cut": (*fixture).cutPower} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				for _, spec := range []broker.QueueSpec{
					{Name: "transient"}, {Name: "exclusive", Durable: true, Exclusive: true}, {Name: "auto", Durable: true, AutoDelete: true},
				} {
					_, err := c.DeclareQueue(spec)
					f.must(err)
				}
				c.consume(broker.ConsumerSpec{Queue: "auto"})
				c.queue("not UTF-8 \xff", "x-max-priority", int8(3))
				c.exchange("x", "topic")
				c.bind("x", "a.#", "not UTF-8 \xff")
				c.bind("x", "a.#", "transient")
				var kept []string
				for i, body := range numbered(400) {
					c.send(newMessage("x", "a.b", body, message.Properties{DeliveryMode: uint8(1 + i%2)}))
					if i%2 == 1 {
						kept = append(kept, body)
					}
				}

				c = restart(f)
				if c.exists("transient") || c.exists("exclusive") || !c.exists("auto") {
					t.Error("the wrong queues are left")
				}
				c.queue("not UTF-8 \xff", "x-max-priority", 3)
				c.send(newMessage("x", "a", "routed again", persistent))
				if got := c.length("not UTF-8 \xff"); got != len(kept)+1 {
					t.Errorf("the queue counts %d messages, want %d", got, len(kept)+1)
				}
				events := f.expect(c.drain("not UTF-8 \xff"), append(kept, "routed again")...)
				if events[0].Redelivered != (name == "power cut") {
					t.Errorf("redelivered is %v", events[0].Redelivered)
				}
			})
		})
	}
}

func TestPurgeAndDeleteAreDurableAtOnce(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		for _, name := range []string{"purged", "deleted"} {
			c.queue(name)
			c.bind("amq.fanout", "", name)
			c.put(name, numbered(200)...)
		}
		_, err := c.Get("purged", false)
		f.must(err)
		purged, err := c.PurgeQueue("purged")
		f.must(err)
		deleted, err := c.DeleteQueue("deleted", false, false)
		f.must(err)
		if purged != 199 || deleted != 200 {
			t.Errorf("purged %d and deleted %d, want 199 and 200", purged, deleted)
		}
		c.queue("deleted")

		c = f.cutPower()
		c.send(newMessage("amq.fanout", "", "new", persistent))
		f.expect(c.drain("purged"), numbered(1)[0], "new")
		f.expect(c.drain("deleted"))
	})
}

func TestExclusiveAndAutoDeleteQueuesEnd(t *testing.T) {
	withBroker(t, func(f *fixture, owner *client) {
		other := f.connect("guest", "/")
		status, err := owner.DeclareQueue(broker.QueueSpec{Exclusive: true})
		f.must(err)
		_, err = other.Get(status.Name, true)
		f.refused(err, broker.ResourceLocked, status.Name)

		_, err = owner.DeclareQueue(broker.QueueSpec{Name: "auto", AutoDelete: true})
		f.must(err)
		f.must(owner.DeclareExchange(broker.ExchangeSpec{Name: "x", Kind: "fanout", AutoDelete: true}))
		owner.bind("x", "", "auto")
		owner.consume(broker.ConsumerSpec{Queue: "auto"})
		owner.connection.Close()
		if other.exists(status.Name) || other.exists("auto") {
			t.Error("a queue outlived its connection")
		}
		f.refused(other.DeclareExchange(broker.ExchangeSpec{Name: "x", Passive: true}), broker.NotFound, "no exchange 'x'")
	})
}

func TestUnusedQueueExpires(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q", "x-expires", 1000)
		f.pass(900 * time.Millisecond)
		c.consume(broker.ConsumerSpec{Queue: "q", Tag: "tag"})
		f.pass(time.Hour)
		f.must(c.Cancel("tag"))
		f.pass(900 * time.Millisecond)
		c.put("q", "publishing is no use of it")
		f.pass(200 * time.Millisecond)
		if c.exists("q") {
			t.Error("the queue is still there")
		}
	})
}

func TestBacklogExpiresInOrderAcrossARestart(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(3000)
		c.deadLettering("q", "x-message-ttl", 60_000)
		c.put("q", bodies...)
		f.pass(59 * time.Second)
		c = f.restart()
		f.expect(c.drain("dead"))
		f.pass(30 * time.Second)
		events := f.expect(c.drain("dead"), bodies...)
		if got, want := deaths(events[0]), []any{"q", "expired", int64(1)}; !slices.Equal(got, want) {
			t.Errorf("x-death is %v, want %v", got, want)
		}
	})
}

func TestExpiration(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.send(newMessage("", "q", "short", message.Properties{Expiration: "100"}), newMessage("", "q", "long", message.Properties{Expiration: "900"}))
		f.pass(500 * time.Millisecond)
		f.expect(c.drain("q"), "long")

		atOnce := newMessage("", "q", "now or never", message.Properties{Expiration: "0"})
		c.send(atOnce)
		c.consume(broker.ConsumerSpec{Queue: "q", NoAck: true})
		f.expect(c.events())
		c.send(atOnce)
		f.expect(c.events(), "now or never")
	})
}

func TestOverflow(t *testing.T) {
	for mode, want := range map[string]struct {
		kept, dead []string
		rejected   int
	}{
		"drop-head":          {kept: []string{"cc", "dd"}, dead: []string{"aa", "bb"}},
		"reject-publish":     {kept: []string{"aa", "bb"}, rejected: 2},
		"reject-publish-dlx": {kept: []string{"aa", "bb"}, dead: []string{"cc", "dd"}, rejected: 2},
	} {
		for limit, value := range map[string]int{"x-max-length": 2, "x-max-length-bytes": 5} {
			t.Run(mode+"/"+limit, func(t *testing.T) {
				withBroker(t, func(f *fixture, c *client) {
					c.queue("healthy")
					c.deadLettering("q", limit, value, "x-overflow", mode)
					c.bind("amq.fanout", "", "healthy")
					c.bind("amq.fanout", "", "q")
					var batch []message.Message
					for _, body := range []string{"aa", "bb", "cc", "dd"} {
						batch = append(batch, newMessage("amq.fanout", "", body, persistent))
					}
					if failures := c.send(batch...); len(failures) != want.rejected {
						t.Errorf("%d were rejected, want %d", len(failures), want.rejected)
					}
					f.expect(c.drain("q"), want.kept...)
					f.expect(c.drain("dead"), want.dead...)
					f.expect(c.drain("healthy"), "aa", "bb", "cc", "dd")
				})
			})
		}
	}
}

func TestPriorities(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q", "x-max-priority", 5)
		for i, priority := range []uint8{0, 5, 1, 200, 1} {
			c.send(newMessage("", "q", string(rune('a'+i)), message.Properties{Priority: priority, DeliveryMode: message.Persistent}))
		}
		f.expect(f.cutPower().drain("q"), "b", "d", "c", "e", "a")
	})
}

func TestRejectedBacklogIsDeadLettered(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(1500) // Most have left memory by the time they are rejected.
		c.deadLettering("q")
		c.consume(broker.ConsumerSpec{Queue: "q"})
		c.put("q", bodies...)
		f.expect(c.events(), bodies...)
		f.must(c.Reject(0, true, false))
		f.pass(time.Second)
		c = f.cutPower()
		f.expect(c.drain("q"))
		f.expect(c.drain("dead"), bodies...)
	})
}

func TestRetryLoopCountsDeaths(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("work", "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "wait")
		c.queue("wait", "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "work", "x-message-ttl", 1000)
		forged := message.Properties{Headers: table("x-death", []any{table("queue", "work", "reason", "rejected", "count", 99)})}
		c.send(newMessage("", "work", "job", forged))
		c.consume(broker.ConsumerSpec{Queue: "work"})
		for tag := range uint64(3) {
			f.must(c.Reject(tag+1, false, false))
			f.pass(2 * time.Second)
		}
		last := f.expect(c.events(), "job", "job", "job", "job")[3]
		if got, want := deaths(last), []any{"wait", "expired", int64(3), "work", "rejected", int64(3)}; !slices.Equal(got, want) {
			t.Errorf("x-death is %v, want %v", got, want)
		}
	})
}

func TestCycleWithoutARejectionEnds(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("a", "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "b", "x-message-ttl", 0)
		c.queue("b", "x-dead-letter-exchange", "amq.fanout", "x-max-length", 0)
		c.queue("witness")
		c.bind("amq.fanout", "", "a")
		c.bind("amq.fanout", "", "witness")
		c.put("a", "once")
		f.pass(time.Second)
		f.expect(c.drain("witness"), "once")
	})
}

func TestDeadLetterWithoutAnExchangeIsParked(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q", "x-dead-letter-exchange", "missing")
		c.send(newMessage("", "q", "kept", message.Properties{Expiration: "1"}))
		f.pass(time.Hour)
		c = f.cutPower()
		parked := f.expect(c.drain(broker.ParkedQueue), "kept")[0]
		got := []any{header(parked, "x-parked-reason"), header(parked, "x-parked-exchange"), header(parked, "x-parked-queue")}
		if want := []any{"exchange_not_found", "missing", "q"}; !slices.Equal(got, want) {
			t.Errorf("the headers say %v, want %v", got, want)
		}
		_, err := c.DeleteQueue(broker.ParkedQueue, false, false)
		f.must(err)
		_, err = c.DeclareQueue(broker.QueueSpec{Name: broker.ParkedQueue, Durable: true, Arguments: table("x-max-length", 1)})
		f.refused(err, broker.PreconditionFailed, "x-max-length")
	})
}

func TestDeliveryLimitCountsAcrossRestarts(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.deadLettering("q", "x-queue-type", "quorum", "x-delivery-limit", 2)
		c.send(newMessage("", "q", "poison", message.Properties{})) // A quorum queue keeps transient ones too.
		var counts []any
		for range 3 {
			_, err := c.Get("q", false)
			f.must(err)
			counts = append(counts, header(f.expect(c.events(), "poison")[0], "x-delivery-count"))
			f.must(c.Reject(1, false, true))
			c = f.restart()
		}
		if !slices.Equal(counts[1:], []any{int64(1), int64(2)}) {
			t.Errorf("x-delivery-count was %v", counts)
		}
		f.expect(c.drain("q"))
		if got := deaths(f.expect(c.drain("dead"), "poison")[0]); got[1] != "delivery_limit" {
			t.Errorf("x-death is %v", got)
		}
	})
}

func TestMisspeltArgumentIsAcceptedAndLogged(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		core, logs := observer.New(zap.WarnLevel)
		f.config.Logger = zap.New(core)
		f.restart().queue("q", "x-mesage-ttl", 1, "x_max_length", 1, "dead-letter-exchange", "x", "x-team", "ours", "x-expires", 9000)
		var got []any
		for _, entry := range logs.All() {
			_, meant, _ := strings.Cut(entry.ContextMap()["advice"].(string), "Did you mean ")
			got = append(got, strings.Trim(meant, `"?`))
		}
		if want := []any{"x-message-ttl", "x-max-length", "x-dead-letter-exchange"}; !reflect.DeepEqual(got, want) {
			t.Errorf("the log suggests %v, want %v", got, want)
		}
	})
}

func TestIdleQueueWithAHugeMessageLeavesTheDiskAlone(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		huge := strings.Repeat("x", int(f.config.Store.MemoryBudget))
		c.put("q", "small", huge)
		c = f.restart()
		var reads atomic.Int64
		f.disk.Inject(func(_, name string) error {
			if strings.HasSuffix(name, ".segment") && reads.Add(1) == 100 {
				t.Error("the two messages keep pushing each other out of the cache")
				return fs.ErrNotExist
			}
			return nil
		})
		f.pass(time.Second)
		f.expect(c.drain("q"), "small", huge)
	})
}

func TestNamesThatNoMessageCouldCarryAreRefused(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		long := strings.Repeat("x", message.MaxName+1)
		_, err := c.DeclareQueue(broker.QueueSpec{Name: long})
		f.refused(err, broker.PreconditionFailed, "255 bytes")
		f.refused(c.DeclareExchange(broker.ExchangeSpec{Name: long, Kind: "fanout"}), broker.PreconditionFailed, "255 bytes")
	})
}
