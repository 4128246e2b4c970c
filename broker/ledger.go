package broker

import (
	"cmp"
	"slices"

	"postern/broker/store"
)

// A delivery is a message that a client has and has not settled.
type delivery struct {
	tag      uint64
	level    *level // nil once it is settled
	ref      store.Ref
	consumer *Consumer // nil after a get
	deadline int64
}

// A ledger holds a channel's deliveries in the order of their tags. Settled
// ones leave holes, which are closed once they are the greater part.
type ledger struct {
	deliveries []delivery
	first      int // all before it are holes
	open       int
}

func (l *ledger) add(d delivery) {
	l.deliveries = append(l.deliveries, d)
	l.open++
}

// find returns the index of an unsettled delivery.
func (l *ledger) find(tag uint64) (i int, ok bool) {
	if l.open == 0 {
		return 0, false
	}
	// Tags mostly have no gaps.
	if guess := uint64(l.first) + tag - l.deliveries[l.first].tag; guess < uint64(len(l.deliveries)) && l.deliveries[guess].tag == tag {
		i, ok = int(guess), true
	} else {
		i, ok = slices.BinarySearchFunc(l.deliveries, tag, func(d delivery, tag uint64) int { return cmp.Compare(d.tag, tag) })
	}
	return i, ok && l.deliveries[i].level != nil
}

// remove passes each unsettled one of deliveries[from:to] to visit, and drops
// it. Unless only is nil, it passes over other consumers' deliveries.
func (l *ledger) remove(from, to int, only *Consumer, visit func(*delivery)) {
	for i := from; i < to; i++ {
		if d := &l.deliveries[i]; d.level != nil && (only == nil || d.consumer == only) {
			visit(d)
			d.level, d.consumer = nil, nil
			l.open--
		}
	}
	if 2*l.open < len(l.deliveries) {
		l.compact()
	}
	for l.open > 0 && l.deliveries[l.first].level == nil {
		l.first++
	}
}

func (l *ledger) compact() {
	const keptCapacity = 8192
	l.deliveries, l.first = slices.DeleteFunc(l.deliveries, func(d delivery) bool { return d.level == nil }), 0
	if l.open == 0 && cap(l.deliveries) > keptCapacity {
		l.deliveries = nil
	}
}

// restore puts deliveries back that were removed.
func (l *ledger) restore(removed []delivery) {
	l.compact()
	l.deliveries = append(l.deliveries, removed...)
	l.open += len(removed)
	slices.SortFunc(l.deliveries, func(a, b delivery) int { return cmp.Compare(a.tag, b.tag) })
}
