package store

import (
	"errors"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// measureDisk runs after each checkpoint, since only those take up more space.
func (s *Store) measureDisk() {
	free, err := s.fs.Free()
	if err != nil {
		s.options.Logger.Warn("cannot measure free disk space", zap.Error(err))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.DiskFree = free
	s.judgeDisk()
}

func (s *Store) judgeDisk() {
	low := s.stats.DiskFree < s.options.DiskReserve || s.starved != nil
	s.surveyWanted = s.surveyWanted || s.lowOnDisk // There may be room to move more by now.
	if low != s.lowOnDisk {
		s.lowOnDisk = low
		s.options.OnLowDisk(low)
	}
}

// forLackOfSpace returns the error if that is its cause, and otherwise nil.
func forLackOfSpace(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return nil
}

// roomToMove returns how many live bytes a checkpoint may copy out of sparse
// segments. A disk that is low needs that most, and has the least room for it.
func (s *Store) roomToMove() int64 {
	switch {
	case s.starved != nil:
		return 0
	case s.lowOnDisk:
		return s.stats.DiskFree / 4
	}
	return s.stats.DiskFree
}

// disownEmptySegments lets a disk with no room for a manifest get some. It
// returns the files that may be deleted once the forming commit is durable,
// though the manifest still names them.
func (s *Store) disownEmptySegments() (names []string) {
	if s.starved == nil || !s.checkpointDue() {
		return nil
	}
	s.surveySegments()
	for _, g := range s.segments {
		if g.blocks == 0 {
			names = append(names, g.name())
			delete(s.segments, g.number)
		}
	}
	if len(names) > 0 {
		for _, lane := range s.Lanes() {
			s.logGaps(lane)
		}
	}
	return names
}

// awaitRetry follows a failed checkpoint. Each attempt uses up a page of the log,
// which consumers need, so on a full disk it waits until something has changed.
func (s *Store) awaitRetry(failed *cut) {
	const longestWait = 60 // seconds; more quota does not show as free space
	var free int64
	for waited := range longestWait {
		s.mu.Lock()
		promising := s.starved == nil || s.stats.DiskFree > free || s.surveySegments() ||
			s.unstored < failed.unstored/2 || len(s.backups.waiting) > 0
		free = s.stats.DiskFree
		s.mu.Unlock()
		if promising && waited > 0 || !s.pause(time.Second) {
			return
		}
	}
}
