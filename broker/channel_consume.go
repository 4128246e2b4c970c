package broker

import (
	"cmp"

	"postern/broker/auth"
	"postern/message"
)

// A ConsumerSpec describes a consumer.
type ConsumerSpec struct {
	Queue     string
	Tag       string // the broker makes one up if it is empty
	NoAck     bool   // a message is settled as it is sent
	Exclusive bool   // a quorum queue ignores it, as in RabbitMQ
	Arguments message.Table
	// Prefetch, unless 0, takes the place of the channel's for this consumer.
	Prefetch int
	// SettlesAlone keeps a multiple ack or reject of one of its deliveries from
	// covering those of the channel's other consumers.
	SettlesAlone bool
}

func (spec *ConsumerSpec) excludesOthers(q *queue) bool { return spec.Exclusive && !q.quorum }

// Consume starts a consumer and returns its tag. Events may come at once.
func (ch *Channel) Consume(spec ConsumerSpec) (tag string, err error) {
	if tag = spec.Tag; tag == "" {
		tag = madeUpName("amq.ctag-")
	}
	return tag, ch.do(func() (bool, error) {
		if spec.Queue, err = ch.queueName(spec.Queue); err != nil {
			return false, err
		}
		if ch.consumers[tag] != nil {
			return false, NotAllowed.Errorf("attempt to reuse consumer tag '%s'", tag)
		}
		q, err := ch.queueToConsume(spec)
		if err != nil {
			return false, err
		}
		c := &Consumer{tag: tag, channel: ch, queue: q, noAck: spec.NoAck, exclusive: spec.excludesOthers(q), arguments: spec.Arguments}
		c.prefetch, c.settlesAlone = spec.Prefetch, spec.SettlesAlone
		priority, _ := spec.Arguments.Get("x-priority")
		c.priority, _ = message.Integer(priority)
		if ch.consumers == nil {
			ch.consumers = map[string]*Consumer{}
		}
		ch.consumers[tag], q.consumers = c, append(q.consumers, c)
		q.elect()
		c.resume()
		return false, nil
	})
}

func (ch *Channel) queueToConsume(spec ConsumerSpec) (*queue, error) {
	if spec.Queue == DirectReplyTo {
		return ch.openReplyQueue(spec)
	}
	q, err := ch.queue(spec.Queue, auth.Read)
	if err != nil {
		return nil, err
	}
	if err := q.checkConsumerArguments(spec.Arguments); err != nil {
		return nil, err
	}
	if alone := spec.excludesOthers(q); len(q.consumers) > 0 && (alone || q.consumers[0].exclusive) || alone && q.rules.singleActive {
		return nil, AccessRefused.Errorf("%v in exclusive use", q.resource())
	}
	return q, nil
}

// Cancel ends a consumer, if there is one with this tag. What it has not
// acknowledged stays with the channel.
func (ch *Channel) Cancel(tag string) error {
	return ch.do(func() (bool, error) {
		if c := ch.consumers[tag]; c != nil {
			if c.queue == ch.replyQueue {
				ch.replyQueue = nil
			}
			cancel(c)
		}
		return false, nil
	})
}

// SetPrefetch limits the unacknowledged deliveries of each of the channel's
// consumers, running ones too, or if shared, of all together. 0 is no limit.
// As in RabbitMQ, a limit for each lifts the shared one.
func (ch *Channel) SetPrefetch(count int, shared bool) error {
	return ch.do(func() (bool, error) {
		if shared {
			ch.sharedPrefetch = count
		} else {
			ch.prefetch, ch.sharedPrefetch = count, 0
		}
		ch.reopen()
		for _, c := range ch.consumers {
			c.resume()
		}
		return false, nil
	})
}

// reopen lets the consumers have what the shared prefetch allows.
func (ch *Channel) reopen() {
	ch.sharedRoom = cmp.Or(ch.sharedPrefetch, maxUnacked)
	ch.stalled = resumeAll(ch.stalled)
}

// Get posts a queue's first message as a [Got] event, and reports whether there
// was one.
func (ch *Channel) Get(queueName string, noAck bool) (found bool, err error) {
	for {
		var retry <-chan struct{}
		err := ch.do(func() (bool, error) {
			q, err := ch.queue(queueName, auth.Read)
			if err == nil {
				found, retry, err = ch.get(q, noAck)
			}
			return false, err
		})
		if retry == nil {
			return found, err
		}
		if err := awaitLoad(retry); err != nil {
			return false, err
		}
	}
}

// get returns a channel to wait for if it cannot tell yet.
func (ch *Channel) get(q *queue, noAck bool) (found bool, retry <-chan struct{}, err error) {
	if ch.unacked.open >= maxUnacked && !noAck {
		return false, nil, PreconditionFailed.Errorf("the channel has %d unacknowledged messages: acknowledge some first", maxUnacked)
	}
	q.use()
	q.headWatched = false
	q.run()
	l, head := q.head()
	switch {
	case l == nil:
		ch.count(q, CountGotEmpty)
		return false, nil, nil
	case l.Damage() != nil:
		return false, nil, l.Damage()
	case head == nil || l.expiry(head) <= ch.broker.now || q.overflows():
		return false, q.nextRun(), nil
	}
	mailbox := &ch.connection.mailbox
	got := len(mailbox.events)
	ch.handOver(l, head, noAck, Event{Kind: Got})
	q.run() // What has expired behind it does not count.
	messages, _ := q.length()
	mailbox.events[got].Remaining = uint32(messages)
	return true, nil, nil
}
