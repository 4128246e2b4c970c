package broker

import (
	"bytes"
	"cmp"

	"postern/broker/auth"
	"postern/message"
)

// A stagedStep is a publish or, if it has no message, an ack or a change of a value.
type stagedStep struct {
	parcel
	options  *PublishOptions // mostly nil
	tag      uint64
	multiple bool
}

func (s *stagedStep) isAck() bool { return s.message.Wire() == nil && s.options == nil }

// A Receipt says what became of the messages of one Flush or Commit.
type Receipt struct {
	// Published counts the messages. Those that are not in Failures succeeded.
	Published int
	Failures  []Failure
	// Commit, unless nil, must succeed before any of this is told to a client.
	Commit *Commit
}

// A Failure is a message that did not reach every queue that it should have.
type Failure struct {
	Index      int // among the receipt's messages
	Message    message.Message
	Unroutable bool  // it was mandatory, and reached no queue
	Rejected   bool  // a full queue refused it; others may have it
	Refusal    error // why its idempotency key was refused
}

// MaxMessageSize returns the size of the largest body.
func (b *Broker) MaxMessageSize() int { return b.config.MaxMessageSize }

// CheckSize refuses a body that is too large, so that it need not be read.
func (b *Broker) CheckSize(bodySize uint64) error {
	if limit := b.config.MaxMessageSize; bodySize > uint64(limit) {
		return PreconditionFailed.Errorf("message size %d is larger than configured max size %d", bodySize, limit)
	}
	return nil
}

// Publish checks and routes a message, and stages it for Flush.
func (ch *Channel) Publish(m message.Message, mandatory bool) error {
	var step stagedStep
	err := ch.prepare(&step.parcel, m, mandatory, false)
	if err == nil {
		ch.staged = append(ch.staged, step)
	}
	return err
}

// prepare fills in a parcel. It needs no transaction.
func (ch *Channel) prepare(p *parcel, m message.Message, mandatory, forwarded bool) (err error) {
	var summary message.Summary
	if err := m.Properties().Summarize(&summary); err != nil {
		return FrameError.Errorf("the properties are %v", err)
	}
	if err := ch.broker.CheckSize(uint64(len(m.Body()))); err != nil {
		return err
	}
	p.message, p.priority, p.persistent, p.mandatory = m, summary.Priority, summary.DeliveryMode == message.Persistent, mandatory
	// Of several faults, the one to report is the one that RabbitMQ meets first.
	const needsChecking = message.HasHeaders | message.HasExpiration | message.HasReplyTo
	if summary.Present&needsChecking != 0 {
		if p.message, err = ch.admit(m, &summary); err != nil {
			if !forwarded {
				err = cmp.Or(ch.checkExchange(m), err)
			}
			return err
		}
	}
	if forwarded {
		err = ch.connection.permitForwarding(p.message, summary.Headers)
	} else {
		err = ch.route(p, summary.Headers)
	}
	if err == nil && summary.Present&message.HasUserID != 0 {
		return ch.connection.permitUserID(summary.UserID)
	}
	return err
}

func (c *Connection) permitUserID(id string) error {
	if id == c.client.User || c.client.Internal || c.currentAccess().HasTag("impersonator") {
		return nil
	}
	return PreconditionFailed.Errorf("user_id property set to '%s' but authenticated user was '%s'", id, c.client.User)
}

// A cachedRoute spares a publisher that repeats itself all locks and lookups.
type cachedRoute struct {
	address          []byte
	exchange         *exchange
	route            []destination
	topology, access uint64 // the versions that it holds for
}

