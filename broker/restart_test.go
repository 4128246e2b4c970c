package broker_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/broker"
)

func TestSecondRestart(t *testing.T) {
	restarts := map[string]func(*fixture) *client{"cut": (*fixture).cutPower, "exit": (*fixture).restart}
	for firstName, first := range restarts {
		for secondName, second := range restarts {
			t.Run(firstName+" then "+secondName, func(t *testing.T) {
				withBroker(t, func(f *fixture, c *client) {
					c.queue("q")
					c.put("q", "A")
					c = first(f)
					c.put("q", "B")
					c.consume(broker.ConsumerSpec{Queue: "q", Prefetch: 1})
					c.ack(f.expect(c.events(), "A")[0].Tag, false)
					f.pass(time.Second / 10) // An ack joins the next commit.
					second(f)
					f.expect(f.cutPower().drain("q"), "B")
				})
			})
		}
	}
}

// The messages are too many for one step, and have left memory.
func TestRejectionsAreDurableWithTheirTransaction(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(1500)
		c.deadLettering("q")
		c.put("q", bodies...)
		f.must(c.EnableTransactions())
		for range bodies {
			_, err := c.Get("q", false)
			f.must(err)
		}
		f.must(c.Reject(0, true, false))
		_, err := c.Commit()
		f.must(err)
		c = f.cutPower()
		if dead, _ := c.peekAll("dead", nil); c.length("q") > 0 || !slices.Equal(dead, bodies) {
			t.Errorf("%d messages are back, and %d are dead", c.length("q"), len(dead))
		}
	})
}

func TestUnreadableSegmentsHangNothing(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		f.must(c.try(newMessage("", "q", "body", persistent), once("key", 0)))
		c.put("q", numbered(100)...)
		c = f.restart()
		f.disk.Inject(func(op, name string) error {
			if op == "read" && strings.HasSuffix(name, ".segment") {
				return syscall.EIO
			}
			return nil
		})
		var err error
		for found := true; found; { // The first few may have been read ahead.
			found, err = c.Get("q", true)
		}
		f.refused(err, broker.InternalError, "the disk did not answer")
		f.must(f.Close())
		_, err = broker.Open(f.config)
		if err == nil || !strings.Contains(err.Error(), "cannot read the idempotency keys") {
			t.Errorf("a start gave %v", err)
		}
	})
}
