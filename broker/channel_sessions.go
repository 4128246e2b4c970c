package broker

import (
	"postern/broker/auth"
	"postern/message"
)

// These are for protocols whose clients have state beside their queues.

// Set stages a change to the vhost's [Annex] for Flush. It is durable together
// with all else that is staged, when the receipt's commit is.
func (ch *Channel) Set(value Value) {
	ch.staged = append(ch.staged, stagedStep{options: &PublishOptions{value: &value}})
}

// PublishOnce is Publish for a message that must not be taken twice. No consumer
// gets it before it is durable. The proof, unless nil, is set in the same step,
// provided that no queue rejects the message.
func (ch *Channel) PublishOnce(m message.Message, mandatory bool, proof *Value) error {
	step := stagedStep{withheld: true, proved: proof != nil}
	if proof != nil {
		step.options = &PublishOptions{value: proof}
	}
	err := ch.prepare(&step.parcel, m, mandatory, false)
	if err == nil {
		ch.staged = append(ch.staged, step)
	}
	return err
}

// setValue carries out a step of Set or PublishOnce.
func (ch *Channel) setValue(step *stagedStep, receipt *Receipt) {
	if step.message.Wire() != nil {
		before := len(receipt.Failures)
		if ch.publish(&step.parcel, receipt); len(receipt.Failures) > before && receipt.Failures[before].Rejected {
			return
		}
	}
	ch.vhost.annex.set(*step.options.value)
}

// CheckPublish returns what Publish would, and stages nothing.
func (ch *Channel) CheckPublish(m message.Message) error {
	return ch.prepare(&parcel{}, m, false, false)
}

// AckAndSet acknowledges deliveries and changes the vhost's [Annex] in one step.
// If hurry is set it returns the commit to wait for. Unlike the channel's other
// methods, it may be called at any time, by any goroutine.
func (ch *Channel) AckAndSet(tags []uint64, values []Value, hurry bool) (*Commit, error) {
	ch.broker.begin()
	err := ch.Err()
	for i := 0; i < len(tags) && err == nil; i++ {
		err = ch.settle(tags[i], false, acknowledge)
	}
	for i := 0; i < len(values) && err == nil; i++ {
		ch.vhost.annex.set(values[i])
	}
	return ch.broker.endOrCommit(hurry && err == nil), err
}

// Deposit puts messages that a front end has kept straight into a queue. Like
// binding, that takes the permission to write to the queue.
func (ch *Channel) Deposit(queueName string, messages []message.Message) error {
	return ch.do(func() (bool, error) {
		q, err := ch.queue(queueName, auth.Write)
		for i := 0; i < len(messages) && err == nil; i++ {
			persistent := summarize(messages[i]).DeliveryMode == message.Persistent
			ch.broker.place(&parcel{message: messages[i], route: q.route[:], persistent: persistent})
		}
		return false, err
	})
}

// Yield keeps out of a queue, until a restart, what is also routed to the
// preferred one. A client who consumes both so gets each message once.
func (ch *Channel) Yield(queueName, preferredName string) error {
	return ch.do(func() (bool, error) {
		q, err := ch.queue(queueName, auth.Configure)
		if err != nil {
			return false, err
		}
		preferred, err := ch.queue(preferredName, auth.Read)
		if err == nil {
			ch.vhost.rewire(func() { q.yieldsTo = preferred })
		}
		return false, err
	})
}
