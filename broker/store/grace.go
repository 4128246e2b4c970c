package store

import (
	"slices"
	"time"
)

// Consumers that keep up get this long to settle what was in flight at a cut.
// With large messages, that is a good part of all that was logged.
const (
	grace     = 100 * time.Millisecond
	graceStep = 2 * time.Millisecond
)

// leaveOutSettled takes from a cut the blocks that the log has durably emptied
// since. It is called outside a transaction.
func (s *Store) leaveOutSettled(c *cut) {
	if c.sealed || len(c.backups) > 0 {
		return // These must stand without the log.
	}
	for range grace / graceStep {
		if !s.worthWaitingFor(c) || !s.pause(graceStep) {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	leftOut := map[*extent]bool{}
	for i := range c.rewrites {
		rewrite := &c.rewrites[i]
		rewrite.merges = slices.DeleteFunc(rewrite.merges, func(m *merge) bool {
			if !s.isDurablyGone(m) {
				return false
			}
			leftOut[&m.result.extent], c.reliesOn = true, s.committed
			rewrite.size -= m.size
			return true
		})
	}
	for i := range c.lanes {
		c.lanes[i].blocks = slices.DeleteFunc(c.lanes[i].blocks, func(b blockState) bool { return leftOut[b.extent] })
	}
}

// worthWaitingFor reports whether a long write may yet be spared, and holds no publisher back.
func (s *Store) worthWaitingFor(c *cut) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.checkpointOverdue() && slices.ContainsFunc(c.rewrites, func(rewrite laneRewrite) bool {
		last := rewrite.merges[len(rewrite.merges)-1]
		return s.isLarge(rewrite) && !s.isDurablyGone(last) && rewrite.lane.keepsUp()
	})
}

// keepsUp reports whether the lane has no backlog on disk, and is being consumed.
func (l *Lane) keepsUp() bool {
	return len(l.blocks) == 0 || !l.blocks[0].stored() && l.blocks[0].live[0].from < l.cursor
}

func (s *Store) isDurablyGone(m *merge) bool {
	return !slices.ContainsFunc(m.sources, func(from source) bool { return !from.block.gone() || from.block.goneAt > s.committed })
}
