package broker

import (
	"time"

	"postern/broker/auth"
	"postern/internal/idempotency"
	"postern/message"
)

// PublishOptions are what the HTTP gateway can ask of a publish and AMQP cannot.
type PublishOptions struct {
	Mandatory bool
	// Due, unless zero, is when to route the message. Until then it is on disk.
	// If it is mandatory and then reaches no queue, it is parked.
	Due time.Time
	// Outbox sends the message to the vhost's [OutboxQueue], to be routed by
	// another broker. Its exchange need not exist here.
	Outbox bool
	// Once makes a repeat succeed without publishing again. A claim is durable
	// together with its message, and no consumer gets the message before that.
	Once idempotency.Claim

	value *Value // of Set or PublishOnce, which have no other option
}

// PublishWith is Publish with options. It is not for a transactional channel.
func (ch *Channel) PublishWith(m message.Message, options PublishOptions) error {
	var p parcel
	err := ch.prepare(&p, m, options.Mandatory, options.Outbox)
	// A repeat must succeed even if its exchange has gone since.
	if err != nil && (AsError(err).Code != NotFound || !ch.IsRepeat(options.Once)) {
		return err
	}
	if options.Outbox || !options.Due.IsZero() {
		p.message = withDestiny(p.message, destiny{mandatory: p.mandatory, outbox: options.Outbox})
		p.persistent = true
	}
	ch.staged = append(ch.staged, stagedStep{parcel: p, options: &options})
	return nil
}

// CheckExchange returns why the exchange takes no message of this client, or nil.
// One that is meant for the outbox need not exist here.
func (ch *Channel) CheckExchange(name string, outbox bool) error {
	if outbox {
		return ch.connection.permit(auth.Write, ch.vhost.exchangeResource(name))
	}
	return ch.checkExchange(message.New(message.Parts{Exchange: name}))
}

// IsRepeat reports whether a message with this claim has been published.
func (ch *Channel) IsRepeat(claim idempotency.Claim) (repeat bool) {
	if claim == (idempotency.Claim{}) {
		return false
	}
	ch.broker.begin()
	defer ch.broker.end()
	repeat, _ = ch.broker.keys.window.Check(ch.connection.client.User, claim)
	return repeat
}

// publishWith is publish for a message with options.
func (ch *Channel) publishWith(p *parcel, options *PublishOptions, receipt *Receipt) (logged bool) {
	b, user := ch.broker, ch.connection.client.User
	if p.withheld = options.Once != (idempotency.Claim{}); p.withheld {
		repeat, refusal := b.keys.window.Check(user, options.Once)
		if refusal != nil {
			receipt.Failures = append(receipt.Failures, Failure{Index: receipt.Published, Message: p.message, Refusal: refusal})
		}
		if repeat || refusal != nil {
			receipt.Published++
			return repeat // The first one may not be durable yet.
		}
	}
	failures := len(receipt.Failures)
	if options.Due.IsZero() {
		if options.Outbox {
			p.route = ch.vhost.outbox().route[:]
		}
		logged = ch.publish(p, receipt)
	} else {
		logged = ch.vhost.schedule.add(p, max(options.Due.UnixMilli(), b.now), b.now/tickMilliseconds)
		ch.countPublish(p, true)
		receipt.Published++
	}
	if p.withheld && len(receipt.Failures) == failures {
		b.keys.remember(user, options.Once, logged)
	}
	return logged
}
