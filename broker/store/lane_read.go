package store

import (
	"container/heap"
	"slices"
)

// Head returns the first ready message; the pointer is good until the lane next
// changes. It returns nil if there is none, if the message is withheld or being
// read from disk, in which case OnLoad follows, or if [Lane.Damage] is in the way.
func (l *Lane) Head() *Entry {
	if len(l.returned) > 0 {
		return l.Fetch(l.returned[0])
	}
	if l.ready.count == 0 {
		return nil
	}
	for l.reading != nil && l.index < len(l.reading.entries) || l.seek() {
		switch head := &l.reading.entries[l.index]; {
		case l.reading.pierced && !l.reading.live.contains(head.Seq):
			l.cursor = head.Seq + 1
			l.index++
		case l.withholds(head):
			return nil
		default:
			return head
		}
	}
	return nil
}

// seek finds the cursor's block, and reads ahead.
func (l *Lane) seek() (inMemory bool) {
	i := l.search(l.cursor)
	b := l.blocks[i]
	if !l.store.load(b) {
		return false
	}
	l.reading, l.index = b, b.search(l.cursor)
	if i+1 < len(l.blocks) && l.store.cache.hasRoom(l.blocks[i+1]) {
		l.store.load(l.blocks[i+1])
	}
	return true
}

// Take moves past the entry that Head has just returned, and reports whether it
// may have been taken before.
func (l *Lane) Take(head *Entry) (again bool) {
	l.ready.subtract(head.tally())
	if len(l.returned) > 0 {
		l.returned.dropFirst()
		return true
	}
	l.cursor = head.Seq + 1
	l.index++
	if head.Persistent {
		l.unreadPersistent.subtract(head.tally())
	}
	return head.Seq < l.seen
}

// Return makes a message that was taken ready again, in its old place.
func (l *Lane) Return(ref Ref) {
	if !l.dropped {
		l.ready.add(ref.tally())
		l.returned.insert(ref)
	}
}

// Fetch returns a message that was taken and is not settled. Like Head, it
// returns nil while that is being read from disk.
func (l *Lane) Fetch(ref Ref) *Entry {
	b := l.blocks[l.search(ref.Seq)]
	if !l.store.load(b) {
		return nil
	}
	return &b.entries[b.search(ref.Seq)]
}

// Damage returns why the first ready message cannot be read, or nil.
func (l *Lane) Damage() error {
	switch {
	case l.ready.count == 0:
		return nil
	case len(l.returned) > 0:
		return l.blocks[l.search(l.returned[0].Seq)].damage
	}
	return l.blocks[l.search(l.cursor)].damage
}

// A refHeap has the lowest sequence number first.
type refHeap []Ref

func (h refHeap) Len() int           { return len(h) }
func (h refHeap) Less(i, j int) bool { return h[i].Seq < h[j].Seq }
func (h refHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }

// Push and Pop only resize, as passing a Ref through them would allocate.
func (h *refHeap) Push(any) { *h = append(*h, Ref{}) }
func (h *refHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *refHeap) insert(ref Ref) {
	*h = append(*h, ref)
	heap.Fix(h, len(*h)-1)
}

func (h *refHeap) removeAll(sorted []Ref) {
	*h = slices.DeleteFunc(*h, func(ref Ref) bool { return containsRef(sorted, ref) })
	heap.Init(h)
}

func (h *refHeap) dropFirst() {
	if heap.Pop(h); len(*h) == 0 && cap(*h) > maxBlockEntries {
		*h = nil
	}
}
