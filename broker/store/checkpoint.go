package store

import (
	"errors"
	"io/fs"

	"go.uber.org/zap"
)

// A fatalError leaves what is on disk in doubt, so the store cannot go on.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatalOnError(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// checkpoint is called outside a transaction, for one cut at a time.
func (s *Store) checkpoint(c *cut) {
	s.removeFiles(c.disowned)
	if err := s.finishCheckpoint(c, s.writeCheckpoint(c)); err != nil {
		s.awaitRetry(c)
	}
	s.Begin()
	s.checkpointing = false
	s.End()
}

// writeCheckpoint makes the cut the state that a restart finds.
func (s *Store) writeCheckpoint(c *cut) error {
	s.leaveOutSettled(c)
	if err := s.writeSegments(c); err != nil {
		return err
	}
	if err := s.writeValues(c); err != nil {
		return err
	}
	return s.writeManifest(&c.manifest)
}

// writeSegments gives each lane with much to write a segment of its own, which
// goes away as that lane drains. The rest share one, and so share one sync.
func (s *Store) writeSegments(c *cut) error {
	var shared []*merge
	for _, rewrite := range c.rewrites {
		if !s.isLarge(rewrite) {
			shared = append(shared, rewrite.merges...)
		} else if err := s.writeSegment(c, rewrite.merges); err != nil {
			return err
		}
	}
	if len(shared) == 0 {
		return nil
	}
	return s.writeSegment(c, shared)
}

func (s *Store) isLarge(rewrite laneRewrite) bool { return rewrite.size >= s.options.MemoryBudget/16 }

func (s *Store) writeSegment(c *cut, merges []*merge) (err error) {
	g := &segment{number: s.takeFileNumber()}
	c.created = append(c.created, g)
	w, err := s.createSegment(g)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.finish()) }()
	var record []byte
	var entries []Entry
	for _, m := range merges {
		if entries, err = s.gather(entries[:0], m); err != nil {
			return err
		}
		record = appendEntries(startRecord(record), entries)
		sealRecord(record, s.identity, m.result.lane.id)
		if m.result.extent, err = w.add(record, len(entries)); err != nil {
			return err
		}
		w.persistent = w.persistent || m.result.persistent
	}
	return nil
}

func (s *Store) gather(dst []Entry, m *merge) (_ []Entry, err error) {
	for _, from := range m.sources {
		entries := from.entries
		if entries == nil {
			entries, err = s.readBlock(from.block.extent)
		}
		if isDamage(err) {
			s.mu.Lock()
			s.markDamaged(from.block, err) // The next attempt leaves it alone.
			s.mu.Unlock()
		}
		if err != nil {
			return nil, err
		}
		dst = appendLive(dst, entries, from.live, from.block.inherited)
	}
	return dst, nil
}

func (s *Store) takeFileNumber() uint64 {
	s.lastFile++
	return s.lastFile
}

// finishCheckpoint adopts a checkpoint that was written, or abandons one that
// failed with err, and deletes the files that are then of no use.
func (s *Store) finishCheckpoint(c *cut, err error) error {
	var useless []string
	s.mu.Lock()
	oldValues := s.manifest.values
	s.starved = forLackOfSpace(err)
	if _, fatal := errors.AsType[fatalError](err); fatal {
		s.fail(err)
	} else if err != nil {
		s.options.Logger.Warn("a checkpoint failed and will be tried again", zap.Error(err))
		s.checkpointWanted, s.values.stale = true, true
		useless = fileNames(c.created, c.values, oldValues)
	} else {
		s.install(c)
		useless = fileNames(c.obsolete, oldValues, c.values)
	}
	for _, backup := range c.backups {
		backup <- checkpointResult{c, err}
	}
	useless = s.backups.spare(useless)
	s.watchPressure()
	s.mu.Unlock()

	s.removeFiles(useless)
	s.measureDisk()
	return err
}

// fileNames lists the segments, and the values file unless it is the kept one.
func fileNames(segments []*segment, values, kept valuesFile) (names []string) {
	for _, g := range segments {
		names = append(names, g.name())
	}
	if values.number != kept.number && values.number != 0 {
		names = append(names, values.name())
	}
	return names
}

// removeFiles only warns of a failure, because the next start tries again.
func (s *Store) removeFiles(names []string) {
	for _, name := range names {
		if err := s.fs.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.options.Logger.Warn("cannot delete an unused file", zap.Error(err))
		}
	}
}

func (s *Store) install(c *cut) {
	s.stats.Checkpoints++
	s.manifest = manifest{position: c.position, values: c.values}
	for _, g := range c.obsolete {
		delete(s.segments, g.number)
	}
	for _, g := range c.created {
		s.segments[g.number] = g
	}
	for _, rewrite := range c.rewrites {
		for _, m := range rewrite.merges {
			for _, from := range m.sources {
				from.block.successor = m.result
			}
		}
		rewrite.lane.adoptSuccessors()
	}
	s.surveyWanted = true // Messages may have been settled since the cut.
}

// adoptSuccessors swaps in the stored blocks, with what is live by now.
func (l *Lane) adoptSuccessors() {
	kept := l.blocks[:0]
	for _, b := range l.blocks {
		next := b.successor
		if next == nil {
			kept = append(kept, b)
			continue
		}
		if len(next.live) == 0 {
			kept = append(kept, next)
		}
		for _, each := range b.live {
			next.live.extend(each)
		}
		l.release(b)
	}
	clear(l.blocks[len(kept):])
	l.blocks = kept
}
