// Package wire is the AMQP 0-9-1 codec, for servers and clients alike: frames,
// methods, and allocation-free forms of those that carry messages.
//
// It keeps no protocol state, sets no deadlines and never writes to a socket.
// Errors about bytes that do not parse wrap [message.ErrMalformed].
package wire

//go:generate go run ./internal/generate

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrUnknownMethod is wrapped by the error for an ID that names no method.
var ErrUnknownMethod = errors.New("unknown method")

// A Method is a pointer to one of the structs that methods.txt defines.
type Method interface {
	ID() ID
	// The codecs pass by value so that they stay off the heap.
	encode(encoder) encoder
	decode(decoder) decoder
}

// An ID is a class number and a method number, as they begin a method frame.
type ID uint32

// Class returns the class number.
func (id ID) Class() uint16 { return uint16(id >> 16) }

// Method returns the method's number within its class.
func (id ID) Method() uint16 { return uint16(id) }

// String returns a name such as "queue.declare".
func (id ID) String() string {
	if known, ok := definitions[id]; ok {
		return known.name
	}
	return fmt.Sprintf("%d.%d", id.Class(), id.Method())
}

type definition struct {
	name  string
	blank func() Method
}

func blank[T any, M interface {
	*T
	Method
}]() Method {
	return M(new(T))
}

// PeekID returns the ID in a method frame's payload, or 0 if it is too short.
func PeekID(payload []byte) ID {
	if len(payload) < 4 {
		return 0
	}
	return ID(binary.BigEndian.Uint32(payload))
}

// Decode parses a method frame's payload. The result shares no memory with it.
// An empty table is nil.
func Decode(payload []byte) (Method, error) {
	d := decoder{rest: payload}
	id := d.id()
	if d.err != nil {
		return nil, d.err
	}
	known, ok := definitions[id]
	if !ok {
		return nil, fmt.Errorf("%w %v", ErrUnknownMethod, id)
	}
	m := known.blank()
	if d = m.decode(d); d.err == nil && len(d.rest) > 0 {
		d.err = errLength
	}
	if d.err != nil {
		return nil, fmt.Errorf("%v: %w", id, d.err)
	}
	return m, nil
}

// AppendMethod appends m as one frame. A reply text that is too long is cut.
// Callers check other input first: it panics on a name over [message.MaxName]
// and on a table that [message.Table.Append] refuses. What [Decode] returned
// always encodes.
func AppendMethod(dst []byte, channel uint16, m Method) []byte {
	start := len(dst)
	dst = append(dst, FrameMethod, byte(channel>>8), byte(channel), 0, 0, 0, 0)
	e := encoder{out: dst}
	e.id(m.ID())
	dst = m.encode(e).out
	binary.BigEndian.PutUint32(dst[start+3:], uint32(len(dst)-start-frameHeaderSize))
	return append(dst, frameEnd)
}
