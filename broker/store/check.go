package store

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"postern/broker/store/vfs"
)

// A Report is what [Check] found.
type Report struct {
	Entries map[string]int64 // that are intact, by the name of their lane
	Values  int
	Losses  []Loss
}

// A Loss is a place where the data is damaged or missing.
type Loss struct {
	Err error
	// Lane and Messages say what was there, if that is known: for a part of a
	// segment. Transient messages may be among those counted.
	Lane     string
	Messages int64
}

// Check reads all that a store holds, going on past damage, and changes nothing
// in it. If saveTo is not nil, what is intact goes to a new store there. A lane
// whose name was lost gets one from rename. The store must not be open.
func Check(fs, saveTo vfs.FS, options Options, rename func(lane uint64) string) (report Report, err error) {
	s := newStore(readableParts{fs}, options)
	s.tolerate = func(err error) { report.Losses = append(report.Losses, Loss{Err: err}) }
	defer func() { err = errors.Join(err, s.log.close()) }()
	if err := s.read(); err != nil {
		return report, err
	}
	report.Entries, report.Values = map[string]int64{}, len(s.values.byKey)
	var saved *Store
	if saveTo != nil {
		if saved, err = Open(saveTo, options); err != nil {
			return report, err
		}
		defer func() {
			if err = errors.Join(err, saved.Close()); err != nil {
				err = errors.Join(err, Erase(saveTo)) // A part must not pass for the whole.
			}
		}()
		saved.adoptValues(s.values.byKey)
	}
	for _, lane := range s.Lanes() {
		if lane.name == "" {
			lane.name = rename(lane.id)
		}
		save := saved.adoptLane(lane)
		for _, b := range lane.blocks {
			entries := b.entries
			if b.stored() {
				if entries, err = s.readBlock(b.extent); isDamage(err) {
					report.Losses = append(report.Losses, Loss{err, lane.name, b.live.count()})
				} else if err != nil {
					return report, err
				}
			}
			entries = appendLive(entries[:0], entries, b.live, true)
			report.Entries[lane.name] += int64(len(entries))
			if err := save(entries); err != nil {
				return report, err
			}
		}
	}
	return report, nil
}

func (s *Store) adoptValues(values map[string]value) {
	s.Begin()
	defer s.End()
	for key, v := range values {
		var expires time.Time
		if v.expires != 0 {
			expires = time.UnixMilli(v.expires)
		}
		s.Set(key, v.data, expires)
	}
}

// adoptLane returns a function that copies entries, with their sequence numbers,
// to a lane like the given one. On a nil store that function does nothing.
func (s *Store) adoptLane(original *Lane) func([]Entry) error {
	if s == nil {
		return func([]Entry) error { return nil }
	}
	s.Begin()
	defer s.End()
	lane := s.CreateLane(original.name, true)
	return func(entries []Entry) error {
		for relief := s.Congested(); relief != nil && s.starvation() == nil; relief = s.Congested() {
			select {
			case <-relief:
			case <-time.After(time.Second):
			}
		}
		if err := s.starvation(); err != nil {
			return err
		}
		s.Begin()
		defer s.End()
		for _, e := range entries {
			lane.SkipTo(e.Seq)
			s.Enqueue(e.Message, e.Time, true, lane)
		}
		lane.seen = lane.next // Any of them may have been delivered.
		return nil
	}
}

func (s *Store) starvation() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.starved
}

// readableParts takes a sector that the disk cannot read for damage, so that a
// check goes on past it. A running store tries such a read again instead.
type readableParts struct{ vfs.FS }

func (p readableParts) Open(name string) (vfs.File, error) {
	file, err := p.FS.Open(name)
	return readableFile{file}, err
}

func (p readableParts) OpenUncached(name string) (vfs.File, error) { return p.Open(name) }

type readableFile struct{ vfs.File }

func (f readableFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if errors.Is(err, syscall.EIO) {
		err = fmt.Errorf("%w: %w", errBadRecord, syscall.EIO)
	}
	return n, err
}
