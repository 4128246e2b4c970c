package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

// RabbitMQ takes this name as a reply_to only on the channel that consumes it,
// and swaps it for that consumer's address. The address works from any channel.
// So once it is known the consumer's channel never publishes, and no caller's
// message can make the broker close it.
//
// The broker tells the address only in passing. A probe that is returned as
// unroutable has it, but that takes write permission on the default exchange.
// Failing that, each request goes out on a consumer's channel of its own, and the
// first to get a reply, which has the address as its routing key, is kept.
const directReplyTo = "amq.rabbitmq.reply-to"

var errTooManyConsumers = fmt.Errorf("%w: too many requests are waiting for this login's first reply", pool.ErrUnavailable)

// replies is a connection's state of direct reply-to.
type replies struct {
	mutex     sync.Mutex // guards the rest, and each consumer's fields; never held across a wait
	chosen    *replyConsumer
	consumers int
	probing   chan struct{} // closes when the probe in progress ends
	refused   bool          // a probe does not work for this login
}

type replyConsumer struct {
	*Channel
	address string // empty unless it has been chosen
	closed  bool
}

// Request implements [pool.Channel].
func (c *Channel) Request(deadline time.Time, request pool.Publishing, call *pool.Call) error {
	address, err := c.conn.replyAddress(deadline, call.Inbox())
	if err != nil {
		return err
	}
	if address == "" {
		own, err := c.conn.consumeReplies(deadline, call.Inbox())
		if err != nil {
			return err
		}
		call.OnClose(func() { c.conn.replies.closeUnlessChosen(own) })
		return own.publishOne(deadline, call.Stamp(request, directReplyTo))
	}
	return c.publishOne(deadline, call.Stamp(request, address))
}

func (c *Channel) publishOne(deadline time.Time, batch []pool.Publishing) error {
	c.Publish(deadline, batch)
	return batch[0].Outcome
}

// replyAddress is empty if only a reply can tell it.
func (c *Conn) replyAddress(deadline time.Time, inbox *pool.Inbox) (string, error) {
	r := &c.replies
	for {
		r.mutex.Lock()
		chosen, refused, probing := r.chosen, r.refused, r.probing
		if chosen == nil && !refused && probing == nil {
			r.probing = make(chan struct{})
		}
		r.mutex.Unlock()
		switch {
		case chosen != nil:
			return chosen.address, nil
		case refused:
			return "", nil
		case probing == nil:
			if err := c.probeReplyAddress(deadline, inbox); err != nil {
				return "", err
			}
			continue
		}
		select {
		case <-probing:
		case <-time.After(time.Until(deadline)):
			return "", errSlowAnswer
		}
	}
}

// probeReplyAddress chooses a consumer or notes a refusal, unless it fails.
func (c *Conn) probeReplyAddress(deadline time.Time, inbox *pool.Inbox) error {
	r, refused := &c.replies, false
	defer func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		close(r.probing)
		r.probing, r.refused = nil, refused
	}()
	consumer, err := c.consumeReplies(deadline, inbox)
	if err != nil {
		return err
	}
	defer r.closeUnlessChosen(consumer)
	returns := consumer.channel.NotifyReturn(make(chan amqp.Return, 1))
	properties, _ := (&message.Properties{ReplyTo: directReplyTo}).Append(nil)
	probe := message.New(message.Parts{RoutingKey: "amq.postern.probe." + rand.Text(), Properties: properties})
	switch err := consumer.publishOne(deadline, []pool.Publishing{{Message: probe, Mandatory: true}}); {
	case errors.Is(err, pool.ErrUnavailable), errors.Is(err, pool.ErrUnconfirmed):
		return c.unavailable(errSlowAnswer) // whatever became of the probe, the request was not sent
	case len(returns) > 0:
		refused = !r.choose(consumer, (<-returns).ReplyTo)
	default:
		refused = true
	}
	return nil
}

// consumeReplies opens a channel whose replies go to the inbox until it closes.
func (c *Conn) consumeReplies(deadline time.Time, inbox *pool.Inbox) (*replyConsumer, error) {
	r := &c.replies
	defer r.count(-1)
	// The other half of the channels is for those who publish.
	if r.count(1) > int(c.connection.Config.ChannelMax)/2 {
		return nil, errTooManyConsumers
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	opened, err := c.openChannel(ctx)
	if err != nil {
		return nil, err
	}
	consumer := &replyConsumer{Channel: opened}
	err = c.Await(ctx, func() error {
		deliveries, err := opened.channel.Consume(directReplyTo, "", true, false, false, false, nil)
		if err == nil {
			r.count(1)
			go c.forwardReplies(consumer, deliveries, inbox)
		}
		return err
	})
	if err != nil {
		r.closeUnlessChosen(consumer)
		return nil, cmp.Or(channelRefusal(err), c.unavailable(err))
	}
	return consumer, nil
}

func (c *Conn) forwardReplies(consumer *replyConsumer, deliveries <-chan amqp.Delivery, inbox *pool.Inbox) {
	r := &c.replies
	for delivery := range deliveries {
		r.choose(consumer, delivery.RoutingKey)
		if reply, err := FromDelivery(&delivery); err == nil {
			inbox.Deliver(delivery.CorrelationId, reply)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.consumers--
	consumer.closed = true
	if r.chosen == consumer {
		r.chosen = nil
		go consumer.channel.Close() // the broker may have cancelled only the consumer
		inbox.Abort()
	} else if c.connection.IsClosed() {
		inbox.Abort()
	}
}

func (r *replies) count(change int) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.consumers += change
	return r.consumers
}

// choose makes a consumer the connection's, unless it has one. It reports whether it has one now.
func (r *replies) choose(consumer *replyConsumer, address string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.chosen == nil && !consumer.closed && strings.HasPrefix(address, directReplyTo+".") {
		r.chosen, consumer.address = consumer, address
	}
	return r.chosen != nil
}

func (r *replies) closeUnlessChosen(consumer *replyConsumer) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.chosen != consumer {
		consumer.closed = true
		consumer.Close()
	}
}
