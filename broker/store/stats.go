package store

import (
	"sort"
	"time"
)

// SyncBounds are the upper bounds of the first buckets of [Stats.Syncs].
var SyncBounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond,
	25 * time.Millisecond, 100 * time.Millisecond, time.Second,
}

// Stats say how the store is doing. Counts are since it was opened.
type Stats struct {
	// Syncs counts commits by how long their write and sync took. The last bucket
	// has those over the highest bound.
	Syncs       [len(SyncBounds) + 1]uint64
	SyncTime    time.Duration
	LoggedBytes int64
	Checkpoints uint64

	MemoryBytes  int64 // of messages
	SegmentBytes int64
	DiskFree     int64 // at most a second ago
	DiskReserve  int64
}

func (s *Stats) countCommit(bytes int, took time.Duration) {
	s.Syncs[sort.Search(len(SyncBounds), func(i int) bool { return took <= SyncBounds[i] })]++
	s.SyncTime += took
	s.LoggedBytes += int64(bytes)
}

// Stats returns the present figures.
func (s *Store) Stats() Stats {
	stats := s.stats
	stats.MemoryBytes, stats.DiskReserve = s.unstored+s.cache.memory, s.options.DiskReserve
	for _, g := range s.segments {
		stats.SegmentBytes += g.size
	}
	return stats
}

// SetDiskReserve changes [Options.DiskReserve] until the store is closed.
func (s *Store) SetDiskReserve(bytes int64) {
	s.options.DiskReserve = bytes
	s.judgeDisk()
}
