package store

import (
	"maps"
	"slices"
)

// maxMerged bounds a merge even when the estimates of size are wrong.
const maxMerged = 16

// A cut is the store's state at the end of one commit. Taking it copies no
// message, and writing it needs no lock.
type cut struct {
	manifest
	rewrites []laneRewrite
	obsolete []*segment // nothing is left in these once the rewrites are done
	created  []*segment
	disowned []string // files to delete first, to make room
	unstored int64

	backups []chan<- checkpointResult // wait for this checkpoint

	valueChanges []byte
	allValues    map[string]value // instead, when the values get a new file
}

type laneRewrite struct {
	lane   *Lane
	merges []*merge
	size   int64
}

// A merge makes one stored block from what is live in neighbouring blocks.
type merge struct {
	sources []source
	result  *block
	size    int64
	count   int64
}

// A source is a block as it was at the cut.
type source struct {
	block   *block
	entries []Entry
	live    spanSet
}

func (s *Store) checkpointDue() bool {
	o := &s.options
	return !s.checkpointing && s.err == nil &&
		(s.checkpointWanted || s.unstored >= o.MemoryBudget || s.logged >= o.LogSize)
}

// cutIfDue is given the position after the commit that is about to be written.
func (s *Store) cutIfDue(position logPosition) *cut {
	if !s.checkpointDue() {
		return nil
	}
	s.checkpointing, s.checkpointWanted = true, false
	if otherIsFree := s.manifest.position.file == position.file; otherIsFree && position.offset >= s.options.LogSize {
		position.file, position.offset, s.logged = 1-position.file, 0, 0
	}
	c := &cut{position: position, sealed: s.sealing, nextLane: s.nextLane, values: s.manifest.values}

	c.backups, s.backups.waiting, c.unstored = s.backups.waiting, nil, s.unstored
	s.surveySegments()
	for _, g := range s.segments {
		if g.sparse {
			c.obsolete = append(c.obsolete, g)
		}
	}
	for _, lane := range s.Lanes() {
		c.addLane(lane)
	}

	t := &s.values
	if t.stale || c.values.length+int64(len(t.changes)) > 2*t.size+s.options.LogSize/16 {
		c.allValues = maps.Clone(t.byKey)
	}
	c.valueChanges, t.changes, t.stale = t.changes, nil, false
	return c
}

// addLane plans a lane's rewrites and notes what the manifest will say of it.
func (c *cut) addLane(l *Lane) {
	state := laneState{id: l.id, name: l.name, next: l.next, seen: max(l.seen, l.cursor), persistent: l.persistent}
	rewrite := laneRewrite{lane: l}
	for end := len(l.blocks); end > 0; {
		b, live := l.blocks[end-1], l.blocks[end-1].live
		if m := planMerge(l.blocks[:end], l.store.options.BlockSize/4); m != nil {
			rewrite.merges = append(rewrite.merges, m)
			rewrite.size += m.size
			b, live = m.result, m.live()
			end -= len(m.sources)
		} else {
			end--
		}
		if b.persistent {
			state.blocks = append(state.blocks, blockState{&b.extent, slices.Clone(live)})
		}
	}
	slices.Reverse(state.blocks)
	slices.Reverse(rewrite.merges)
	if l.durable {
		c.lanes = append(c.lanes, state)
	}
	if len(rewrite.merges) > 0 {
		c.rewrites = append(c.rewrites, rewrite)
	}
}

func (b *block) mustMove() bool { return !b.stored() || b.segment.sparse }

// planMerge returns the merge that ends with the last of blocks, or nil if that
// one can stay where it is. Small blocks before it join in, so a lane that
// gains a little at each checkpoint does not splinter. One that need not move
// joins only a merge of about its own size, so no message is copied often.
func planMerge(blocks []*block, smallSize int64) *merge {
	if !blocks[len(blocks)-1].mustMove() {
		return nil
	}
	m := &merge{result: &block{lane: blocks[0].lane, sealed: true}}
	for _, b := range slices.Backward(blocks) {
		size, count := b.liveSize(), b.live.count()
		fits := m.size+size <= smallSize && m.count+count <= maxBlockEntries && len(m.sources) < maxMerged
		pays := b.mustMove() || count <= 2*m.count && b.damage == nil
		if len(m.sources) > 0 && (!fits || !pays) {
			break
		}
		b.sealed = true
		m.sources = append(m.sources, source{b, b.entries, slices.Clone(b.live)})
		m.size, m.count = m.size+size, m.count+count
		m.result.persistent = m.result.persistent || b.persistent
	}
	slices.Reverse(m.sources)
	return m
}

func (m *merge) live() (live spanSet) {
	for _, from := range m.sources {
		for _, each := range from.live {
			live.extend(each)
		}
	}
	return live
}
