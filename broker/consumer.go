package broker

import (
	"cmp"
	"slices"

	"postern/broker/store"
	"postern/message"
)

// maxUnacked bounds a channel's memory when its prefetch is unlimited.
const maxUnacked = 1 << 18

// A Consumer is a channel's subscription to a queue.
type Consumer struct {
	tag          string
	channel      *Channel
	queue        *queue
	noAck        bool
	exclusive    bool
	priority     int64
	arguments    message.Table
	prefetch     int
	settlesAlone bool

	// The rest is guarded by the transaction.
	unacked   int
	inTurn    bool // it is in its queue's ready list
	stalled   bool // it is in its channel's or its mailbox's stalled list
	outranked bool // it is a single active consumer that must hand over
	cancelled bool
}

// Tag returns the name by which the client knows the consumer.
func (c *Consumer) Tag() string { return c.tag }

// NoAck reports whether its messages are settled as they are sent.
func (c *Consumer) NoAck() bool { return c.noAck }

// resume gives the consumer a turn again, after those of its priority.
func (c *Consumer) resume() {
	q := c.queue
	if c.inTurn || c.stalled || c.cancelled || q.rules.singleActive && (q.active != c || c.outranked) {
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

// offer delivers the first message to whoever's turn it is, if anybody has room.
// Those without lose their turn until whatever they lack resumes them.
func (q *queue) offer(l *level, head *store.Entry) (delivered bool) {
	for !delivered && len(q.ready) > 0 {
		c := q.ready[0]
		if delivered = c.hasRoom(); delivered {
			c.channel.handOver(l, head, c.noAck, Event{Kind: Delivered, Consumer: c})
		}
		// A quorum queue does not wait for a consumer's next turn to see that it is full.
		c.inTurn = delivered && (!q.quorum || !c.full())
		switch {
		case len(q.ready) > 1:
			if q.ready = q.ready[1:]; c.inTurn {
				q.enqueueConsumer(c)
			}
		case !c.inTurn:
			q.ready = q.ready[:0]
		}
	}
	return delivered
}

func (c *Consumer) full() bool {
	limit := c.prefetch
	if limit == 0 {
		limit = c.channel.prefetch
	}
	return limit > 0 && c.unacked >= limit
}

// elect chooses the single active consumer: the oldest of the highest priority.
// A classic queue keeps the one it has. A quorum queue gives that one no more
// once it is outranked, and replaces it when it has settled all.
func (q *queue) elect() {
	active := q.active
	if !q.rules.singleActive || len(q.consumers) == 0 || active != nil && !q.quorum {
		return
	}
	best := slices.MaxFunc(q.consumers, func(a, b *Consumer) int { return cmp.Compare(a.priority, b.priority) })
	switch {
	case active == nil:
		q.active = best
	case active.outranked || best.priority > active.priority:
		q.ready, active.inTurn = q.ready[:0], false
		if active.outranked = active.unacked > 0; !active.outranked {
			q.active = best
		}
	}
	q.active.resume()
}

// hasRoom also arranges for a consumer that has none to be resumed.
func (c *Consumer) hasRoom() bool {
	ch := c.channel
	mailbox := &ch.connection.mailbox
	switch {
	case c.full():
		return false
	case ch.consumerUnacked >= ch.sharedRoom && !isReplyAddress(c.queue.Name):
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

// handOver takes a queue's first message and posts it to the client.
func (ch *Channel) handOver(l *level, head *store.Entry, noAck bool, event Event) {
	q, ref := l.queue, head.Ref
	ch.lastTag++
	event.Channel, event.Tag, event.Message = ch, ch.lastTag, head.Message
	event.Sequence, event.Waited = uint32(ref.Seq), uint32(uint64(max(ch.broker.now-head.Time, 0))/1000)
	if len(q.deliveryCounts) > 0 {
		event.Message = q.withDeliveryCount(l, head)
	}
	event.Redelivered = q.take(l, head)
	ch.connection.post(event)
	ch.countHandOver(q, &event, noAck)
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

// evict ends consumers from the broker's side.
func evict(consumers []*Consumer) {
	cancel(consumers...)
	for _, c := range slices.Backward(consumers) {
		c.channel.connection.post(Event{Kind: Cancelled, Channel: c.channel, Consumer: c})
	}
}

// cancel leaves the consumers' unacknowledged messages with their channels. It
// goes through each list once, however many of them are in it.
func cancel(consumers ...*Consumer) {
	for _, c := range consumers {
		c.cancelled, c.queue.deserted = true, true
		delete(c.channel.consumers, c.tag)
	}
	unstall := func(c *Consumer) bool {
		c.stalled = !c.cancelled
		return c.cancelled
	}
	for _, c := range consumers {
		ch := c.channel
		if mailbox := &ch.connection.mailbox; c.stalled {
			ch.stalled, mailbox.stalled = slices.DeleteFunc(ch.stalled, unstall), slices.DeleteFunc(mailbox.stalled, unstall)
		}
		if c.queue.deserted {
			c.queue.dropCancelled(ch.err.Load() == ErrShutdown)
		}
	}
}

func (q *queue) dropCancelled(shuttingDown bool) {
	isCancelled := func(c *Consumer) bool { return c.cancelled }
	q.consumers, q.ready, q.deserted = slices.DeleteFunc(q.consumers, isCancelled), slices.DeleteFunc(q.ready, isCancelled), false
	if q.active != nil && q.active.cancelled {
		q.active = nil
	}
	switch {
	case len(q.consumers) > 0:
		q.elect()
	case q.AutoDelete && !shuttingDown: // A restart is not the consumer's leaving.
		q.delete()
	default:
		q.use()
	}
}
