package store

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/broker/store/vfs"
)

// recover brings back the state of the last durable commit. It changes no file
// until it has read all that it needs.
func (s *Store) recover() error {
	names, err := s.fs.List()
	if err != nil {
		return err
	}
	if !slices.Contains(names, manifestName) {
		if err := s.initialize(names); err != nil {
			return err
		}
	}
	if err := s.read(); err != nil {
		return err
	}
	crashed := !s.manifest.sealed || s.log.commit > s.manifest.position.commit
	for _, lane := range s.lanes {
		lane.rewind(crashed)
	}
	s.surveyWanted = true

	// A process that was killed leaves writes that can be read but could still
	// be lost. Nothing may be built on them until they are durable.
	for _, file := range s.log.files {
		if err := file.Sync(); err != nil {
			return err
		}
		// With its space set aside, a log takes acks even when the disk is full.
		if err := file.Reserve(s.log.reserved()); err != nil {
			return fmt.Errorf("the disk has no room for the store's log: %w", err)
		}
	}
	if err := s.fs.SyncDir(); err != nil {
		return err
	}
	s.removeFiles(s.unusedFiles(names))
	return nil
}

func (s *Store) read() error {
	defer func() { s.replaying = nil }()
	if err := s.readManifest(); err != nil {
		return err
	}
	if err := s.stopAt(s.readValues(s.manifest.values)); err != nil {
		return err
	}
	return s.replayLogs()
}

// stopAt returns the error, unless it is damage and the store is being checked.
func (s *Store) stopAt(err error) error {
	if s.tolerate == nil || !isDamage(err) {
		return err
	}
	s.tolerate(err)
	return nil
}

// initialize makes an empty store. Its manifest comes last, and before the
// first commit: so data without a manifest means that the manifest was lost.
func (s *Store) initialize(names []string) error {
	for _, name := range names {
		if used, err := s.holdsData(name); err != nil {
			return err
		} else if used {
			return fmt.Errorf("%s is missing, but %s holds data: restore the directory from a backup, or empty it to start afresh",
				s.fs.Path(manifestName), name)
		}
	}
	for i := range s.log.files {
		file, err := s.fs.Create(logName(i))
		if err == nil {
			err = file.Close()
		}
		if err != nil {
			return err
		}
	}
	var identity [8]byte
	rand.Read(identity[:])
	s.identity = binary.BigEndian.Uint64(identity[:])
	return s.writeManifest(&manifest{sealed: true})
}

func (s *Store) holdsData(name string) (bool, error) {
	if !isDataFile(name) {
		return false, nil
	}
	file, err := s.fs.Open(name)
	if err != nil {
		return false, err
	}
	size, err := file.Size()
	return size > 0, errors.Join(err, file.Close())
}

// replayLogs leaves the log writer after the last commit.
func (s *Store) replayLogs() error {
	w, start := &s.log, s.manifest.position
	for i := range w.files {
		file, err := s.fs.OpenUncached(logName(i))
		if err != nil {
			return err
		}
		w.files[i] = file
		if w.sizes[i], err = file.Size(); err != nil {
			return err
		}
	}
	w.logPosition = start
	if err := s.replayLog(start.file, start.offset); err != nil {
		return err
	}
	if err := s.replayLog(1-start.file, 0); err != nil {
		return err
	}
	if s.committed = w.commit; w.commit < s.manifest.reliesOn {
		return s.stopAt(s.missingCommit(w.file, "it belongs there or at the start of the other log, and the manifest"))
	}
	return nil
}

// replayLog looks at every page that this turn of the file may have reached,
// since a later commit is the only proof that a bad one was not merely torn.
func (s *Store) replayLog(index int, offset int64) error {
	w := &s.log
	for ; offset < w.sizes[index]; offset += pageSize {
		h, err := readHeader(w.files[index], offset, w.sizes[index])
		if err == nil && h.identity != s.identity {
			continue // A message body, whose claim to a length must cost nothing.
		}
		var payload []byte
		if err == nil {
			payload, err = s.readToReplay(w.files[index], offset, h)
		}
		switch {
		case errors.Is(err, errBadRecord):
			continue
		case err != nil:
			return err
		case h.number <= w.commit && s.tolerate == nil:
			return nil // It is whole, and from the file's last turn.
		case h.number <= w.commit:
			continue // A check does not trust the disk to have written what it synced.
		case h.number > w.commit+1:
			if err := s.stopAt(s.missingCommit(index, fmt.Sprint("commit ", h.number))); err != nil {
				return err
			}
		}
		if err := s.stopAt(s.damaged(logName(index), offset, s.replay(payload))); err != nil {
			return err
		}
		w.logPosition = logPosition{h.number, index, offset + pageAligned(headerSize+int64(h.length))}
		offset = w.offset - pageSize
	}
	return nil
}

// missingCommit says where the next commit should have been, given a witness
// to it in the log with this index.
func (s *Store) missingCommit(index int, witness string) error {
	at := s.log.logPosition
	if at.file != index && at.offset >= s.options.LogSize {
		at.file, at.offset = index, 0
	}
	return &DamageError{Path: s.fs.Path(logName(at.file)), Offset: at.offset,
		Cause: fmt.Errorf("commit %d cannot be read, though %s shows that it was durable", at.commit+1, witness)}
}

// readToReplay returns a payload that is good until the next call.
func (s *Store) readToReplay(file vfs.File, offset int64, h header) ([]byte, error) {
	size := headerSize + int(h.length)
	s.replaying = slices.Grow(s.replaying[:0], size)
	return readPayload(file, offset, s.replaying[:size], s.identity)
}

// rewind makes all that was recovered ready. After a crash, any of it may have
// been taken.
func (l *Lane) rewind(crashed bool) {
	if l.persistent.count == 0 {
		l.remove(span{0, l.next}) // Only void entries can be left.
	}
	for _, b := range l.blocks {
		if !b.stored() {
			b.entries = appendLive(b.entries[:0], b.entries, b.live, false)
		}
	}
	l.ready, l.unreadPersistent = l.persistent, l.persistent
	if crashed {
		l.seen = l.next
	}
}

// unusedFiles returns what unfinished checkpoints and transient backlogs left.
func (s *Store) unusedFiles(names []string) (unused []string) {
	for _, name := range names {
		number, numbered := fileNumber(name)
		s.lastFile = max(s.lastFile, number)
		if numbered && s.segments[number] == nil && number != s.manifest.values.number {
			unused = append(unused, name)
		}
	}
	return unused
}

func isDataFile(name string) bool {
	_, numbered := fileNumber(name)
	return numbered || name == logName(0) || name == logName(1)
}

func fileNumber(name string) (uint64, bool) {
	digits := strings.TrimSuffix(strings.TrimSuffix(name, segmentSuffix), valuesSuffix)
	number, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || digits == name {
		return 0, false
	}
	return number, true
}
