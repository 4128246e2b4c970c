package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// MaxString is the longest string or binary field, in bytes.
const MaxString = 1<<16 - 1

var (
	errTruncated = MalformedPacket.Errorf("a field runs past the end of its packet")
	errLeftOver  = MalformedPacket.Errorf("a packet goes on after its last field")
	errVarint    = MalformedPacket.Errorf("a variable byte integer is longer than it has to be, or than 4 bytes")
	errText      = MalformedPacket.Errorf("a string is not UTF-8, or holds U+0000")
	errNoID      = ProtocolError.Errorf("a packet identifier is 0")
)

// fields consumes MQTT's primitive types. After its first error it yields zero
// values, so a caller checks once, at the end.
type fields struct {
	rest    []byte
	version Version
	err     error
}

func (f *fields) fail(err error) {
	if f.err == nil {
		f.err = err
	}
	f.rest = nil
}

func (f *fields) end() error {
	if len(f.rest) > 0 {
		f.fail(errLeftOver)
	}
	return f.err
}

func (f *fields) take(n uint32) []byte {
	if uint64(n) > uint64(len(f.rest)) {
		f.fail(errTruncated)
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

// number reads a big-endian integer of size bytes.
func (f *fields) number(size uint32) (n uint32) {
	for _, b := range f.take(size) {
		n = n<<8 | uint32(b)
	}
	return n
}

func (f *fields) varint() uint32 {
	n, width := cutVarint(f.rest)
	switch {
	case width < 0:
		f.fail(errVarint)
	case width == 0:
		f.fail(errTruncated)
	default:
		f.rest = f.rest[width:]
	}
	return n
}

func (f *fields) binary() []byte { return f.take(f.number(2)) }

func (f *fields) text() []byte {
	text := f.binary()
	if !IsText(text) {
		f.fail(errText)
	}
	return text
}

func (f *fields) packetID() uint16 {
	id := f.number(2)
	if id == 0 {
		f.fail(errNoID)
	}
	return uint16(id)
}

// IsText reports whether MQTT allows these bytes as a string.
func IsText(text []byte) bool {
	return len(text) <= MaxString && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0
}

// cutVarint returns a width of 0 if data ends too soon, and -1 if it is malformed.
func cutVarint(data []byte) (n uint32, width int) {
	const maxWidth = 4
	for i, b := range data {
		n |= uint32(b&0x7f) << (7 * i)
		switch {
		case b == 0 && i > 0, b >= 0x80 && i == maxWidth-1:
			return 0, -1
		case b < 0x80:
			return n, i + 1
		}
	}
	return 0, 0
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

func appendBinary[T ~string | ~[]byte](dst []byte, data T) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(data))), data...)
}
