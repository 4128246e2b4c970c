package store

import (
	"encoding/binary"
	"errors"

	"postern/message"
)

// A payload is made of numbers, each an unsigned varint, and of byte strings,
// each with such a number before it as its length.

var errBadPayload = errors.New("the record's contents do not parse")

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func appendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// A decoder yields zero values after its first error.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() { d.rest, d.err = nil, errBadPayload }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads how many items follow, each of at least one byte.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

// bytes shares memory with the payload.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) message(wire []byte) message.Message {
	m, err := message.FromWire(wire)
	if err != nil {
		d.fail()
	}
	return m
}
