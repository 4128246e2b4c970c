package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	segmentSuffix = ".segment"
	valuesSuffix  = ".values"
)

// A segment is an immutable file of blocks.
type segment struct {
	number uint64
	size   int64

	// The rest is the result of the last survey.
	blocks int
	live   int64
	sparse bool // so little is live that moving it elsewhere pays
}

func numberedName(number uint64, suffix string) string { return fmt.Sprintf("%010d%s", number, suffix) }

func (g *segment) name() string { return numberedName(g.number, segmentSuffix) }

// surveySegments finds the segments that are empty or sparse, and reports
// whether there are any. It marks no more than one checkpoint should move.
func (s *Store) surveySegments() (reclaimable bool) {
	for _, g := range s.segments {
		g.blocks, g.live, g.sparse = 0, 0, false
	}
	for _, lane := range s.lanes {
		for _, b := range lane.blocks {
			if !b.stored() {
				continue
			}
			b.segment.blocks++
			b.segment.live += b.liveSize()
			if b.damage != nil {
				b.segment.live += b.segment.size // It cannot be moved.
			}
		}
	}
	budget, room := s.options.MemoryBudget, s.roomToMove()
	byNumber := func(a, b *segment) int { return cmp.Compare(a.number, b.number) }
	for _, g := range slices.SortedFunc(maps.Values(s.segments), byNumber) {
		if g.blocks == 0 || g.live <= g.size/4 && budget > 0 && g.live < room {
			g.sparse, reclaimable = true, true
			budget, room = budget-g.live, room-g.live
		}
	}
	return reclaimable
}

// readBlock is called outside a transaction.
func (s *Store) readBlock(at extent) ([]Entry, error) {
	file, err := s.fs.Open(at.segment.name())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []Entry
	payload, err := readPayload(file, at.offset, make([]byte, at.length), s.identity)
	if err == nil {
		entries, err = decodeEntries(make([]Entry, 0, at.count), payload)
	}
	return entries, s.damaged(at.segment.name(), at.offset, err)
}

// A segmentWriter fills a new segment.
type segmentWriter struct {
	*segment
	out        *stage
	persistent bool // if not, a restart drops all that it holds
}

func (s *Store) createSegment(g *segment) (*segmentWriter, error) {
	file, err := s.fs.CreateUncached(g.name())
	if err != nil {
		return nil, err
	}
	s.segmentStage.begin(file, 0)
	return &segmentWriter{segment: g, out: s.segmentStage}, nil
}

func (w *segmentWriter) add(record []byte, count int) (extent, error) {
	at := extent{w.segment, w.size, int64(len(record)), int64(count)}
	w.size += at.length
	w.out.add(record)
	return at, w.out.err
}

func (w *segmentWriter) finish() error {
	err := w.out.finish()
	if err == nil && w.persistent {
		err = fatalOnError(w.out.file.Sync())
	}
	return errors.Join(err, w.out.file.Close())
}
