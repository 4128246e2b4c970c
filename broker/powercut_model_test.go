package broker_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The queues of the model. Each that has a rule has one more for its dead letters.
const (
	plainQueue    = "plain"
	priorityQueue = "priority"
	quorumQueue   = "quorum"  // its first requeue is one too many
	limitedQueue  = "limited" // drops its head past modelLimit
	expiringQueue = "expiring"
	dueQueue      = "due" // gets the delayed messages
	deadSuffix    = ".dead"

	modelLimit = 12
	modelTTL   = 2*modelTick + modelTick/8
	// The model's clock moves in ticks, and nothing is due near the end of one.
	modelTick = 1024 * time.Millisecond
)

// A world is what the broker should hold, kept in the plainest way.
type world struct {
	queues  map[string][]item // in the order of delivery
	bound   map[string]bool   // to the fan-out exchange
	delayed []item            // in the order in which they are due
	keys    []int             // idempotency keys
	note    string            // a value that a front end keeps
}

type item struct {
	number, size int
	priority     uint8
	persistent   bool
	at           time.Time // when it was enqueued, or is due
	holder       *client   // while it is delivered
	tag          uint64
}

func (m item) body() string { return strings.Repeat(fmt.Sprintf("%07d ", m.number), m.size) }

func (w world) clone() world {
	w.queues, w.bound = maps.Clone(w.queues), maps.Clone(w.bound)
	w.delayed, w.keys = slices.Clone(w.delayed), slices.Clone(w.keys)
	for name, items := range w.queues {
		w.queues[name] = slices.Clone(items)
	}
	return w
}

// add reports whether the message must now survive a crash.
func (w *world) add(queue string, m item) (promised bool) {
	items, exists := w.queues[queue]
	if !exists {
		return false
	}
	at := len(items)
	for queue == priorityQueue && at > 0 && items[at-1].priority < m.priority {
		at--
	}
	m.holder, m.at = nil, time.Now()
	w.queues[queue] = slices.Insert(items, at, m)
	return m.persistent
}

func (w *world) remove(queue string, index int) item {
	m := w.queues[queue][index]
	w.queues[queue] = slices.Delete(w.queues[queue], index, index+1)
	return m
}

func (w *world) kill(queue string, index int) { w.add(queue+deadSuffix, w.remove(queue, index)) }

// catchUp does what the broker does by itself.
func (w *world) catchUp() {
	for len(w.queues[limitedQueue]) > modelLimit {
		w.kill(limitedQueue, 0)
	}
	for len(w.queues[expiringQueue]) > 0 && time.Since(w.queues[expiringQueue][0].at) >= modelTTL {
		w.kill(expiringQueue, 0)
	}
	for len(w.delayed) > 0 && w.delayed[0].at.Before(time.Now()) {
		w.add(dueQueue, w.delayed[0])
		w.delayed = w.delayed[1:]
	}
}

// afterRestart returns what must be there now, if all so far was durable.
func (w world) afterRestart() world {
	w = w.clone()
	for name, items := range w.queues {
		items = slices.DeleteFunc(items, func(m item) bool { return !m.persistent })
		for i := range items {
			items[i].holder = nil
		}
		w.queues[name] = items
	}
	w.catchUp()
	return w
}

// A sighting is all that clients can see of a world: lists of numbers, by name.
type sighting map[string][]int

func (w world) sighting() sighting {
	s := sighting{"keys": w.keys, "note " + w.note: nil}
	for name, items := range w.queues {
		s[name] = []int{}
		for _, m := range items {
			s[name] = append(s[name], m.number)
		}
	}
	for name := range w.bound {
		s["binding of "+name] = nil
	}
	return s
}

func (s sighting) equal(other sighting) bool { return maps.EqualFunc(s, other, slices.Equal) }
