package broker

import (
	"cmp"
	"fmt"
	"slices"

	"postern/broker/auth"
	"postern/broker/store"
	"postern/message"
)

// The most that one replay moves, since it is one step.
const (
	MaxReplayMessages = 10_000
	maxReplayBytes    = 64 << 20
)

// A ReplayStep says where one message goes back to.
type ReplayStep struct {
	ID MessageID
	// Queue is where it died. If that is empty it was in none, and is routed again.
	Queue string
	// Exchange and RoutingKey are those that it will have.
	Exchange, RoutingKey string
	// Problem says why it cannot go, or is empty.
	Problem string
}

type replayed struct {
	ReplayStep
	level *level
	ref   store.Ref
	parcel
}

// Replay sends dead or parked messages back to where they died: all of them, in
// one durable step, or if any has a problem, none. With preview it only plans.
// The steps are in the order of the queue.
func (ch *Channel) Replay(queueName string, ids []MessageID, preview bool) (steps []ReplayStep, moved bool, err error) {
	if len(ids) > MaxReplayMessages {
		return nil, false, PreconditionFailed.Errorf("a replay moves at most %d messages; send the rest in another", MaxReplayMessages)
	}
	q, plan, err := ch.loadForReplay(queueName, ids)
	if err != nil {
		return nil, false, err
	}
	err = ch.do(func() (bool, error) {
		refs, incoming := map[*level][]store.Ref{}, map[*queue]load{}
		for _, r := range plan {
			if r.Problem == "" {
				r.Problem = ch.planReplay(r, incoming)
				refs[r.level] = append(refs[r.level], r.ref)
			}
			steps = append(steps, r.ReplayStep)
		}
		for l, sorted := range refs {
			if !l.AllReady(sorted) {
				return false, PreconditionFailed.Errorf("some of the messages have just left %v; nothing was replayed", q.resource())
			}
		}
		if moved = !preview && !slices.ContainsFunc(steps, func(s ReplayStep) bool { return s.Problem != "" }); moved {
			for l, sorted := range refs {
				q.remove(l, sorted)
			}
			for _, r := range plan {
				ch.broker.place(&r.parcel)
			}
		}
		return moved, nil
	})
	return steps, moved && err == nil, err
}

// loadForReplay reads the messages, outside the transaction that moves them.
func (ch *Channel) loadForReplay(queueName string, ids []MessageID) (q *queue, plan []*replayed, err error) {
	var levels []*level
	err = ch.do(func() (_ bool, err error) {
		if q, err = ch.queue(queueName, auth.Read); err == nil {
			levels = slices.Clone(q.levels)
		}
		return false, err
	})
	ids = slices.Compact(slices.SortedFunc(slices.Values(ids), func(a, b MessageID) int {
		return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.lane, b.lane))
	}))
	found, size := map[MessageID]bool{}, 0
	for _, l := range levels {
		wanted := slices.DeleteFunc(slices.Clone(ids), func(id MessageID) bool { return id.lane != l.ID() })
		for len(wanted) > 0 && err == nil && size <= maxReplayBytes {
			before := len(wanted)
			err = ch.broker.scan(l, wanted[0].seq, func(e *store.Entry) bool {
				for len(wanted) > 0 && wanted[0].seq <= e.Seq {
					if id := wanted[0]; id.seq == e.Seq {
						plan, found[id], size = append(plan, revive(id, l, e)), true, size+len(e.Message.Wire())
					}
					wanted = wanted[1:]
				}
				const cheaperToSeek = 4096
				return len(wanted) > 0 && wanted[0].seq-e.Seq < cheaperToSeek && size <= maxReplayBytes
			})
			if len(wanted) == before {
				break // The level ends before them.
			}
		}
	}
	if size > maxReplayBytes {
		return nil, nil, PreconditionFailed.Errorf("a replay moves at most %d MiB; choose fewer messages", maxReplayBytes>>20)
	}
	for _, id := range ids {
		if !found[id] {
			plan = append(plan, &replayed{ID: id, Problem: "it is not among the queue's ready messages"})
		}
	}
	return q, plan, err
}

// revive gives a message back the address that it had before it died.
func revive(id MessageID, l *level, e *store.Entry) *replayed {
	r, d := &replayed{ID: id, level: l, ref: e.Ref}, draftOf(e.Message)
	text := d.textHeader
	deaths, parked := d.deaths(), text("x-parked-reason") != ""
	if parked {
		r.Queue, d.Exchange, d.RoutingKey = text("x-parked-queue"), text("x-parked-exchange"), text("x-parked-routing-key")
		if expiration := text("x-parked-expiration"); len(expiration) <= message.MaxName && checkExpiration(expiration) == "" {
			d.Expiration, d.Present = expiration, d.Present|message.HasExpiration
		}
		d.Headers = d.Headers.Without("x-parked-reason", "x-parked-detail", "x-parked-queue", "x-parked-exchange",
			"x-parked-routing-key", "x-parked-time", "x-parked-expiration")
	}
	if len(deaths) > 0 && (!parked || r.Queue == deathField(deaths[0], "queue")) {
		keys, _ := as[message.Table](deaths[0]).Get("routing-keys")
		r.Queue, d.Exchange = deathField(deaths[0], "queue"), deathField(deaths[0], "exchange")
		if keys := as[[]any](keys); len(keys) > 0 {
			d.RoutingKey = as[string](keys[0])
		}
	}
	// Any publisher can have written those headers.
	if !parked && r.Queue == "" || len(d.Exchange) > message.MaxName || len(d.RoutingKey) > message.MaxName {
		r.Problem = "it is neither a dead letter nor parked"
		return r
	}
	r.Exchange, r.RoutingKey = d.Exchange, d.RoutingKey
	r.message, r.priority, r.persistent = d.message(), d.Priority, e.Persistent || d.DeliveryMode == message.Persistent
	return r
}

// A load is what a replay is about to add to a queue.
type load struct {
	messages int
	bytes    int64
}

// planReplay finds a message's route, and returns what stands in its way.
func (ch *Channel) planReplay(r *replayed, incoming map[*queue]load) (problem string) {
	v, c := ch.vhost, ch.connection
	var err error
	switch {
	case r.Queue == OutboxQueue:
		err = c.permitForwarding(r.message, summarize(r.message).Headers)
		r.message, r.route = withDestiny(r.message, destiny{mandatory: true, outbox: true}), v.outbox().route[:]
	case r.Queue == "":
		err = ch.route(&r.parcel, summarize(r.message).Headers)
	case v.visibleQueue(r.Queue) == nil:
		err = v.queueResource(r.Queue).notFound()
	default:
		r.route, err = v.queues[r.Queue].route[:], c.permit(auth.Write, v.exchangeResource(""))
	}
	if err != nil {
		return AsError(err).Text
	} else if len(r.route) == 0 {
		return "it would reach no queue"
	}
	for _, to := range r.route {
		if q := to.queue; q != nil {
			extra := load{incoming[q].messages + 1, incoming[q].bytes + int64(r.ref.BodySize)}
			if messages, bytes := q.length(); q.rules.exceededBy(messages+extra.messages, bytes+extra.bytes) {
				return fmt.Sprintf("%v has no room for it", q.resource())
			}
			incoming[q] = extra
		}
	}
	return ""
}

// remove settles ready messages, wherever they are in the queue.
func (q *queue) remove(l *level, refs []store.Ref) {
	l.Remove(refs)
	for _, ref := range refs {
		q.forgetDeliveryCount(deliveryKey{l.priority, ref.Seq})
	}
	q.resume()
}