// route fills in a parcel's exchange and route. It needs no transaction.
func (ch *Channel) route(p *parcel, headers message.RawTable) error {
	m, v, cache := p.message, ch.vhost, &ch.lastRoute
	topology, access := v.version.Load(), ch.broker.users.Version()
	if cache.topology == topology && cache.access == access && bytes.Equal(cache.address, m.Address()) &&
		len(appendExtraKeys(nil, headers, m.Annotations())) == 0 {
		p.exchange, p.route = cache.exchange, cache.route
		return nil
	}
	v.topology.RLock()
	defer v.topology.RUnlock()
	x, err := ch.exchangeFor(m)
	if err != nil {
		return err
	}
	if x.topic {
		if err := ch.connection.permitKeys(x.resource(), m, headers); err != nil {
			return err
		}
	}
	p.exchange, p.route = x, keep(ch.router.route(x, m, headers))
	if ch.router.keyOnly {
		*cache = cachedRoute{append(cache.address[:0], m.Address()...), x, p.route, topology, access}
	}
	return nil
}

// exchangeFor needs the topology lock, and no transaction.
func (ch *Channel) exchangeFor(m message.Message) (*exchange, error) {
	r := ch.vhost.exchangeResource(m.Exchange())
	if err := ch.connection.permit(auth.Write, r); err != nil {
		return nil, err
	}
	switch x := ch.vhost.exchanges[r.name]; {
	case x == nil:
		return nil, r.notFound()
	case x.Internal:
		return nil, AccessRefused.Errorf("cannot publish to internal %v", r)
	default:
		return x, nil
	}
}

func (ch *Channel) checkExchange(m message.Message) error {
	ch.vhost.topology.RLock()
	defer ch.vhost.topology.RUnlock()
	_, err := ch.exchangeFor(m)
	return err
}

// Flush carries out the staged publishes and acks, in order. An error is about
// an ack, or says that the channel is closed; the receipt covers what came before.
func (ch *Channel) Flush() (receipt Receipt, err error) {
	if len(ch.staged) == 0 {
		return receipt, nil
	}
	ch.broker.begin()
	err = ch.Err()
	var logged bool
	for i := 0; i < len(ch.staged) && err == nil; i++ {
		switch step := &ch.staged[i]; {
		case step.isAck():
			err = ch.settle(step.tag, step.multiple, acknowledge)
			if i+1 < len(ch.staged) && !ch.staged[i+1].isAck() {
				ch.broker.runQueues() // The ack may make room in a full queue.
			}
		case step.options != nil && step.options.value != nil:
			ch.setValue(step, &receipt)
			logged = true
		case step.options != nil:
			logged = ch.publishWith(&step.parcel, step.options, &receipt) || logged
		case ch.transaction != nil:
			err = ch.holdPublish(step.parcel)
		default:
			logged = ch.publish(&step.parcel, &receipt) || logged
		}
	}
	if ch.confirming {
		ch.broker.confirmsDue += uint64(receipt.Published)
	}
	receipt.Commit = ch.broker.endOrCommit(logged)
	clear(ch.staged)
	ch.staged = ch.staged[:0]
	return receipt, err
}

// publish places a client's message and adds it to the receipt.
func (ch *Channel) publish(p *parcel, receipt *Receipt) (logged bool) {
	ch.broker.discardsLeft += discardsPerCopy * len(p.route)
	result := ch.broker.place(p)
	ch.countPublish(p, result.routed)
	if unroutable := p.mandatory && !result.routed; unroutable || result.rejected {
		receipt.Failures = append(receipt.Failures, Failure{Index: receipt.Published, Message: p.message, Unroutable: unroutable, Rejected: result.rejected})
	}
	receipt.Published++
	return result.logged
}

// EnableConfirms notes that the client wants confirms, which rules transactions
// out. Receipts are the same either way.
func (ch *Channel) EnableConfirms() error {
	return ch.do(func() (bool, error) {
		if ch.transaction != nil {
			return false, PreconditionFailed.Errorf("cannot switch from tx to confirm mode")
		}
		if !ch.confirming { // CountConfirms may be reading it.
			ch.confirming = true
		}
		return false, nil
	})
}

// CountConfirms notes that the client is being told the outcomes of a receipt.
// Any goroutine may call it.
func (ch *Channel) CountConfirms(messages int) {
	if ch.confirming {
		ch.broker.confirmsSent.Add(uint64(messages))
	}
}
