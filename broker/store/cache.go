package store

import (
	"container/list"
	"errors"
	"io/fs"
	"slices"
	"time"

	"go.uber.org/zap"
)

// A cache holds the stored blocks that are in memory, within a budget.
type cache struct {
	blocks list.List // in the order in which they were loaded
	memory int64
	budget int64
}

// hasRoom says whether reading a block ahead leaves those in use where they are.
func (c *cache) hasRoom(b *block) bool { return c.memory+b.length < c.budget/2 }

func (c *cache) admit(b *block) {
	for c.blocks.Len() > 0 && c.memory+b.memory() > c.budget {
		c.evictOldest()
	}
	c.memory += b.memory()
	b.cached = c.blocks.PushBack(b)
}

func (c *cache) evictOldest() { c.evict(c.blocks.Front().Value.(*block)) }

func (c *cache) evict(b *block) {
	if b.cached == nil {
		return
	}
	c.blocks.Remove(b.cached)
	c.memory -= b.memory()
	b.cached, b.entries, b.wireBytes = nil, nil, 0
	if b.lane.reading == b {
		b.lane.reading = nil
	}
}

// load reports whether the block is in memory, and otherwise sends for it.
func (s *Store) load(b *block) (inMemory bool) {
	if b.entries != nil {
		return true
	}
	if !b.loading && b.damage == nil && !s.closing {
		b.loading = true
		s.spawn(func() { s.loadFromDisk(b) })
	}
	return false
}

func (s *Store) loadFromDisk(b *block) {
	s.readers <- struct{}{}
	entries, err := s.readBlock(b.extent)
	again := false
	if err != nil && !isDamage(err) {
		// Running out of descriptors, say, passes.
		s.options.Logger.Warn("cannot read a segment", zap.Error(err))
		again = s.pause(time.Second)
	}

	s.mu.Lock()
	b.loading, s.idleUpkeeps = false, 0
	onLoad := b.lane.OnLoad
	switch {
	case b.gone(): // It was purged or rewritten meanwhile, and its file may be too.
	case again: // Whoever waits is not woken, so that its deadline can pass.
		s.load(b)
		onLoad = nil
	case err == nil:
		s.installEntries(b, entries)
	case isDamage(err):
		s.markDamaged(b, err)
	}
	s.mu.Unlock()
	<-s.readers
	if onLoad != nil {
		onLoad()
	}
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged || errors.Is(err, fs.ErrNotExist)
}

func (s *Store) markDamaged(b *block, err error) {
	b.damage = err
	s.options.Logger.Error("messages cannot be read, and their queue stops at them until it is purged",
		zap.String("lane", b.lane.name), zap.Int64("messages", b.live.count()), zap.Error(err))
}

func (s *Store) installEntries(b *block, entries []Entry) {
	i := slices.Index(b.lane.blocks, b)
	entries = appendLive(entries[:0], entries, b.live, b.inherited)
	// Only now is it known which numbers belonged to void entries.
	b.live = b.live[:0]
	for j := range entries {
		b.live.extend(span{entries[j].Seq, entries[j].Seq + 1})
	}
	if len(entries) == 0 {
		s.surveyWanted = true
		b.lane.releaseEmpty(i, i+1)
		return
	}
	b.entries, b.wireBytes = entries, b.length
	s.cache.admit(b)
}
