package loadtest

import (
	"encoding/binary"
	"fmt"
	"time"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
)

// stampSize is how much of a body holds the time that its latency counts from.
const stampSize = 8

// A consumer is one connection that is subscribed to every queue.
type consumer interface {
	// consume counts deliveries until drained is closed, then closes the
	// connection. It times them too, unless latency is nil.
	consume(r *run, latency *Histogram, drained <-chan struct{}) error
	Drop()
}

func (s *queueSet) subscribe() (consumer, error) {
	if s.Library {
		return s.subscribeWithLibrary()
	}
	calls := []wire.Method{&wire.BasicQos{PrefetchCount: uint16(s.Prefetch)}}
	for i, name := range s.names {
		calls = append(calls, &wire.BasicConsume{Queue: name, ConsumerTag: fmt.Sprint("c", i), NoAck: s.AutoAck})
	}
	c, err := open(s.uri, calls...)
	return &rawConsumer{AMQP: c, autoAck: s.AutoAck}, err
}

func recordStamp(latency *Histogram, body []byte, now time.Duration) {
	if latency != nil && len(body) >= stampSize {
		latency.Record(now - time.Duration(binary.LittleEndian.Uint64(body)))
	}
}

// A rawConsumer counts frames, and sends one ack for each read.
type rawConsumer struct {
	*bare.AMQP
	autoAck bool

	received          uint64 // whole messages, and so the latest one's delivery tag
	bodySize, missing uint64 // of the message that is arriving
	closed            bool
}

func (c *rawConsumer) consume(r *run, latency *Histogram, drained <-chan struct{}) error {
	if err := c.SetDeadline(time.Time{}); err != nil { // The run has its own.
		return err
	}
	go func() {
		<-drained
		if _, err := c.Write(bare.Encode(&wire.ChannelClose{ReplyCode: 200})); err != nil {
			c.Drop()
		}
	}()
	var ack []byte
	for !c.closed {
		if err := c.Frames.Fill(); err != nil {
			return fmt.Errorf("consuming: %w", err)
		}
		now, before := r.now(), c.received
		if err := c.parse(latency, now); err != nil {
			return err
		}
		if c.received == before {
			continue
		}
		if !c.autoAck && !c.closed {
			ack = wire.AppendAck(ack[:0], bare.Channel, c.received, true)
			if _, err := c.Write(ack); err != nil {
				return err
			}
		}
		r.count(&r.consumed, int64(c.received-before), now) // After the ack, so the close follows it.
	}
	return c.Leave()
}

// parse takes all the buffered frames.
func (c *rawConsumer) parse(latency *Histogram, now time.Duration) error {
	for {
		frame, ok, err := c.Frames.Next()
		if !ok {
			return err
		}
		switch frame.Type {
		case wire.FrameMethod:
			if id := wire.PeekID(frame.Payload); id != wire.IDBasicDeliver {
				c.closed = c.closed || id == wire.IDChannelCloseOK
				_, err = bare.Decode(frame.Payload)
			}
		case wire.FrameHeader:
			c.bodySize, _, err = wire.ParseContentHeader(frame.Payload)
			if c.missing = c.bodySize; c.missing == 0 {
				c.received++
			}
		case wire.FrameBody:
			if c.missing == c.bodySize {
				recordStamp(latency, frame.Payload, now)
			}
			if c.missing -= uint64(len(frame.Payload)); c.missing == 0 {
				c.received++
			}
		}
		if err != nil {
			return err
		}
	}
}
