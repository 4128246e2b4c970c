package broker_test

import (
	"strings"
	"testing"
	"time"

	"postern/broker"
)

func TestSpaceComesBackWithoutARestart(t *testing.T) {
	const backlog = 3000
	ackAllBut := func(keep func(tag uint64) bool) func(*client) error {
		return func(c *client) error {
			c.consume(broker.ConsumerSpec{Queue: "q"})
			for _, e := range c.events() {
				if !keep(e.Tag) {
					c.ack(e.Tag, false)
				}
			}
			return nil
		}
	}
	for way, empty := range map[string]func(*client) error{
		"ack":                           ackAllBut(func(uint64) bool { return false }),
		"ack all but one in a thousand": ackAllBut(func(tag uint64) bool { return tag%1000 == 1 }),
		"purge":                         func(c *client) error { _, err := c.PurgeQueue("q"); return err },
		"delete":                        func(c *client) error { _, err := c.DeleteQueue("q", false, false); return err },
		"expire":                        func(c *client) error { c.f.pass(time.Minute); return nil },
	} {
		t.Run(way, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				onDisk := func() (total int64) {
					f.pass(5 * time.Second)
					names, _ := f.disk.List()
					for _, name := range names {
						if file, _ := f.disk.Open(name); strings.HasSuffix(name, ".segment") {
							size, _ := file.Size()
							total += size
						}
					}
					return total
				}
				c.queue("other")
				c.queue("q", "x-message-ttl", 60_000)
				c.put("other", "old")
				c.put("q", numbered(backlog)...)
				full := onDisk()
				f.must(empty(c))
				if left := onDisk(); full < 100*backlog || left > full/100 {
					t.Errorf("%d of %d bytes remain", left, full)
				}
				f.expect(c.drain("other"), "old")
			})
		})
	}
}
