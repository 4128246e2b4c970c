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

const (
	headerDeath = "x-death"
	// annotationDied says that x-death is the broker's, and not a publisher's.
	annotationDied = "died"
	// annotationRekeyed says that a dead-letter key has replaced CC and BCC too.
	annotationRekeyed = "rekeyed"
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
	deaths := d.recordDeath(q.Name, reason, b.now)
	d.exchange = q.rules.deadLetterExchange.value
	if key := q.rules.deadLetterKey; key.set {
		d.key, d.annotations = key.value, d.annotations.With(annotationRekeyed, true)
	}
	x := v.exchanges[d.exchange]
	if x == nil {
		v.park(d, ParkedForMissingExchange, q.Name)
		return
	}
	p := b.parcelFor(x, d.message(), persistent)
	inCycle := func(to destination) bool { return to.queue != nil && closesCycle(deaths, to.queue.Name) }
	if slices.ContainsFunc(p.route, inCycle) {
		p.route = slices.DeleteFunc(slices.Clone(p.route), inCycle)
	}
	b.place(&p)
}

// recordDeath updates the headers, and returns x-death: the latest death first.
func (d *draft) recordDeath(queue, reason string, now int64) []any {
	var deaths []any
	if _, diedBefore := d.annotations.Get(annotationDied); diedBefore {
		header, _ := d.Headers.Get(headerDeath)
		deaths = as[[]any](header)
	} else {
		d.annotations = d.annotations.With(annotationDied, true)
		d.noteDeath("x-first-death-", queue, reason)
	}
	d.noteDeath("x-last-death-", queue, reason)

	var death message.Table
	if i := slices.IndexFunc(deaths, func(old any) bool { return deathField(old, "queue") == queue && deathField(old, "reason") == reason }); i >= 0 {
		death = as[message.Table](deaths[i])
		count := &death[slices.IndexFunc(death, func(f message.Field) bool { return f.Name == "count" })]
		count.Value = as[int64](count.Value) + 1
		deaths = slices.Delete(deaths, i, i+1)
	} else {
		death = d.newDeath(queue, reason, now)
	}
	deaths = slices.Insert(deaths, 0, any(death))
	d.setHeader(headerDeath, deaths)
	d.dropExpiration()
	return deaths
}

func (d *draft) noteDeath(prefix, queue, reason string) {
	d.setHeader(prefix+"reason", reason)
	d.setHeader(prefix+"queue", queue)
	d.setHeader(prefix+"exchange", d.exchange)
}

func (d *draft) newDeath(queue, reason string, now int64) message.Table {
	death := message.Table{
		{Name: "count", Value: int64(1)},
		{Name: "reason", Value: reason},
		{Name: "queue", Value: queue},
		{Name: "time", Value: message.Timestamp(now / 1000)},
		{Name: "exchange", Value: d.exchange},
		{Name: "routing-keys", Value: d.visibleKeys()},
	}
	if d.Present&message.HasExpiration != 0 {
		death = slices.Insert(death, 0, message.Field{Name: "original-expiration", Value: d.Expiration})
	}
	return death
}

// visibleKeys returns the routing keys, less one of each in BCC.
func (d *draft) visibleKeys() []any {
	cc, _ := d.Headers.Get(headerCC)
	bcc, _ := d.annotations.Get(headerBCC)
	keys := []any{d.key}
	if _, rekeyed := d.annotations.Get(annotationRekeyed); !rekeyed {
		keys = slices.DeleteFunc(slices.Concat(keys, as[[]any](cc), as[[]any](bcc)), func(key any) bool {
			_, isText := key.(string)
			return !isText
		})
	}
	for _, hidden := range as[[]any](bcc) {
		if i := slices.Index(keys, hidden); i >= 0 {
			keys = slices.Delete(keys, i, i+1)
		}
	}
	return keys
}

func deathField(death any, name string) string {
	value, _ := as[message.Table](death).Get(name)
	return as[string](value)
}

// closesCycle reports whether a message would return to a queue that it died
// in, with no client having rejected it since. It would then circle for ever.
func closesCycle(deaths []any, queue string) bool {
	for _, death := range deaths {
		if deathField(death, "reason") == diedRejected {
			return false
		}
		if deathField(death, "queue") == queue {
			return true
		}
	}
	return false
}
