// Package message defines a message, its properties and field tables, and
// their wire form. It knows nothing of sockets, queues or disks.
package message

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// Limits that hold on every protocol.
const (
	// MaxName is the longest name, routing key or string property, in bytes.
	MaxName = 255
	// MaxDepth is how deep tables and arrays may nest.
	MaxDepth = 32
)

// ErrMalformed is wrapped by every error about bytes that do not parse.
var ErrMalformed = errors.New("malformed")

// A Message is immutable and lives in one pointer-free allocation, so queues
// share it freely and the garbage collector never scans it. The same bytes go
// to disk:
//
//	exchange      1-byte length, bytes   \ the address, laid out as in AMQP's
//	routing key   1-byte length, bytes   / publish, deliver and return methods
//	properties    4-byte length, AMQP property flags and values
//	annotations   4-byte length, AMQP table fields that consumers never see
//	body          the rest
//
// Strings and slices returned by its methods share that allocation: clone one
// before keeping it longer than the message.
type Message struct {
	wire []byte
}

// Parts are what a message is made of.
type Parts struct {
	Exchange    string // at most MaxName bytes
	RoutingKey  string // at most MaxName bytes
	Properties  RawProperties
	Annotations RawTable
	Body        []byte
}

// noProperties is the flags alone, which AMQP requires of every message.
var noProperties = RawProperties{0, 0}

// New copies parts into a message. Callers check the names' lengths first.
func New(parts Parts) Message {
	if len(parts.Exchange) > MaxName || len(parts.RoutingKey) > MaxName {
		panic("message: exchange or routing key longer than MaxName")
	}
	if len(parts.Properties) == 0 {
		parts.Properties = noProperties
	}
	size := 2 + len(parts.Exchange) + len(parts.RoutingKey) +
		8 + len(parts.Properties) + len(parts.Annotations) + len(parts.Body)
	wire := make([]byte, 0, size)
	wire = appendShort(wire, parts.Exchange)
	wire = appendShort(wire, parts.RoutingKey)
	wire = appendLong(wire, parts.Properties)
	wire = appendLong(wire, parts.Annotations)
	return Message{append(wire, parts.Body...)}
}

// FromWire adopts bytes that came from [Message.Wire], without copying them.
func FromWire(wire []byte) (Message, error) {
	r := reader{data: wire}
	r.short()
	r.short()
	r.long()
	r.long()
	if r.err != nil {
		return Message{}, r.err
	}
	return Message{wire}, nil
}

// Wire returns the whole message in the layout above.
func (m Message) Wire() []byte { return m.wire }

// Address returns the exchange and routing key as two AMQP short strings.
func (m Message) Address() []byte {
	key := 1 + int(m.wire[0])
	end := key + 1 + int(m.wire[key])
	return m.wire[:end:end]
}

// Exchange returns the exchange that the message was published to.
func (m Message) Exchange() string { return share(m.wire[1 : 1+int(m.wire[0])]) }

// RoutingKey returns the key that the message was published with.
func (m Message) RoutingKey() string { return share(m.Address()[2+int(m.wire[0]):]) }

// Properties returns the properties in wire form.
func (m Message) Properties() RawProperties {
	properties, _ := cutLong(m.wire[len(m.Address()):])
	return properties
}

// Annotations returns what the broker noted about the message for itself.
func (m Message) Annotations() RawTable {
	_, rest := cutLong(m.wire[len(m.Address()):])
	annotations, _ := cutLong(rest)
	return annotations
}

// Body returns the payload.
func (m Message) Body() []byte {
	_, rest := cutLong(m.wire[len(m.Address()):])
	_, body := cutLong(rest)
	return body
}

// Parts takes the message apart, so that [New] can make a changed copy.
func (m Message) Parts() Parts {
	return Parts{m.Exchange(), m.RoutingKey(), m.Properties(), m.Annotations(), m.Body()}
}

// A Builder assembles a message whose body arrives in pieces.
type Builder struct {
	wire    []byte
	missing int
}

// trustedBodySize is the most that a Builder allocates on a sender's word alone.
const trustedBodySize = 128 << 10

// Start begins a message. The address is two well-formed short strings.
func (b *Builder) Start(address []byte, properties RawProperties, bodySize int) {
	wire := make([]byte, 0, len(address)+8+len(properties)+min(bodySize, trustedBodySize))
	wire = append(wire, address...)
	wire = appendLong(wire, properties)
	wire = append(wire, 0, 0, 0, 0) // no annotations
	b.wire, b.missing = wire, bodySize
}

// Missing returns how many bytes of the body are still to come.
func (b *Builder) Missing() int { return b.missing }

// Size returns how much memory the unfinished message takes.
func (b *Builder) Size() int { return cap(b.wire) }

// Append adds a piece of the body, of at most Missing bytes.
func (b *Builder) Append(piece []byte) {
	if len(piece) > cap(b.wire)-len(b.wire) {
		// Steps that are counted back from the full size copy least, and leave no spare capacity.
		const growth = 8
		size := len(b.wire) + b.missing
		for size/growth >= len(b.wire)+len(piece) {
			size /= growth
		}
		b.wire = append(make([]byte, 0, size), b.wire...)
	}
	b.wire = append(b.wire, piece...)
	b.missing -= len(piece)
}

// Finish returns the message and resets the builder.
func (b *Builder) Finish() Message {
	m := Message{b.wire}
	*b = Builder{}
	return m
}

func cutLong(b []byte) (field, rest []byte) {
	end := 4 + int(binary.BigEndian.Uint32(b))
	return b[4:end:end], b[end:]
}

// share views immutable bytes as a string.
func share(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
