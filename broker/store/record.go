package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"postern/broker/store/vfs"
)

// Every file is a series of records. Integers in the header are big-endian.
//
//	0   "PST" and the format version, one byte
//	4   CRC32C of all that follows it
//	8   the store's identity
//	16  a number: the commit's, or the lane's for a block
//	24  length of the payload
//	32  payload
//
// The identity is random and secret, so a message body that is left in a reused
// log cannot pose as a record.
const (
	magic         = "PST"
	formatVersion = 1
	headerSize    = 32
	pageSize      = vfs.PageSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// errBadRecord means that the bytes are not the record that was looked for.
var errBadRecord = errors.New("the record is cut short or fails its checksum")

// A DamageError says where data that had been synced no longer reads back.
type DamageError struct {
	Path   string
	Offset int64
	Cause  error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %v", e.Path, e.Offset, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

type header struct {
	version  byte
	checksum uint32
	identity uint64
	number   uint64
	length   uint64
}

// startRecord empties buf and leaves room in it for a header.
func startRecord(buf []byte) []byte { return append(buf[:0], make([]byte, headerSize)...) }

// sealRecord fills in the header of a record whose payload is complete.
func sealRecord(record []byte, identity, number uint64) {
	sum := putHeader(record, identity, number, len(record)-headerSize)
	putChecksum(record, crc32.Update(sum, castagnoli, record[headerSize:]))
}

// putHeader fills in all but the checksum, and returns that as far as the header goes.
func putHeader(record []byte, identity, number uint64, length int) (sum uint32) {
	record[copy(record, magic)] = formatVersion
	binary.BigEndian.PutUint64(record[8:], identity)
	binary.BigEndian.PutUint64(record[16:], number)
	binary.BigEndian.PutUint64(record[24:], uint64(length))
	return crc32.Checksum(record[8:headerSize], castagnoli)
}

func putChecksum(record []byte, sum uint32) { binary.BigEndian.PutUint32(record[4:], sum) }

func parseHeader(record []byte) (h header, ok bool) {
	if len(record) < headerSize || string(record[:len(magic)]) != magic {
		return h, false
	}
	return header{
		version:  record[3],
		checksum: binary.BigEndian.Uint32(record[4:]),
		identity: binary.BigEndian.Uint64(record[8:]),
		number:   binary.BigEndian.Uint64(record[16:]),
		length:   binary.BigEndian.Uint64(record[24:]),
	}, true
}

// readHeader reads the header at offset of a record that must end by limit.
func readHeader(file vfs.File, offset, limit int64) (header, error) {
	var raw [headerSize]byte
	if err := readFull(file, raw[:], offset); err != nil {
		return header{}, err
	}
	h, ok := parseHeader(raw[:])
	if !ok || h.length > uint64(max(limit-offset-headerSize, 0)) {
		return header{}, errBadRecord
	}
	return h, nil
}

// readPayload reads and verifies the record at offset, which fills record.
func readPayload(file vfs.File, offset int64, record []byte, identity uint64) ([]byte, error) {
	if err := readFull(file, record, offset); err != nil {
		return nil, err
	}
	h, ok := parseHeader(record)
	if !ok || h.version != formatVersion || h.identity != identity ||
		h.length != uint64(len(record)-headerSize) || h.checksum != crc32.Checksum(record[8:], castagnoli) {
		return nil, errBadRecord
	}
	return record[headerSize:], nil
}

func readFull(file vfs.File, buf []byte, offset int64) error {
	_, err := file.ReadAt(buf, offset)
	if errors.Is(err, io.EOF) {
		return errBadRecord
	}
	return err
}

// damaged names the place of a bad record. Other errors pass unchanged.
func (s *Store) damaged(name string, offset int64, err error) error {
	if !errors.Is(err, errBadRecord) && !errors.Is(err, errBadPayload) {
		return err
	}
	return &DamageError{Path: s.fs.Path(name), Offset: offset, Cause: err}
}

func pageAligned[N int | int64](n N) N { return (n + pageSize - 1) &^ (pageSize - 1) }
