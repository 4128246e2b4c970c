package broker_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

func TestRejectedMessagesOutliveTheirQueue(t *testing.T) {
	const count = 3000 // More than one step discards, and most are only on disk.
	for name, then := range map[string]func(f *fixture, c *client){
		"deleted": func(f *fixture, _ *client) {
			f.pass(time.Second)
			if got := f.cutPower().length("dead"); got != count {
				f.t.Errorf("%d dead letters, want %d", got, count)
			}
		},
		"power cut": func(f *fixture, _ *client) { f.cutPower() },
		"restart":   func(f *fixture, _ *client) { f.restart() },
		"vhost deleted": func(f *fixture, _ *client) {
			f.must(f.DeleteVHost("/"))
			f.pass(time.Second)
			f.must(f.Close())
			f.open()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				c.queue("dead")
				c.queue("q", "x-dead-letter-exchange", "", "x-dead-letter-routing-key", "dead")
				c.consume(broker.ConsumerSpec{Queue: "q"})
				c.send(slices.Repeat([]message.Message{newMessage("", "q", "body", persistent)}, count)...)
				c.events()
				f.must(c.Reject(0, true, false))
				_, err := c.DeleteQueue("q", false, false)
				f.must(err)
				then(f, c)
			})
		})
	}
}

// Full queues that dead-letter into each other multiply one message by the
// factorial of their number.
func TestDeadLetterStormDoesNotHoldTheBroker(t *testing.T) {
	for name, arguments := range map[string][]any{
		"drop-head":          {"x-max-length", 0},
		"reject-publish-dlx": {"x-max-length", 0, "x-overflow", "reject-publish-dlx"},
		"ttl":                {"x-message-ttl", 0},
	} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				for i := range 14 {
					c.queue(fmt.Sprint(i), append([]any{"x-dead-letter-exchange", "amq.fanout"}, arguments...)...)
					c.bind("amq.fanout", "", fmt.Sprint(i))
				}
				c.send(newMessage("amq.fanout", "", "body", message.Properties{}))
				f.must(f.DeleteVHost("/"))
			})
		})
	}
}

func TestReplayIgnoresAForgedExpiration(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.queue("origin")
		c.send(newMessage("", "q", "body", message.Properties{Headers: table(
			"x-parked-reason", "no_route", "x-parked-queue", "origin", "x-parked-expiration", strings.Repeat("0", 300))}))
		page, err := c.Peek(context.Background(), broker.Peek{Queue: "q", Limit: 1})
		f.must(err)
		_, _, err = c.Replay("q", []broker.MessageID{page.Messages[0].ID}, false)
		f.must(err)
		f.expect(c.drain("origin"), "body")
	})
}
