//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"time"

	"postern/broker/amqp/wire"
)

const (
	theChannel = 1
	frameMax   = 128 << 10
)

// A link is a bare AMQP connection with one channel. A library's would be the
// bottleneck of a fill, and could not be held ten thousand times.
type link struct {
	net.Conn
	frames *wire.Reader
}

// openLink logs in as guest, and returns once the last of the calls is answered with this method.
func openLink(address string, answer wire.ID, calls ...wire.Method) (*link, error) {
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return nil, err
	}
	l := &link{conn, wire.NewReader(conn)}
	l.frames.SetMaxFrame(frameMax)
	request := []byte(wire.ProtocolHeader)
	request = wire.AppendMethod(request, 0, &wire.ConnectionStartOK{Mechanism: "PLAIN", Response: "\x00guest\x00guest", Locale: "en_US"})
	request = wire.AppendMethod(request, 0, &wire.ConnectionTuneOK{ChannelMax: theChannel, FrameMax: frameMax})
	request = wire.AppendMethod(request, 0, &wire.ConnectionOpen{VirtualHost: "/"})
	request = wire.AppendMethod(request, theChannel, &wire.ChannelOpen{})
	if _, err = l.Write(request); err == nil {
		err = l.call(answer, calls...)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// call passes over all that comes before the answer.
func (l *link) call(answer wire.ID, calls ...wire.Method) error {
	var request []byte
	for _, m := range calls {
		request = wire.AppendMethod(request, theChannel, m)
	}
	_, err := l.Write(request)
	for err == nil {
		var frame wire.Frame
		if frame, err = l.next(); err == nil && frame.Type == wire.FrameMethod && wire.PeekID(frame.Payload) == answer {
			break
		}
	}
	return err
}

// next turns the methods by which a broker gives up into errors.
func (l *link) next() (wire.Frame, error) {
	for {
		frame, ok, err := l.frames.Next()
		if ok && frame.Type == wire.FrameMethod {
			if id := wire.PeekID(frame.Payload); id == wire.IDConnectionClose || id == wire.IDChannelClose || id == wire.IDBasicNack {
				return frame, fmt.Errorf("the broker sent %v: %q", id, frame.Payload)
			}
		}
		if ok || err != nil {
			return frame, err
		}
		if err := errors.Join(l.SetReadDeadline(time.Now().Add(patience)), l.frames.Fill()); err != nil {
			return frame, err
		}
	}
}

// nextBody returns the start of the next delivery's body, which has this size.
func (l *link) nextBody(size int) (start [numberSize]byte, _ error) {
	for arrived := 0; arrived < size; {
		frame, err := l.next()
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
