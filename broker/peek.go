package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"postern/broker/auth"
	"postern/broker/store"
	"postern/message"
)

// A MessageID names a message for as long as it is in its queue.
type MessageID struct{ lane, seq uint64 }

func (id MessageID) String() string { return fmt.Sprintf("%d-%d", id.lane, id.seq) }

// ParseMessageID reverses [MessageID.String].
func ParseMessageID(text string) (id MessageID, err error) {
	if _, err := fmt.Sscanf(text, "%d-%d", &id.lane, &id.seq); err != nil || id.String() != text {
		return id, PreconditionFailed.Errorf("%.40q is not the id of a message; take one from a peek", text)
	}
	return id, nil
}

// A Peek asks to see a queue's ready messages, in the order of delivery.
type Peek struct {
	Queue string
	// From is the Next of the last page, or nil for the first.
	From  *MessageID
	Limit int
	// Match, unless nil, chooses messages. It runs outside any lock.
	Match func(message.Message) bool
}

// A Page is the answer to a [Peek].
type Page struct {
	Messages []Peeked
	Scanned  int
	// Next is nil if the end of the queue was reached.
	Next *MessageID
}

// A Peeked is a message that is still in its queue.
type Peeked struct {
	ID       MessageID
	Enqueued time.Time
	Message  message.Message
}

// maxPageBytes ends a page of large messages early.
const maxPageBytes = 16 << 20

// Peek reads a queue without changing it or holding it up. When ctx ends, it
// returns what it has found so far, and where to go on.
func (ch *Channel) Peek(ctx context.Context, peek Peek) (page Page, err error) {
	var levels []*level
	err = ch.do(func() (bool, error) {
		q, err := ch.queueToInspect(peek.Queue)
		if err == nil {
			levels = slices.Clone(q.levels)
		}
		return false, err
	})
	var from uint64
	if peek.From != nil && err == nil {
		i := slices.IndexFunc(levels, func(l *level) bool { return l.ID() == peek.From.lane })
		if i < 0 {
			return page, PreconditionFailed.Errorf("the queue has been declared anew; start from its beginning")
		}
		levels, from = levels[i:], peek.From.seq
	}
	var size int
	for _, l := range levels {
		err = ch.broker.scan(l, from, func(e *store.Entry) bool {
			id := MessageID{l.ID(), e.Seq}
			if len(page.Messages) >= peek.Limit || size >= maxPageBytes || page.Scanned%256 == 255 && ctx.Err() != nil {
				page.Next = &MessageID{id.lane, id.seq}
				return false
			}
			if page.Scanned++; peek.Match == nil || peek.Match(e.Message) {
				size += len(e.Message.Wire())
				page.Messages = append(page.Messages, Peeked{id, time.UnixMilli(e.Time), detach(e.Message)})
			}
			return true
		})
		if from = 0; err != nil || page.Next != nil {
			break
		}
	}
	return page, err
}

// queueToInspect lets an operator see into another connection's exclusive queue.
func (ch *Channel) queueToInspect(name string) (*queue, error) {
	q, err := ch.queue(name, auth.Read)
	if q != nil {
		return q, nil
	}
	return q, err
}

// detach copies a message out of the block that it was read with.
func detach(m message.Message) message.Message {
	m, err := message.FromWire(bytes.Clone(m.Wire()))
	checked(err)
	return m
}

// scan visits a level's ready messages from a sequence number on, while visit
// returns true. It is called outside a transaction.
func (b *Broker) scan(l *level, from uint64, visit func(*store.Entry) bool) error {
	const mostRetries = 3
	for retries := 0; ; {
		b.begin()
		view := l.View(from)
		b.end()
		if view == nil {
			return nil
		}
		entries, err := view.Read()
		if errors.Is(err, fs.ErrNotExist) && retries < mostRetries {
			retries++
			continue
		} else if err != nil {
			return err
		}
		for i := range entries {
			if !visit(&entries[i]) {
				return nil
			}
		}
		from, retries = view.Next, 0
	}
}
