//go:build integration

package differential

import (
	"fmt"
	"net"
	"time"

	"postern/broker/amqp/wire"
	"postern/message"
)

const (
	answerTimeout = 20 * time.Second
	// frameMax is small, so that modest bodies take several frames.
	frameMax = 8192
)

var clientProperties = table("capabilities", table("consumer_cancel_notify", true, "authentication_failure_close", true))

// A socket speaks in commands. After an error it does nothing.
type socket struct {
	net.Conn
	reader  *wire.Reader
	pending []byte
	err     error
}

func dial(address string) *socket {
	conn, err := net.DialTimeout("tcp", address, answerTimeout)
	s := &socket{Conn: conn, reader: wire.NewReader(conn), err: err}
	s.reader.SetMaxFrame(1 << 20)
	return s
}

func (s *socket) hangUp() {
	if s.Conn != nil {
		_ = s.Close()
	}
}

func (s *socket) logIn(user, password, vhost string) {
	s.pending = []byte(wire.ProtocolHeader)
	s.expect(wire.IDConnectionStart)
	s.send(0, command{method: plainLogin(user, password)})
	s.expect(wire.IDConnectionTune)
	s.send(0, command{method: &wire.ConnectionTuneOK{ChannelMax: 2047, FrameMax: frameMax}})
	s.send(0, command{method: &wire.ConnectionOpen{VirtualHost: vhost}})
	s.expect(wire.IDConnectionOpenOK)
}

func plainLogin(user, password string) *wire.ConnectionStartOK {
	return &wire.ConnectionStartOK{ClientProperties: clientProperties, Mechanism: "PLAIN", Response: "\x00" + user + "\x00" + password, Locale: "en_US"}
}

func (s *socket) expect(id wire.ID) {
	if _, c := s.receive(); s.err == nil && c.method.ID() != id {
		s.err = fmt.Errorf("got %v, want %v", c, id)
	}
}

// send adds to what the next flush writes.
func (s *socket) send(channel uint16, c command) { s.pending = appendCommand(s.pending, channel, c) }

func appendCommand(dst []byte, channel uint16, c command) []byte {
	dst = wire.AppendMethod(dst, channel, c.method)
	if !hasContent(c.method) {
		return dst
	}
	properties, err := c.properties.Append(nil)
	if err != nil {
		panic(err)
	}
	return wire.AppendContent(dst, channel, message.New(message.Parts{Properties: properties, Body: []byte(c.body)}), frameMax)
}

func (s *socket) flush() {
	if s.err == nil && len(s.pending) > 0 {
		_ = s.SetDeadline(time.Now().Add(answerTimeout))
		_, s.err = s.Write(s.pending)
	}
	s.pending = s.pending[:0]
}

func (s *socket) nextFrame() (frame wire.Frame) {
	for s.err == nil {
		var ok bool
		if frame, ok, s.err = s.reader.Next(); ok || s.err != nil {
			break
		}
		if s.flush(); s.err == nil {
			s.err = s.reader.Fill()
		}
	}
	return frame
}

// receive relies on both servers keeping a message's frames together.
func (s *socket) receive() (channel uint16, c command) {
	frame := s.nextFrame()
	if s.err == nil {
		c.method, s.err = wire.Decode(frame.Payload)
	}
	if s.err != nil || !hasContent(c.method) {
		return frame.Channel, c
	}
	size, properties, err := wire.ParseContentHeader(s.nextFrame().Payload)
	if err == nil {
		c.properties, err = properties.Decode()
	}
	for err == nil && s.err == nil && uint64(len(c.body)) < size {
		piece := s.nextFrame().Payload
		if c.body += string(piece); len(piece) > frameMax-wire.FrameOverhead {
			err = fmt.Errorf("a body frame holds %d bytes", len(piece))
		}
	}
	if s.err == nil {
		s.err = err
	}
	return frame.Channel, c
}
