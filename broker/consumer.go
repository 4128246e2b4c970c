package broker

import (
	"slices"

	"postern/broker/store"
)

// maxUnacked bounds a channel's memory when its prefetch is unlimited.
const maxUnacked = 1 << 18

// A Consumer is a channel's subscription to a queue.
type Consumer struct {
	tag       string
	channel   *Channel
	queue     *queue
	noAck     bool
	exclusive bool
	priority  int64

	// The rest is guarded by the transaction.
	unacked   int
	inTurn    bool // it is in its queue's ready list
	stalled   bool // it is in its channel's or its mailbox's stalled list
	cancelled bool
}

// Tag returns the name by which the client knows the consumer.
func (c *Consumer) Tag() string { return c.tag }

// resume gives the consumer a turn again, after those of its priority.
func (c *Consumer) resume() {
	q := c.queue
	if c.inTurn || c.stalled || c.cancelled || q.rules.singleActive && q.consumers[0] != c {
		return
	}
	c.inTurn = true
	q.enqueueConsumer(c)
	q.stir()
}

func resumeAll(stalled []*Consumer) []*Consumer {
	for _, c := range stalled {
		c.stalled = false
		c.resume()
	}
	clear(stalled)
	return stalled[:0]
}

func (q *queue) enqueueConsumer(c *Consumer) {
	i := len(q.ready)
	for i > 0 && q.ready[i-1].priority < c.priority {
		i--
	}
	q.ready = slices.Insert(q.ready, i, c)
}

// nextConsumer returns whose turn it is. Those without room lose their turn
// until whatever they lack resumes them.
func (q *queue) nextConsumer() *Consumer {
	for len(q.ready) > 0 {
		c := q.ready[0]
		hasRoom := c.hasRoom()
		if len(q.ready) == 1 {
			if hasRoom {
				return c
			}
			q.ready = q.ready[:0]
		} else if q.ready = q.ready[1:]; hasRoom {
			q.enqueueConsumer(c)
			return c
		}
		c.inTurn = false
	}
	return nil
}

// hasRoom also arranges for a consumer that has none to be resumed.
func (c *Consumer) hasRoom() bool {
	ch := c.channel
	mailbox := &ch.connection.mailbox
	switch {
	case c.noAck:
	case ch.prefetch > 0 && c.unacked >= ch.prefetch:
		return false
	case ch.sharedPrefetch > 0 && ch.consumerUnacked >= ch.sharedPrefetch || ch.consumerUnacked >= maxUnacked:
		c.stall(&ch.stalled)
		return false
	}
	if mailbox.full() {
		c.stall(&mailbox.stalled)
		return false
	}
	return true
}

func (c *Consumer) stall(list *[]*Consumer) {
	c.stalled = true
	*list = append(*list, c)
}

func (c *Consumer) deliver(l *level, head *store.Entry) {
	c.channel.handOver(l, head, c.noAck, Event{Kind: Delivered, Consumer: c})
}

// handOver takes a queue's first message and posts it to the client.
func (ch *Channel) handOver(l *level, head *store.Entry, noAck bool, event Event) {
	q, ref := l.queue, head.Ref
	ch.lastTag++
	event.Channel, event.Tag, event.Message = ch, ch.lastTag, head.Message
	if len(q.deliveryCounts) > 0 {
		event.Message = q.withDeliveryCount(l, head)
	}
	event.Redelivered = q.take(l, head)
	ch.connection.post(event)
	if noAck {
		q.settle(l, ref)
		return
	}
	deadline := ch.broker.now + q.rules.consumerTimeout
	ch.unacked.add(delivery{tag: ch.lastTag, level: l, ref: ref, consumer: event.Consumer, deadline: deadline})
	ch.broker.remindBy(&ch.timeout, deadline, ch)
	q.unacked++
	if c := event.Consumer; c != nil {
		c.unacked++
		ch.consumerUnacked++
	}
}

// evict ends the consumer from the broker's side.
func (c *Consumer) evict() {
	c.cancel()
	c.channel.connection.post(Event{Kind: Cancelled, Channel: c.channel, Consumer: c})
}

// cancel leaves the consumer's unacknowledged messages with its channel.
func (c *Consumer) cancel() {
	q, ch := c.queue, c.channel
	isThis := func(other *Consumer) bool { return other == c }
	c.cancelled = true
	delete(ch.consumers, c.tag)
	q.consumers, q.ready = slices.DeleteFunc(q.consumers, isThis), slices.DeleteFunc(q.ready, isThis)
	if c.stalled {
		ch.stalled = slices.DeleteFunc(ch.stalled, isThis)
		ch.connection.mailbox.stalled = slices.DeleteFunc(ch.connection.mailbox.stalled, isThis)
	}
	switch {
	case len(q.consumers) > 0:
		if q.rules.singleActive {
			q.consumers[0].resume()
		}
	case q.AutoDelete && ch.err.Load() != ErrShutdown: // A restart is not the consumer's leaving.
		q.delete()
	default:
		q.use()
	}
}
