// Package stream buffers what a peer sends, for a codec to split. It parses
// nothing and sets no deadlines.
package stream

import "io"

// The sizes between which a buffer moves, unless one unit is larger still.
const (
	firstSize = 256 // all that a device's short packets ever need
	IdleSize  = 4 << 10
	BusySize  = 256 << 10
	// keptSize is the most that outlasts the unit that needed it. The peer may now be idle.
	keptSize = 1 << 20
	// LightReadsToShrink keeps a pause between bursts from costing an allocation.
	LightReadsToShrink = 8
)

// A Buffer grows with the bytes that arrive, never by a size that they claim.
// Its zero value is ready for use.
type Buffer struct {
	data       []byte // what has been read; its capacity is the room
	next       int    // where the unparsed bytes start
	lightReads int    // reads in a row that an idle buffer could have held
}

// Unparsed returns the bytes that are not consumed. They are valid until Fill.
func (b *Buffer) Unparsed() []byte { return b.data[b.next:] }

// Consume moves past n bytes.
func (b *Buffer) Consume(n int) { b.next += n }

// Size returns how much memory the buffer takes.
func (b *Buffer) Size() int { return cap(b.data) }

// Unfinished returns how much memory the next Fill keeps for a unit that has
// partly arrived, which is 0 if there is none.
func (b *Buffer) Unfinished(maxUnit int) int {
	if len(b.Unparsed()) == 0 {
		return 0
	}
	return b.nextSize(maxUnit)
}

// Fill reads once, with room for a unit of up to maxUnit bytes in the end. An
// error that comes together with bytes is left for the next read to repeat.
func (b *Buffer) Fill(source io.Reader, maxUnit int) error {
	b.makeRoom(maxUnit)
	held := len(b.data)
	if held == cap(b.data) {
		return io.ErrShortBuffer
	}
	n, err := source.Read(b.data[held:cap(b.data)])
	if n == 0 {
		return err
	}
	b.data = b.data[:held+n]
	if b.lightReads++; len(b.data) >= IdleSize {
		b.lightReads = 0
	}
	return nil
}

func (b *Buffer) nextSize(maxUnit int) int {
	size := cap(b.data)
	switch {
	case size == 0:
		size = firstSize
	case size > keptSize && len(b.Unparsed()) < BusySize/2:
		size = BusySize
	case len(b.data) == size:
		size = max(size, min(4*size, BusySize))
		if b.next == 0 && size == cap(b.data) { // One unit is larger still.
			size = max(size, min(2*size, maxUnit))
		}
	case b.lightReads >= LightReadsToShrink:
		size = min(size, IdleSize)
	}
	return size
}

// makeRoom moves the unparsed bytes to the front of a buffer of the right size.
func (b *Buffer) makeRoom(maxUnit int) {
	size, unparsed := b.nextSize(maxUnit), b.Unparsed()
	if size != cap(b.data) {
		b.data = append(make([]byte, 0, size), unparsed...)
	} else if b.next > 0 {
		b.data = append(b.data[:0], unparsed...)
	}
	b.next = 0
}
