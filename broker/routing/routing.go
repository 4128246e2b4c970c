// Package routing decides which of an exchange's bindings a message matches.
// It takes no locks, delivers nothing and does not follow one exchange to the
// next.
package routing

import (
	"errors"
	"fmt"

	"postern/message"
)

// The kinds of exchange that [New] knows.
const (
	Direct         = "direct"
	Fanout         = "fanout"
	Topic          = "topic"
	Headers        = "headers"
	ConsistentHash = "x-consistent-hash"
)

// ErrUnknownKind is wrapped by the error of [New] for any other kind.
var ErrUnknownKind = errors.New("unknown exchange type")

// A refusal is an error in RabbitMQ's words, capitals and Erlang terms included.
type refusal string

func (r refusal) Error() string { return string(r) }

// A Binding leads from an exchange to a destination. Its identity is its
// address. It is in at most one router, and must not change while it is there.
type Binding[D any] struct {
	Key         string
	Arguments   message.Table
	Destination D
	// Name tells destinations apart, and stays the same across restarts. A
	// consistent-hash exchange shares keys out by it; the other kinds ignore it.
	Name string

	position int // in the bindingList that holds it
}

// A Router holds the bindings of one exchange. Calls of Match may overlap each
// other, but no call may overlap Add or Remove. Errors have RabbitMQ's texts.
type Router[D any] interface {
	// Add adds a binding, or refuses it and changes nothing.
	Add(*Binding[D]) error
	// Remove removes a binding, if it is there.
	Remove(*Binding[D])
	// Match appends each matching binding to dst once, in no particular order.
	Match(dst []*Binding[D], key string, properties message.RawProperties) []*Binding[D]
	// KeyOnly reports whether Match ignores the properties.
	KeyOnly() bool
}

// New returns an empty router for an exchange of this kind.
func New[D any](kind string, arguments message.Table) (Router[D], error) {
	switch kind {
	case Direct:
		return direct[D]{}, nil
	case Fanout:
		return &fanout[D]{}, nil
	case Topic:
		return newTopic[D](), nil
	case Headers:
		return newHeaders[D](), nil
	case ConsistentHash:
		return newConsistentHash[D](arguments)
	}
	return nil, fmt.Errorf("%w '%s'", ErrUnknownKind, kind)
}

// A bindingList adds and removes in constant time, and is read as a slice.
type bindingList[D any] []*Binding[D]

func (l *bindingList[D]) add(b *Binding[D]) {
	b.position = len(*l)
	*l = append(*l, b)
}

// remove moves the last binding into b's place, and reports whether b was there.
func (l *bindingList[D]) remove(b *Binding[D]) bool {
	list, last := *l, len(*l)-1
	if b.position > last || list[b.position] != b {
		return false
	}
	list[last].position = b.position
	list[b.position], list[last] = list[last], nil
	*l = list[:last]
	return true
}
