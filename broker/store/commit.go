package store

import (
	"runtime"
	"time"

	"postern/internal/rope"
)

const (
	// lazyDelay is how long changes that nobody waits for may stay unwritten.
	// Writing them at once would make the next publisher wait for their sync.
	lazyDelay = 25 * time.Millisecond
	// lazyBytes of such changes are written without that delay.
	lazyBytes = 1 << 20
)

// A Commit is a group of transactions on its way to disk. Its methods may be
// called at any time.
type Commit struct {
	done chan struct{}
	err  error
}

func newCommit() *Commit { return &Commit{done: make(chan struct{})} }

// Done is closed when the commit is durable, or has failed.
func (c *Commit) Done() <-chan struct{} { return c.done }

// Err returns, once Done is closed, nil if the commit is durable.
func (c *Commit) Err() error { return c.err }

// Wait waits for Done and returns Err. A nil commit has nothing to wait for.
func (c *Commit) Wait() error {
	if c == nil {
		return nil
	}
	<-c.done
	return c.err
}

func (c *Commit) finish(err error) {
	c.err = err
	close(c.done)
}

// Begin starts a transaction, waiting for the one before it to end.
func (s *Store) Begin() { s.mu.Lock() }

// End ends a transaction. Its changes join the next commit, which comes soon.
func (s *Store) End() {
	switch {
	case s.pending.Size() >= lazyBytes:
		s.requestCommit()
	case s.hasPending() && !s.lazyArmed && !s.requested:
		s.lazyArmed = true
		s.lazy.Reset(lazyDelay)
	}
	s.watchPressure()
	s.mu.Unlock()
}

// Commit ends a transaction and hurries it to disk. It returns the commit that
// makes it and all before it durable, or nil if they already are.
func (s *Store) Commit() *Commit {
	commit := s.writing
	if s.hasPending() || s.err != nil {
		commit = s.forming
		s.joined++
		s.requestCommit()
	}
	s.End()
	return commit
}

func (s *Store) formingNumber() uint64 { return s.committed + 1 + bit(s.writing != nil) }

func (s *Store) hasPending() bool {
	return s.pending.Size() > 0 || len(s.settling)+len(s.withholding) > 0
}

func (s *Store) requestCommit() {
	if !s.requested {
		s.requested = true
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (s *Store) commitLazyChanges() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lazyArmed = false
	if s.hasPending() {
		s.requestCommit()
	}
}

func (s *Store) runCommits() {
	for {
		select {
		case <-s.wake:
		case <-s.stopping:
			return
		}
		if s.crowded {
			// A sync costs more than many requests. Those that are ready to run
			// can still join this one; if there are none, nothing is lost.
			runtime.Gosched()
		}
		if cut := s.commit(); cut != nil {
			s.spawn(func() { s.checkpoint(cut) })
		}
	}
}

// commit writes what is pending. If a checkpoint is due, it returns the state
// at the end of that commit.
func (s *Store) commit() *cut {
	s.mu.Lock()
	s.requested = false
	if s.err != nil {
		s.pending = s.pending.Emptied()
		s.mu.Unlock()
		return nil
	}
	for _, lane := range s.settling {
		s.logSettling(lane)
	}
	clear(s.settling)
	disowned := s.disownEmptySegments()
	payload, commit := s.pending, s.forming
	s.pending, s.spare, s.settling = s.spare, rope.Rope{}, s.settling[:0]
	s.writing, s.forming = commit, newCommit()
	joined, withholding := s.joined, s.takeWithholding()
	s.joined = 0
	size := pageAligned(headerSize + payload.Size())
	s.logged = s.log.offset + int64(size)
	cut := s.cutIfDue(logPosition{s.log.commit + 1, s.log.file, s.logged})
	if len(disowned) > 0 {
		cut.disowned = s.backups.spare(disowned)
	}
	s.watchPressure()
	s.mu.Unlock()

	started := time.Now()
	err := s.log.write(&payload, s.identity)
	took := time.Since(started)
	if err == nil && cut != nil && cut.position.file != s.log.file {
		err = s.log.moveTo(cut.position)
	}
	commit.finish(err)

	s.mu.Lock()
	s.writing, s.spare, s.committed = nil, payload.Emptied(), s.log.commit
	s.stats.countCommit(size, took)
	s.idleUpkeeps, s.crowded = 0, joined+s.joined > 1
	if err != nil {
		s.fail(err)
		cut, withholding = nil, nil
	}
	calls := release(withholding)
	s.mu.Unlock()
	for _, call := range calls {
		call()
	}
	return cut
}
