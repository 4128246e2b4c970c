//go:build linux

package main

import (
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
)

// A link is an AMQP connection that may take as long as it likes, if it makes progress.
type link struct{ *bare.AMQP }

// openLink logs in as guest, and makes the calls on its channel.
func openLink(address string, calls ...wire.Method) (link, error) {
	uri, err := amqp.ParseURI("amqp://" + address)
	if err != nil {
		return link{}, err
	}
	c, err := bare.OpenAMQP(uri, nil, calls...)
	if err != nil {
		return link{}, err
	}
	return link{c}, c.SetDeadline(time.Time{})
}

// nextFrame turns the methods by which a broker gives up into errors.
func (l link) nextFrame() (wire.Frame, error) {
	for {
		frame, ok, err := l.Frames.Next()
		if ok && frame.Type == wire.FrameMethod {
			if id := wire.PeekID(frame.Payload); id != wire.IDBasicDeliver && id != wire.IDBasicAck {
				_, err = bare.Decode(frame.Payload)
			}
		}
		if ok || err != nil {
			return frame, err
		}
		if err := errors.Join(l.SetReadDeadline(time.Now().Add(patience)), l.Frames.Fill()); err != nil {
			return frame, err
		}
	}
}

// nextBody returns the start of the next delivery's body, which has this size.
func (l link) nextBody(size int) (start [numberSize]byte, _ error) {
	for arrived := 0; arrived < size; {
		frame, err := l.nextFrame()
		if err != nil {
			return start, err
		}
		if frame.Type == wire.FrameBody {
			if arrived == 0 {
				copy(start[:], frame.Payload)
			}
			arrived += len(frame.Payload)
		}
	}
	return start, nil
}
