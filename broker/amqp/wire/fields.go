package wire

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"postern/message"
)

var errLength = fmt.Errorf("%w: the frame's size does not match its fields", message.ErrMalformed)

// An encoder appends a method's fields.
type encoder struct {
	out []byte
	// Neighbouring bits share the byte before out[bitsEnd].
	bitsEnd int
	nextBit byte
}

func (e *encoder) u8(n uint8)   { e.out = append(e.out, n) }
func (e *encoder) u16(n uint16) { e.out = binary.BigEndian.AppendUint16(e.out, n) }
func (e *encoder) u32(n uint32) { e.out = binary.BigEndian.AppendUint32(e.out, n) }
func (e *encoder) u64(n uint64) { e.out = binary.BigEndian.AppendUint64(e.out, n) }
func (e *encoder) id(id ID)     { e.u32(uint32(id)) }

func (e *encoder) bit(set bool) {
	if e.nextBit == 0 || e.bitsEnd != len(e.out) {
		e.u8(0)
		e.bitsEnd, e.nextBit = len(e.out), 1
	}
	if set {
		e.out[e.bitsEnd-1] |= e.nextBit
	}
	e.nextBit <<= 1
}

func (e *encoder) short(s string) {
	e.u8(shortLength(s))
	e.out = append(e.out, s...)
}

func (e *encoder) long(s string) {
	e.u32(uint32(len(s)))
	e.out = append(e.out, s...)
}

func (e *encoder) text(s string) {
	const ellipsis = "..."
	if len(s) > message.MaxName {
		limit := message.MaxName - len(ellipsis)
		end := limit
		for end > limit-(utf8.UTFMax-1) && !utf8.RuneStart(s[end]) {
			end--
		}
		s = s[:end] + ellipsis
	}
	e.short(s)
}

func (e *encoder) table(t message.Table) {
	e.u32(0)
	start := len(e.out)
	out, err := t.Append(e.out)
	if err != nil {
		panic("wire: " + err.Error())
	}
	binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	e.out = out
}

func shortLength(s string) byte {
	if len(s) > message.MaxName {
		panic("wire: short string longer than message.MaxName")
	}
	return byte(len(s))
}

// A decoder consumes a method's fields. After its first error it yields zero
// values, so a caller checks once, at the end.
type decoder struct {
	rest []byte
	err  error
	// Neighbouring bits share the byte that was read when bitsRest bytes remained.
	bitsRest      int
	bits, nextBit byte
}

func (d *decoder) take(n uint64) []byte {
	if d.err == nil && n > uint64(len(d.rest)) {
		d.err = errLength
	}
	if d.err != nil {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uint(size uint64) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) u8() uint8     { return uint8(d.uint(1)) }
func (d *decoder) u16() uint16   { return uint16(d.uint(2)) }
func (d *decoder) u32() uint32   { return uint32(d.uint(4)) }
func (d *decoder) u64() uint64   { return d.uint(8) }
func (d *decoder) id() ID        { return ID(d.uint(4)) }
func (d *decoder) short() string { return string(d.take(d.uint(1))) }
func (d *decoder) long() string  { return string(d.take(d.uint(4))) }
func (d *decoder) text() string  { return d.short() }

func (d *decoder) bit() bool {
	if d.nextBit == 0 || d.bitsRest != len(d.rest) {
		d.bits = d.u8()
		d.bitsRest, d.nextBit = len(d.rest), 1
	}
	set := d.bits&d.nextBit != 0
	d.nextBit <<= 1
	return set
}

func (d *decoder) table() (t message.Table) {
	if raw := d.take(d.uint(4)); len(raw) > 0 {
		t, d.err = message.RawTable(raw).Decode()
	}
	return t
}
