package store

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"postern/message"
)

// A Lane is a FIFO list of messages. Each is first ready, then taken, and then
// either settled, which removes it, or returned, which makes it ready again in
// its old place. After a restart, all that was not settled is ready.
type Lane struct {
	// OnLoad is called, outside any transaction, when it is worth asking Head or
	// Fetch again for a message that they could not return.
	OnLoad func()

	store   *Store
	id      uint64
	name    string
	durable bool
	dropped bool

	blocks []*block // in order of sequence number
	next   uint64   // the number that the next message gets

	cursor   uint64 // the lowest number not taken in this run
	reading  *block // holds the cursor, at entries[index]; nil if unknown
	index    int
	returned refHeap
	withheld withholding
	seen     uint64 // lower numbers may have been taken in an earlier run

	ready            tally
	persistent       tally // not settled: what a restart would find
	unreadPersistent tally // the part of it at or after the cursor

	settling settlement // not yet in the log, so that neighbours can join it
}

// A tally counts messages and the bytes of their bodies.
type tally struct{ count, bytes int64 }

func (r Ref) tally() tally { return tally{1, int64(r.BodySize)} }

func (t *tally) add(u tally)      { t.count, t.bytes = t.count+u.count, t.bytes+u.bytes }
func (t *tally) subtract(u tally) { t.count, t.bytes = t.count-u.count, t.bytes-u.bytes }

// CreateLane adds an empty lane. A durable one is among [Store.Lanes] after a
// restart; the name is for its owner to know it by.
func (s *Store) CreateLane(name string, durable bool) *Lane {
	lane := s.addLane(s.nextLane, name, durable)
	if durable {
		s.logCreateLane(lane)
	}
	return lane
}

func (s *Store) addLane(id uint64, name string, durable bool) *Lane {
	lane := &Lane{store: s, id: id, name: name, durable: durable, withheld: withholding{noneWithheld, noneWithheld}}
	s.lanes[id] = lane
	s.nextLane = max(s.nextLane, id+1)
	return lane
}

// Lanes returns every lane, oldest first.
func (s *Store) Lanes() []*Lane {
	return slices.SortedFunc(maps.Values(s.lanes), func(a, b *Lane) int { return cmp.Compare(a.id, b.id) })
}

// Name returns the name that the lane was created with.
func (l *Lane) Name() string { return l.name }

// Len returns the number of ready messages.
func (l *Lane) Len() int { return int(l.ready.count) }

// Bytes returns the size of the ready messages' bodies.
func (l *Lane) Bytes() int64 { return l.ready.bytes }

// Drop deletes the lane and its messages. Settling or returning one that was
// taken from it then has no effect.
func (l *Lane) Drop() {
	l.MakeTransient()
	l.drop()
}

// MakeTransient is Drop for a restart, and changes nothing until then.
func (l *Lane) MakeTransient() {
	if l.durable {
		l.store.logDropLane(l)
		l.durable, l.settling = false, settlement{}
	}
}

func (l *Lane) drop() {
	l.remove(span{0, l.next})
	delete(l.store.lanes, l.id)
	l.dropped, l.ready, l.returned, l.settling = true, tally{}, nil, settlement{}
}

// Enqueue appends a message to each of the lanes. A persistent one is logged,
// once, for those that are durable; logged says whether there was any. The time
// is the caller's, and comes back in the [Entry].
func (s *Store) Enqueue(m message.Message, time int64, persistent bool, lanes ...*Lane) (logged bool) {
	entry := Entry{BodySize: uint32(len(m.Body())), Time: time, Message: m}
	for _, lane := range lanes {
		entry.Seq, entry.Persistent = lane.next, persistent && lane.durable
		if entry.Persistent {
			s.logEnqueue(lane, &entry, logged)
			logged = true
		}
		lane.append(&entry)
	}
	return logged
}

