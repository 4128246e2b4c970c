package loadtest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
	"postern/message"
)

const (
	batchBytes = 256 << 10
	// maxCycleBytes bounds the encoded messages of all publishers together.
	maxCycleBytes = 1 << 30
)

// A rawPublisher writes slices of a cycle of messages that is encoded beforehand.
type rawPublisher struct {
	*bare.AMQP
	cycle    []byte
	starts   []int // where each message begins in cycle, and where the last ends
	stampAt  int   // how far before a message's end its body begins; 0 for no stamps
	perWrite int
	next     int
	deadline time.Time // the connection's, for reads
}

func (w AMQP) connectRaw(queues *queueSet) (publisher, error) {
	if size := int64(w.Size) * int64(len(queues.keys)) * int64(w.Publishers); size > maxCycleBytes {
		return nil, fmt.Errorf("a message for each routing key and publisher takes %d MiB, and the limit is %d: use fewer or smaller ones",
			size>>20, maxCycleBytes>>20)
	}
	var messages []message.Message
	for priority := range queues.Rule.priorities() {
		m, err := w.make(message.Properties{Priority: priority})
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	var calls []wire.Method
	if w.Unconfirmed > 0 {
		calls = append(calls, &wire.ConfirmSelect{})
	}
	c, err := open(queues.uri, calls...)
	if err != nil {
		return nil, err
	}
	p := &rawPublisher{AMQP: c, starts: []int{0}}
	for len(p.cycle) < batchBytes {
		for _, key := range queues.keys {
			p.cycle = c.AppendPublish(p.cycle, queues.exchange, key, messages[len(p.starts)%len(messages)])
			p.starts = append(p.starts, len(p.cycle))
		}
	}
	p.perWrite = batchBytes/p.starts[1] + 1
	if queues.timeDeliveries && w.Size >= stampSize {
		laterFrames := (w.Size - 1) / (c.FrameMax - wire.FrameOverhead)
		p.stampAt = w.Size + laterFrames*wire.FrameOverhead + 1
	}
	return p, c.SetDeadline(time.Time{}) // The run has its own.
}

func (p *rawPublisher) batch() int { return min(p.perWrite, len(p.starts)-1-p.next) }

func (p *rawPublisher) publish(origins []time.Duration) error {
	first, end := p.next, p.next+len(origins)
	if p.stampAt > 0 {
		for i, origin := range origins {
			binary.LittleEndian.PutUint64(p.cycle[p.starts[first+i+1]-p.stampAt:], uint64(origin))
		}
	}
	p.next = end % (len(p.starts) - 1)
	_, err := p.Write(p.cycle[p.starts[first]:p.starts[end]])
	return err
}

func (p *rawPublisher) awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) error {
	if !deadline.Equal(p.deadline) {
		p.deadline = deadline
		if err := p.SetReadDeadline(deadline); err != nil {
			return err
		}
	}
	err := p.Frames.Fill()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	now, before := r.now(), pending.count
	for err == nil {
		var frame wire.Frame
		var ok bool
		if frame, ok, err = p.Frames.Next(); !ok {
			break
		}
		if frame.Type == wire.FrameMethod {
			err = settleFrame(frame.Payload, pending, now)
		}
	}
	r.count(&r.done, int64(before-pending.count), now)
	return err
}

func settleFrame(payload []byte, pending *unconfirmed, now time.Duration) error {
	if wire.PeekID(payload) != wire.IDBasicAck {
		_, err := bare.Decode(payload)
		return err
	}
	tag, multiple, err := wire.ParseAck(payload)
	if err != nil {
		return err
	}
	return pending.settle(tag, multiple, now)
}

func (p *rawPublisher) finish() error {
	if _, err := p.Call[*wire.ChannelCloseOK](&wire.ChannelClose{ReplyCode: 200}); err != nil {
		return err
	}
	return p.Leave()
}
