package broker

import (
	"cmp"
	"slices"

	"postern/broker/store"
	"postern/message"
)

// Why a message dies, as x-death says it.
const (
	diedRejected        = "rejected"
	diedExpired         = "expired"
	diedOfLength        = "maxlen"
	diedOfDeliveryLimit = "delivery_limit"
)

// A doomed message was taken, and is dead-lettered once it is in memory.
type doomed struct {
	level  *level
	ref    store.Ref
	reason string
}

// doom discards a message that was delivered.
func (q *queue) doom(l *level, ref store.Ref, reason string) {
	if !q.rules.deadLetterExchange.set || q.deleted {
		q.settle(l, ref)
		q.countDiscard()
		return
	}
	q.doomed = append(q.doomed, doomed{l, ref, reason})
	q.stir()
}

// buryDoomed goes as far as it can without waiting.
func (q *queue) buryDoomed() {
	if len(q.doomed) > 0 {
		q.offerWaiting() // A dead letter may come straight back, and goes behind them.
	}
	if len(q.doomed) > 1 && q.rules.maxPriority > 0 {
		slices.SortStableFunc(q.doomed, func(a, b doomed) int { return cmp.Compare(b.level.priority, a.level.priority) })
	}
	for len(q.doomed) > 0 {
		d := q.doomed[0]
		loaded := d.level.Fetch(d.ref)
		if loaded == nil || q.mustPause() {
			return
		}
		entry := *loaded
		q.doomed = q.doomed[1:]
		q.discard(d.level, &entry, d.reason)
	}
}

// discard settles a message that was taken, and dead-letters it in the same step.
func (q *queue) discard(l *level, e *store.Entry, reason string) {
	q.settle(l, e.Ref)
	q.countDiscard()
	q.vhost.broker.discardsLeft--
	q.deadLetter(e.Message, e.Persistent, reason)
}

// turnAway dead-letters a message that the queue has refused. That one has no
// place to wait for a later step, so far past this step's share it is parked.
func (q *queue) turnAway(p *parcel) {
	b := q.vhost.broker
	if b.discardsLeft--; b.discardsLeft < -discardsPerStep && q.rules.deadLetterExchange.set {
		q.vhost.park(draftOf(p.message), ParkedForFullQueue, q.Name)
		return
	}
	q.deadLetter(p.message, p.persistent, diedOfLength)
}

func (q *queue) deadLetter(m message.Message, persistent bool, reason string) {
	if !q.rules.deadLetterExchange.set {
		return
	}
	v, b := q.vhost, q.vhost.broker
	d := draftOf(m)
	d.space = b.draftSpace[:0]
	others := d.recordDeath(q.Name, reason, b.now)
	d.Exchange = q.rules.deadLetterExchange.value
	if key := q.rules.deadLetterKey; key.set {
		d.RoutingKey = key.value
		d.annotate(annotationRekeyed, true)
	}
	x := v.exchanges[d.Exchange]
	if x == nil {
		v.park(d, ParkedForMissingExchange, q.Name)
		return
	}
	p := b.parcelFor(x, d.message(), persistent)
	inCycle := func(to destination) bool {
		return to.queue != nil && reason != diedRejected && (to.queue.Name == q.Name || closesCycle(others, to.queue.Name))
	}
	if slices.ContainsFunc(p.route, inCycle) {
		p.route = slices.DeleteFunc(slices.Clone(p.route), inCycle)
	}
	b.place(&p)
}
