package broker

import (
	"postern/message"
)

// An EventKind says what the broker has for a client.
type EventKind uint8

// The kinds of event.
const (
	// Delivered is a message for a consumer.
	Delivered EventKind = iota
	// Got is the message that [Channel.Get] found.
	Got
	// Cancelled says that the broker has ended a consumer.
	Cancelled
	// ChannelClosed says that the broker has closed a channel; its Err says why.
	ChannelClosed
	// ConnectionClosed says the same of the connection, and comes last.
	ConnectionClosed
)

// An Event is something that a front end must pass on to its client, in order.
type Event struct {
	Kind        EventKind
	Redelivered bool
	Remaining   uint32 // after a Got: the messages still ready
	// Sequence is the low bits of the message's number in its queue. It stays the
	// same when the message comes again, after a restart too.
	Sequence uint32
	Waited   uint32 // whole seconds that the message was in its queue
	Channel  *Channel
	Consumer *Consumer
	Tag      uint64
	Message  message.Message
}

const (
	// mailboxSize is how many bytes may wait for a client. The rest stays in its
	// queues, so a client that does not read costs nobody else anything.
	mailboxSize = 256 << 10
	// eventOverhead is about what an event takes beside its message.
	eventOverhead = 64
)

type mailbox struct {
	events   []Event
	bytes    int
	stalled  []*Consumer // waiting for room here
	onEvents func()
}

func (m *mailbox) full() bool { return m.bytes >= mailboxSize }

func (m *mailbox) notify() {
	if m.onEvents != nil {
		m.onEvents()
	}
}

func (c *Connection) post(event Event) {
	m := &c.mailbox
	if len(m.events) == 0 {
		c.broker.mailed = append(c.broker.mailed, c)
	}
	m.events = append(m.events, event)
	m.bytes += len(event.Message.Wire()) + eventOverhead
}

// Receive returns the waiting events, which makes room for more. It takes the
// slice of the last call back, to use again.
func (c *Connection) Receive(spent []Event) []Event {
	c.broker.begin()
	defer c.broker.end()
	m := &c.mailbox
	events := m.events
	m.events, m.bytes = spent[:0], 0
	m.stalled = resumeAll(m.stalled)
	return events
}