func (l *Lane) append(e *Entry) {
	size := int64(len(e.Message.Wire()))
	b := l.blockWithRoom(size)
	before := b.memory()
	b.entries = append(b.entries, *e)
	b.wireBytes += size
	l.store.unstored += b.memory() - before

	l.next = e.Seq + 1
	b.live.extend(span{e.Seq, l.next})
	l.ready.add(e.tally())
	if e.Persistent {
		b.persistent = true
		l.persistent.add(e.tally())
		l.unreadPersistent.add(e.tally())
	}
}

func (l *Lane) blockWithRoom(size int64) *block {
	var expected int // A lane that has filled one block is likely to fill the next.
	if n := len(l.blocks); n > 0 && !l.blocks[n-1].sealed {
		b := l.blocks[n-1]
		if expected = len(b.entries); expected < maxBlockEntries && b.wireBytes+size <= l.store.options.BlockSize {
			return b
		}
	}
	b := spareBlocks.Get().(*block)
	b.lane, b.entries = l, slices.Grow(b.entries, expected)
	l.blocks = append(l.blocks, b)
	l.store.unstored += b.memory()
	return b
}

// Settle removes a message that was taken.
func (l *Lane) Settle(ref Ref) {
	if l.dropped {
		return
	}
	gone := span{ref.Seq, ref.Seq + 1}
	if oldest := l.blocks[0]; oldest.live[0].from == gone.from && oldest.live[0].to > gone.to {
		oldest.live[0].from++ // The usual case: in order, and not the last of a span.
		l.store.surveyWanted = l.store.surveyWanted || oldest.stored()
	} else {
		l.remove(gone)
	}
	if ref.Persistent {
		l.persistent.subtract(ref.tally())
		l.store.logSettle(l, settlement{gone, ref.tally()})
	}
}

// Purge removes the ready messages and returns how many there were.
func (l *Lane) Purge() int {
	purged := l.Len()
	for _, ref := range l.returned {
		l.Settle(ref)
	}
	unread := span{l.cursor, l.next}
	l.remove(unread)
	if l.unreadPersistent.count > 0 {
		l.persistent.subtract(l.unreadPersistent)
		l.store.logSettle(l, settlement{unread, l.unreadPersistent})
	}
	l.cursor, l.reading, l.returned = l.next, nil, nil
	l.ready, l.unreadPersistent = tally{}, tally{}
	return purged
}

// search returns the index of the first block with anything live at or after seq.
func (l *Lane) search(seq uint64) int {
	return sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].live.end() > seq })
}

func (l *Lane) remove(gone span) {
	first := l.search(gone.from)
	end := first
	for ; end < len(l.blocks) && l.blocks[end].live[0].from < gone.to; end++ {
		b := l.blocks[end]
		b.live.remove(gone)
		l.store.surveyWanted = l.store.surveyWanted || b.stored()
	}
	l.releaseEmpty(first, end)
}

// releaseEmpty takes out those of blocks[first:end] that have nothing live.
func (l *Lane) releaseEmpty(first, end int) {
	kept := first
	for _, b := range l.blocks[first:end] {
		if len(b.live) == 0 {
			l.release(b)
			continue
		}
		l.blocks[kept] = b
		kept++
	}
	if gap := end - kept; gap > 0 && kept < len(l.blocks)-end {
		// A long backlog drains from the front, so move the front.
		copy(l.blocks[gap:], l.blocks[:kept])
		clear(l.blocks[:gap])
		l.blocks = l.blocks[gap:]
	} else {
		l.blocks = slices.Delete(l.blocks, kept, end)
	}
}

// release gives back the memory of a block that is leaving the lane.
func (l *Lane) release(b *block) {
	if l.reading == b {
		l.reading = nil
	}
	b.goneAt = l.store.formingNumber()
	if b.stored() {
		l.store.cache.evict(b)
		return
	}
	l.store.unstored -= b.memory()
	if !b.sealed {
		clear(b.entries)
		*b = block{entries: b.entries[:0], live: b.live[:0]}
		spareBlocks.Put(b)
	}
}
