package store

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/broker/store/vfs"
	"postern/internal/rope"
)

// ErrClosed is the error of a commit that came after Close.
var ErrClosed = errors.New("the store is closed")

// Options size a store. A zero field takes its default.
type Options struct {
	// LogSize is how much of a log is filled before a checkpoint, and so about
	// how much a restart replays. The default is 64 MiB.
	LogSize int64
	// MemoryBudget is how much memory new messages take before a checkpoint
	// moves them to disk. At twice as much the store is congested. As much
	// again caches what is read back. The default is 32 MiB.
	MemoryBudget int64
	// BlockSize is how much of a lane is read at a time. The default is 256 KiB.
	BlockSize int64
	// DiskReserve is the free space below which the store is low on disk. The
	// default, four memory budgets, leaves room for the largest checkpoint.
	DiskReserve int64
	// OnLowDisk is told, inside a transaction, when that starts and ends.
	// Publishers must then be held back.
	OnLowDisk func(low bool)
	Logger    *zap.Logger
}

const (
	defaultMemoryBudget = 32 << 20
	budgetsInReserve    = 4
	// DefaultDiskReserve goes with the default memory budget.
	DefaultDiskReserve = budgetsInReserve * defaultMemoryBudget
)

func (o *Options) setDefaults() {
	o.LogSize = cmp.Or(o.LogSize, 64<<20)
	o.MemoryBudget = cmp.Or(o.MemoryBudget, defaultMemoryBudget)
	o.BlockSize = cmp.Or(o.BlockSize, 256<<10)
	o.DiskReserve = cmp.Or(o.DiskReserve, budgetsInReserve*o.MemoryBudget)
	o.Logger = cmp.Or(o.Logger, zap.NewNop())
	if o.OnLowDisk == nil {
		o.OnLowDisk = func(bool) {}
	}
}

// A Store is an open data directory.
type Store struct {
	fs        vfs.FS
	options   Options
	identity  uint64
	tolerate  func(damage error) // set only by Check
	replaying []byte             // the record that recovery read last

	spawn    func(func()) // runs a load or a checkpoint in the background
	tasks    sync.WaitGroup
	readers  chan struct{} // limits how many blocks are being read
	wake     chan struct{} // asks for a commit
	lazy     *time.Timer
	stopping chan struct{}
	failed   chan struct{}

	relief atomic.Pointer[chan struct{}] // set while congested; written under mu

	// These belong to whoever is committing.
	log     logWriter
	crowded bool // several transactions waited during the last commit

	// These belong to whoever is checkpointing.
	lastFile     uint64
	segmentStage *stage

	mu       sync.Mutex // held for a transaction; guards the rest, all lanes and all blocks
	err      error
	stats    Stats
	lanes    map[uint64]*Lane
	nextLane uint64
	values   valueTable
	segments map[uint64]*segment
	cache    cache
	unstored int64 // memory of the blocks that are in no segment

	pending      rope.Rope // of the forming commit
	spare        rope.Rope // takes its place next
	settling     []*Lane   // lanes with a settlement to add to it
	withholding  []*Lane   // lanes with messages that wait for it
	forming      *Commit
	joined       int     // transactions that wait for it
	writing      *Commit // nil unless a commit is being written
	committed    uint64  // the number of the last durable commit
	logged       int64   // how much of the current log is used
	requested    bool    // the forming commit has been asked for
	lazyArmed    bool
	idleUpkeeps  int // since the last commit, read or change of unstored
	lastUnstored int64

	manifest         manifest // the one on disk, without its lanes
	lowOnDisk        bool
	starved          error // why the last checkpoint failed, if for lack of space
	checkpointing    bool
	checkpointWanted bool
	backups          backups
	surveyWanted     bool // segments may have become worth deleting or moving
	closing          bool // nothing more is loaded
	sealing          bool // the next checkpoint is the last
}

// Open recovers the store in fs, or makes an empty one there.
func Open(fs vfs.FS, options Options) (*Store, error) {
	s := newStore(fs, options)
	s.spawn = s.tasks.Go
	if err := s.start(); err != nil {
		return nil, err
	}
	s.tasks.Go(s.runCommits)
	s.tasks.Go(s.runUpkeep)
	return s, nil
}

func newStore(fs vfs.FS, options Options) *Store {
	options.setDefaults()
	s := &Store{
		fs:           fs,
		options:      options,
		readers:      make(chan struct{}, 4),
		wake:         make(chan struct{}, 1),
		stopping:     make(chan struct{}),
		failed:       make(chan struct{}),
		log:          logWriter{nominal: options.LogSize, stage: newStage(options.LogSize * 5 / 16)}, // most commits, even under congestion
		segmentStage: newStage(options.LogSize / 32),
		lanes:        map[uint64]*Lane{},
		values:       valueTable{byKey: map[string]value{}},
		segments:     map[uint64]*segment{},
		cache:        cache{budget: options.MemoryBudget},
		forming:      newCommit(),
	}
	s.lazy = time.AfterFunc(lazyDelay, s.commitLazyChanges)
	s.lazy.Stop()
	return s
}

func (s *Store) start() error {
	err := s.recover()
	if err == nil {
		s.measureDisk()
		// An empty commit breaks the seal of a clean exit.
		cut := s.commit()
		if err = s.Err(); cut != nil {
			s.spawn(func() { s.checkpoint(cut) })
		}
	}
	if err != nil {
		return errors.Join(err, s.log.close())
	}
	return nil
}

// Close makes everything durable and ends with a checkpoint. It is called once,
// outside a transaction, when no more will begin.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	close(s.stopping)
	s.tasks.Wait()

	s.mu.Lock()
	s.checkpointWanted, s.sealing = true, true
	s.mu.Unlock()
	if cut := s.commit(); cut != nil {
		s.checkpoint(cut) // If it fails for lack of space, the log has it all.
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.err
	s.stop(ErrClosed)
	s.lazy.Stop()
	return errors.Join(err, s.log.close())
}

// Failed is closed when a write or sync has failed. No commit succeeds after
// that, and the process should exit. It is called outside a transaction.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err returns why commits fail, or nil. It is called outside a transaction.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *Store) fail(err error) {
	if s.err == nil {
		s.stop(err)
		close(s.failed)
	}
}

// stop fails the forming commit, which then stands for all later ones.
func (s *Store) stop(err error) {
	if s.err == nil {
		s.err = err
		s.forming.finish(err)
		s.watchPressure()
	}
}

// pause waits, and reports false if the store is closing.
func (s *Store) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.stopping:
		return false
	}
}
