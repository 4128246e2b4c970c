package broker

import (
	"math"
	"strconv"

	"postern/broker/store"
	"postern/message"
)

const (
	never = math.MaxInt64
	// discardsPerStep keeps a mass expiry, or queues that dead-letter into each
	// other, from holding everybody else up.
	discardsPerStep = 1024
	// discardsPerCopy more are allowed for each queue that a client publishes to,
	// so that a large batch leaves no queue over its limit.
	discardsPerCopy = 4
	// congestionPause is how many milliseconds background work yields to the disk.
	congestionPause = 10
)

// stir has the queue run before the transaction ends.
func (q *queue) stir() {
	if !q.stirred {
		q.stirred = true
		b := q.vhost.broker
		b.stirred = append(b.stirred, q)
	}
}

// nextRun returns a channel that is closed when a queue that had to wait, for
// the disk or for its turn, goes on.
func (q *queue) nextRun() <-chan struct{} {
	if q.resumed == nil {
		q.resumed = make(chan struct{})
	}
	return q.resumed
}

func (q *queue) resume() {
	if q.resumed != nil {
		close(q.resumed)
		q.resumed = nil
	}
	q.headWatched = false
	q.stir()
}

// head returns the first ready message. With a level and no entry, that message
// is on its way from disk, and the queue will run when it is here.
func (q *queue) head() (*level, *store.Entry) {
	for _, l := range q.levels {
		if l.Len() > 0 {
			return l, l.Head()
		}
	}
	return nil, nil
}

// run delivers what consumers have room for, and discards what has expired or
// overflows.
func (q *queue) run() {
	if q.running {
		return
	}
	q.running = true
	defer func() { q.running, q.fresh, q.refilled = false, false, false }()
	if q.deleted {
		q.windUp()
		return
	}
	b := q.vhost.broker
	q.buryDoomed()
	for len(q.ready) > 0 || !q.headWatched || q.overflows() {
		l, head := q.head()
		if head == nil {
			return
		}
		expires := l.expiry(head)
		// A new message is offered to consumers before its time to live of 0, or the
		// length limit, counts. One that came back to a classic queue is not.
		var reason string
		switch {
		case q.refilled && q.overflows():
			reason = diedOfLength
		case q.mayDeliver(expires) && q.offer(l, head):
			continue
		case q.overflows() && (expires > b.now || q.fresh || !q.quorum): // A quorum queue expires first.
			reason = diedOfLength
		case expires <= b.now:
			reason = diedExpired
		default:
			q.watchHead(expires)
			return
		}
		if q.mustPause() {
			return
		}
		entry := *head
		q.take(l, head)
		q.discard(l, &entry, reason)
	}
}

func (q *queue) mayDeliver(expires int64) bool {
	now := q.vhost.broker.now
	return expires > now || q.fresh && expires == now
}

// offerWaiting is the part of run that discards nothing, and so may interrupt it.
func (q *queue) offerWaiting() {
	for len(q.ready) > 0 && !q.refilled {
		if l, head := q.head(); head == nil || !q.mayDeliver(l.expiry(head)) || !q.offer(l, head) {
			return
		}
	}
}

func (q *queue) watchHead(expires int64) {
	q.headWatched = true
	if expires != never {
		q.vhost.broker.remindBy(&q.reminder, expires, q)
	}
}

// mustPause reports whether discarding has to wait, and if so sets a reminder.
func (q *queue) mustPause() bool {
	b := q.vhost.broker
	switch {
	case q.rules.deadLetterExchange.set && b.store.Congested() != nil:
		b.remindBy(&q.reminder, b.now+congestionPause, q)
	case b.discardsLeft <= 0:
		b.remindBy(&q.reminder, b.now, q)
	default:
		return false
	}
	return true
}

func (q *queue) take(l *level, head *store.Entry) (again bool) {
	q.headWatched = false
	return l.Take(head)
}

// expiry returns when a message's time to live ends.
func (l *level) expiry(e *store.Entry) int64 {
	expires := int64(never)
	if ttl := l.ttlOf(e.Seq); ttl.set {
		expires = e.Time + ttl.value
	}
	if e.Message.Properties().Has(message.HasExpiration) && !l.queue.isOutbox() {
		ttl, _ := strconv.ParseInt(summarize(e.Message).Expiration, 10, 64)
		expires = min(expires, e.Time+ttl)
	}
	return expires
}

// overflows reports whether the head must go to make room.
func (q *queue) overflows() bool {
	return q.rules.limited && q.rules.overflow == dropHead && q.rules.exceededBy(q.length())
}

// refuses reports whether the queue is too full to take a message.
func (q *queue) refuses(p *parcel) bool {
	if q.rules.overflow == dropHead {
		return false
	}
	messages, bytes := q.length()
	return q.rules.exceededBy(messages+1, bytes+int64(len(p.message.Body())))
}

// settle removes a message that was taken.
func (q *queue) settle(l *level, ref store.Ref) {
	l.Settle(ref)
	if len(q.deliveryCounts) > 0 {
		q.forgetDeliveryCount(deliveryKey{l.priority, ref.Seq})
	}
}

// requeue makes a message that was delivered ready again, in its old place.
func (q *queue) requeue(l *level, ref store.Ref) {
	if q.deleted {
		return
	}
	if q.quorum && q.countDelivery(l, ref) > q.rules.deliveryLimit {
		q.doom(l, ref, diedOfDeliveryLimit)
		return
	}
	l.Return(ref)
	q.headWatched, q.refilled = false, !q.quorum
	q.stir()
}
