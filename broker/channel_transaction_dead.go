package broker

import (
	"slices"

	"postern/broker/store"
)

// A rejected message is mostly dead-lettered later, if it is only on disk or the
// step has done its share. One that a transaction rejects cannot wait, or a crash
// could keep the rest of the transaction and undo that part.

// The dying are the messages that a transaction will dead-letter.
type dying struct {
	entries  map[dyingKey]store.Entry
	examined int // how many of the transaction's deliveries
}

type dyingKey struct {
	level *level
	seq   uint64
}

func (d *delivery) diesOf(v verdict) bool {
	q := d.level.queue
	if !d.ref.Persistent || !q.rules.deadLetterExchange.set || q.deleted {
		return false
	}
	return v == reject || v == requeue && q.quorum && q.deliveryCounts[deliveryKey{d.level.priority, d.ref.Seq}].count >= q.rules.deliveryLimit
}

// gatherDying brings them into memory. It returns a channel to wait for if one
// is still on its way.
func (ch *Channel) gatherDying() (retry <-chan struct{}, err error) {
	t := ch.transaction
	for ; t.dying.examined < len(t.deliveries); t.dying.examined++ {
		d := &t.deliveries[t.dying.examined]
		if !d.diesOf(t.verdicts[t.dying.examined]) {
			continue
		}
		loaded := d.level.Fetch(d.ref)
		if loaded == nil {
			return d.level.queue.nextRun(), nil
		}
		if err := ch.holdBytes(len(loaded.Message.Wire()) + eventOverhead); err != nil {
			return nil, err
		}
		if t.dying.entries == nil {
			t.dying.entries = map[dyingKey]store.Entry{}
		}
		entry := *loaded
		entry.Message = detach(entry.Message)
		t.dying.entries[dyingKey{d.level, d.ref.Seq}] = entry
	}
	return nil, nil
}

// buryDying dead-letters those that their queues have left for later.
func (b *Broker) buryDying(entries map[dyingKey]store.Entry) {
	if len(entries) == 0 {
		return
	}
	b.runQueues()
	var due []doomed
	searched := map[*queue]bool{}
	for key := range entries {
		if q := key.level.queue; !searched[q] {
			searched[q] = true
			q.doomed = slices.DeleteFunc(q.doomed, func(d doomed) bool {
				_, gathered := entries[dyingKey{d.level, d.ref.Seq}]
				if gathered {
					due = append(due, d)
				}
				return gathered
			})
		}
	}
	for _, d := range due {
		d.level.queue.discard(d.level, new(entries[dyingKey{d.level, d.ref.Seq}]), d.reason)
	}
}
