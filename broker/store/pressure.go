package store

import (
	"time"

	"postern/internal/rope"
)

// Congested returns nil when there is room for more messages, and otherwise a
// channel that is closed when there is. Enqueue never refuses, so publishers
// must ask first. It is called outside a transaction.
func (s *Store) Congested() <-chan struct{} {
	if relief := s.relief.Load(); relief != nil {
		return *relief
	}
	return nil
}

// watchPressure starts a checkpoint at the soft limits, and holds publishers
// back at the hard ones.
func (s *Store) watchPressure() {
	if s.checkpointDue() {
		s.requestCommit()
	}
	congested := s.err == nil && (s.checkpointOverdue() || int64(s.pending.Size()) > s.options.MemoryBudget/2)
	switch relief := s.relief.Load(); {
	case congested && relief == nil:
		s.relief.Store(new(make(chan struct{})))
	case !congested && relief != nil:
		s.relief.Store(nil)
		close(*relief)
	}
}

func (s *Store) checkpointOverdue() bool {
	return s.unstored > 2*s.options.MemoryBudget || s.logged > 2*s.options.LogSize
}

func (s *Store) runUpkeep() {
	for s.pause(time.Second) {
		s.upkeep()
	}
}

// upkeep wins back the disk space and memory that no commit would.
func (s *Store) upkeep() {
	s.measureDisk()
	s.Begin()
	defer s.End()
	s.values.sweep(time.Now().UnixMilli())
	if s.surveyWanted && !s.checkpointing {
		s.surveyWanted = false
		s.checkpointWanted = s.checkpointWanted || s.surveySegments()
	}
	if s.idleUpkeeps++; s.unstored != s.lastUnstored {
		s.idleUpkeeps, s.lastUnstored = 0, s.unstored
	}
	if s.idleUpkeeps == idleUpkeepsToRest {
		s.rest()
	}
}

// idleUpkeepsToRest is about how many seconds without work make the store rest.
const idleUpkeepsToRest = 2

// rest gives back the memory that only helps while there is work.
func (s *Store) rest() {
	s.checkpointWanted = s.checkpointWanted || s.unstored > s.options.MemoryBudget/8
	for s.cache.memory > s.cache.budget/8 {
		s.cache.evictOldest()
	}
	if s.writing == nil {
		s.log.stage.buffer.Trim()
	}
	if s.writing == nil && !s.hasPending() && cap(s.pending.Bytes)+cap(s.spare.Bytes) > lazyBytes {
		s.pending, s.spare = rope.Rope{}, rope.Rope{}
	}
}
