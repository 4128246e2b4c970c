package store

import (
	"errors"
	"time"
)

// A valuesFile is a series of records of value operations, each starting on a
// page. Whatever lies past length was written by an unfinished checkpoint.
type valuesFile struct {
	number uint64 // 0 if there is none yet
	length int64
}

func (v valuesFile) name() string { return numberedName(v.number, valuesSuffix) }

// writeValues appends the cut's changes, or starts a new file with all values.
func (s *Store) writeValues(c *cut) error {
	record, open := startRecord(nil), s.fs.Open
	switch {
	case c.allValues != nil:
		for key, v := range c.allValues {
			record = appendSetValue(record, key, v)
		}
	case len(c.valueChanges) > 0:
		record = append(record, c.valueChanges...)
	default:
		return nil
	}
	if c.allValues != nil || c.values.number == 0 {
		c.values, open = valuesFile{number: s.takeFileNumber()}, s.fs.Create
	}
	file, err := open(c.values.name())
	if err != nil {
		return err
	}
	sealRecord(record, s.identity, c.position.commit)
	offset := c.values.length
	c.values.length += int64(pageAligned(len(record)))
	return writeAndClose(file, record, offset)
}

func (s *Store) readValues(v valuesFile) (err error) {
	if v.number == 0 {
		return nil
	}
	file, err := s.fs.Open(v.name())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for offset, skipping := int64(0), false; offset < v.length; {
		h, err := readHeader(file, offset, v.length)
		if err == nil {
			var payload []byte
			if payload, err = s.readToReplay(file, offset, h); err == nil {
				err = s.replay(payload)
			}
		}
		if err == nil {
			offset, skipping = offset+pageAligned(headerSize+int64(h.length)), false
			continue
		}
		if !skipping {
			if err := s.stopAt(s.damaged(v.name(), offset, err)); err != nil {
				return err
			}
		}
		offset, skipping = offset+pageSize, true
	}
	s.values.changes = nil
	s.values.sweep(time.Now().UnixMilli())
	return nil
}
