package store

import (
	"errors"
	"fmt"
	"math"

	"go.uber.org/zap"

	"postern/broker/store/vfs"
)

const (
	manifestName     = "manifest"
	nextManifestName = "manifest.next"
)

var errNewerFormat = errors.New("use a newer Postern")

// A manifest is one record, numbered with the last commit that it includes. The
// file has it twice, since no message can be found without it.
//
//	log file, log offset, 2 × reliesOn + 1 after a clean exit, next lane id
//	values file number, its length
//	then for each durable lane:
//	  id, name, next sequence number, seen, count, bytes, number of blocks
//	  then for each block:
//	    segment number, segment size, offset, length, entries, number of spans
//	    then for each live span: the step from the end of the last, its length
type manifest struct {
	position logPosition
	sealed   bool
	reliesOn uint64 // if not 0, the lanes count messages that are in no block, and are settled by this commit
	nextLane uint64
	values   valuesFile
	lanes    []laneState
}

type laneState struct {
	id         uint64
	name       string
	next, seen uint64
	persistent tally
	blocks     []blockState
}

type blockState struct {
	*extent // of a new block, it is known only once that is written
	live    spanSet
}

func (m *manifest) append(dst []byte) []byte {
	dst = appendNumbers(dst, uint64(m.position.file), uint64(m.position.offset), m.reliesOn<<1|bit(m.sealed), m.nextLane,
		m.values.number, uint64(m.values.length))
	for _, l := range m.lanes {
		dst = appendBytes(appendNumbers(dst, l.id), l.name)
		dst = appendNumbers(dst, l.next, l.seen, uint64(l.persistent.count), uint64(l.persistent.bytes), uint64(len(l.blocks)))
		var last uint64
		for _, b := range l.blocks {
			dst = appendNumbers(dst, b.segment.number, uint64(b.segment.size),
				uint64(b.offset), uint64(b.length), uint64(b.count), uint64(len(b.live)))
			for _, each := range b.live {
				dst = appendNumbers(dst, each.from-last, each.to-each.from)
				last = each.to
			}
		}
	}
	return dst
}

// restore sets up the lanes and segments that a manifest's payload describes.
func (s *Store) restore(payload []byte, commit uint64) error {
	d := &decoder{rest: payload}
	m := &s.manifest
	m.position = logPosition{commit, int(d.number() & 1), int64(d.number())}
	ending := d.number()
	m.reliesOn, m.sealed, s.nextLane = ending>>1, ending&1 == 1, d.number()
	m.values = valuesFile{d.number(), int64(d.number())}
	for d.more() {
		l := s.addLane(d.number(), string(d.bytes()), true)
		l.next, l.seen, l.persistent = d.number(), d.number(), tally{int64(d.number()), int64(d.number())}
		var last uint64
		for range d.count() {
			b := &block{lane: l, persistent: true, inherited: true, sealed: true}
			b.extent = extent{s.segment(d.number(), int64(d.number())), int64(d.number()), int64(d.number()), int64(d.number())}
			for range d.count() {
				from := last + d.number()
				last = from + d.number()
				b.live = append(b.live, span{from, last})
			}
			if len(b.live) == 0 {
				return errBadPayload
			}
			l.blocks = append(l.blocks, b)
		}
	}
	return d.err
}

func (s *Store) segment(number uint64, size int64) *segment {
	if s.segments[number] == nil {
		s.segments[number] = &segment{number: number, size: size}
		s.lastFile = max(s.lastFile, number) // Its file may be gone.
	}
	return s.segments[number]
}

func (s *Store) readManifest() error {
	file, err := s.fs.Open(manifestName)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	// No checksum covers the version, so it is believed only if both copies fail.
	err = s.readManifestCopy(file, 0, size/2)
	switch {
	case err == nil:
		if _, err := readPayload(file, size/2, make([]byte, size-size/2), s.identity); err != nil {
			s.warnOfManifestCopy(size / 2)
		}
	case (isDamage(err) || errors.Is(err, errNewerFormat)) && s.readManifestCopy(file, size/2, size/2) == nil:
		s.warnOfManifestCopy(0)
	default:
		return err
	}
	return nil
}

func (s *Store) warnOfManifestCopy(offset int64) {
	err := s.damaged(manifestName, offset, errBadRecord)
	s.options.Logger.Warn("one copy of the manifest is damaged; the disk may be failing", zap.Error(err))
	_ = s.stopAt(err)
}

func (s *Store) readManifestCopy(file vfs.File, offset, size int64) error {
	h, err := readHeader(file, offset, math.MaxInt64)
	if err == nil && h.version > formatVersion {
		return fmt.Errorf("%s has format version %d, and this Postern reads up to %d: %w",
			s.fs.Path(manifestName), h.version, formatVersion, errNewerFormat)
	}
	var payload []byte
	if s.identity = h.identity; err == nil {
		payload, err = readPayload(file, offset, make([]byte, size), s.identity)
	}
	if err == nil {
		err = s.restore(payload, h.number)
	}
	return s.damaged(manifestName, offset, err)
}

func (s *Store) manifestFile(m *manifest) []byte {
	record := m.append(startRecord(nil))
	sealRecord(record, s.identity, m.position.commit)
	return append(record, record...)
}

func (s *Store) writeManifest(m *manifest) error {
	file, err := s.fs.Create(nextManifestName)
	if err != nil {
		return err
	}
	if err := writeAndClose(file, s.manifestFile(m), 0); err != nil {
		return err
	}
	// The files that it names must exist before it does.
	if err := s.fs.SyncDir(); err != nil {
		return fatalError{err}
	}
	if err := s.fs.Rename(nextManifestName, manifestName); err != nil {
		return fatalError{err}
	}
	return fatalOnError(s.fs.SyncDir())
}

func writeAndClose(file vfs.File, record []byte, offset int64) error {
	_, err := file.WriteAt(record, offset)
	if err == nil {
		err = fatalOnError(file.Sync())
	}
	return errors.Join(err, file.Close())
}
