package store

import (
	"cmp"
	"slices"
)

// A View is a part of a lane as it was at one moment. Reading it changes nothing
// and bypasses the cache, so browsing a backlog costs its consumers nothing.
type View struct {
	// Next is where the following view starts.
	Next uint64

	store     *Store
	extent    extent
	entries   []Entry // nil if they are on disk
	ready     spanSet
	inherited bool
}

// ID tells the lane from every other that the store has had.
func (l *Lane) ID() uint64 { return l.id }

// Next returns the sequence number that the next message will get.
func (l *Lane) Next() uint64 { return l.next }

// SkipTo keeps later messages from getting a lower sequence number than this.
func (l *Lane) SkipTo(seq uint64) { l.next = max(l.next, seq) }

// View returns some of the ready messages from a sequence number on, or nil if
// there are no more.
func (l *Lane) View(from uint64) *View {
	if len(l.returned) == 0 {
		from = max(from, l.cursor)
	}
	i := l.search(from)
	if i == len(l.blocks) {
		return nil
	}
	b := l.blocks[i]
	v := &View{Next: b.live.end(), store: l.store, extent: b.extent, entries: slices.Clone(b.entries), inherited: b.inherited}
	var returned []uint64
	for _, ref := range l.returned {
		if ref.Seq >= from && ref.Seq < v.Next {
			returned = append(returned, ref.Seq)
		}
	}
	slices.Sort(returned)
	for _, seq := range returned {
		v.ready.extend(span{seq, seq + 1})
	}
	for _, each := range b.live {
		if each.from = max(each.from, from, l.cursor); each.from < each.to {
			v.ready.extend(each)
		}
	}
	return v
}

// Read returns the view's messages. It is called once, outside a transaction. If
// a checkpoint has moved them meanwhile, the error is [fs.ErrNotExist].
func (v *View) Read() (_ []Entry, err error) {
	if v.entries == nil && len(v.ready) > 0 {
		if v.entries, err = v.store.readBlock(v.extent); err != nil {
			return nil, err
		}
	}
	return appendLive(v.entries[:0], v.entries, v.ready, v.inherited), nil
}

// AllReady reports whether every one of the messages, which are sorted by
// sequence number and came from views, is still ready.
func (l *Lane) AllReady(refs []Ref) bool {
	ready := 0
	for _, ref := range l.returned {
		ready += int(bit(containsRef(refs, ref)))
	}
	for _, ref := range refs {
		if i := l.search(ref.Seq); ref.Seq >= l.cursor && i < len(l.blocks) && l.blocks[i].live.contains(ref.Seq) {
			ready++
		}
	}
	return ready == len(refs)
}

// Remove settles messages for which AllReady holds, wherever they are in the lane.
func (l *Lane) Remove(refs []Ref) {
	l.returned.removeAll(refs)
	for _, ref := range refs {
		l.ready.subtract(ref.tally())
		if ref.Seq >= l.cursor {
			l.blocks[l.search(ref.Seq)].pierced = true
			if ref.Persistent {
				l.unreadPersistent.subtract(ref.tally())
			}
		}
		l.Settle(ref)
	}
}

func containsRef(sorted []Ref, ref Ref) bool {
	_, found := slices.BinarySearchFunc(sorted, ref, func(a, b Ref) int { return cmp.Compare(a.Seq, b.Seq) })
	return found
}
