//go:build integration

package differential

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern/broker/amqp/wire"
	"postern/message"
)

// A stage is how far a conversation has come before a case's bytes are sent.
type stage int

const (
	connected stage = iota
	started         // the server has sent connection.start
	loggedIn        // and connection.tune
	tuned
	opened // with channel 1
)

// hungUp is the outcome if the server says nothing.
const hungUp = "hung up"

type protocolCase struct {
	name  string
	from  stage
	bytes []byte
	// ownWords says that only the reply code and the failing method must match.
	ownWords bool
	// If the servers differ on purpose, each outcome must hold its text.
	postern, rabbitMQ string
}

func frame(kind byte, channel uint16, payload string) []byte {
	b := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{kind}, channel), uint32(len(payload)))
	return append(append(b, payload...), 0xCE)
}

func methods(channel uint16, all ...wire.Method) (b []byte) {
	for _, m := range all {
		b = wire.AppendMethod(b, channel, m)
	}
	return b
}

func contentHeader(class byte, size uint64, properties string) []byte {
	return frame(wire.FrameHeader, 1, string(binary.BigEndian.AppendUint64([]byte{0, class, 0, 0}, size))+properties)
}

func handshakeCases(r *realm) []protocolCase {
	logIn := func(mechanism, response string) []byte {
		return methods(0, &wire.ConnectionStartOK{ClientProperties: clientProperties, Mechanism: mechanism, Response: response})
	}
	amqPlain := func(password string) []byte {
		fields, _ := table("LOGIN", r.owner, "PASSWORD", password).Append(nil)
		return logIn("AMQPLAIN", string(fields))
	}
	open := &wire.ConnectionOpen{VirtualHost: r.vhost}
	tune := func(channels uint16, frame uint32) []byte {
		return methods(0, &wire.ConnectionTuneOK{ChannelMax: channels, FrameMax: frame}, open)
	}
	const ownHeader, amqp10Header = `"AMQP\x00\x00\t\x01"`, `"AMQP\x03\x01\x00\x00"`
	return []protocolCase{
		{name: "protocol header", bytes: []byte(wire.ProtocolHeader)},
		{name: "protocol header of 0-9", bytes: []byte("AMQP\x01\x01\x00\x09")},
		{name: "protocol header of a later version", bytes: []byte("AMQP\x00\x00\x0a\x00")},
		{name: "protocol header of 0-8", bytes: []byte("AMQP\x01\x01\x08\x00"), postern: ownHeader, rabbitMQ: amqp10Header},
		{name: "HTTP", bytes: []byte("GET / HT"), postern: ownHeader, rabbitMQ: amqp10Header},

		{name: "PLAIN", from: started, bytes: methods(0, plainLogin(r.owner, r.password))},
		{name: "AMQPLAIN", from: started, bytes: amqPlain(r.password)},
		{name: "wrong password", from: started, bytes: methods(0, plainLogin(r.owner, "wrong"))},
		{name: "wrong password by AMQPLAIN", from: started, bytes: amqPlain("wrong")},
		{name: "empty password", from: started, bytes: methods(0, plainLogin(r.owner, ""))},
		{name: "unknown user", from: started, bytes: methods(0, plainLogin(r.owner+"-not", "wrong"))},
		{name: "wrong password without the capability", from: started,
			bytes: methods(0, &wire.ConnectionStartOK{Mechanism: "PLAIN", Response: "\x00" + r.owner + "\x00wrong"})},
		{name: "unknown mechanism", from: started, bytes: logIn("NONSENSE", ""), postern: "403", rabbitMQ: hungUp},
		{name: "malformed response", from: started, bytes: logIn("PLAIN", "nonsense"), postern: "403", rabbitMQ: hungUp},
		{name: "open before logging in", from: started, bytes: methods(0, open), postern: "504", rabbitMQ: hungUp},
		{name: "channel before logging in", from: started, bytes: methods(1, &wire.ChannelOpen{}), postern: "505", rabbitMQ: hungUp},

		{name: "the largest values", from: loggedIn, bytes: tune(2047, 131072)},
		{name: "the smallest values", from: loggedIn, bytes: tune(1, 8192)},
		{name: "channel_max too high", from: loggedIn, bytes: tune(2048, 131072), postern: "530", rabbitMQ: hungUp},
		{name: "frame_max too high", from: loggedIn, bytes: tune(1, 131073), postern: "530", rabbitMQ: hungUp},
		{name: "frame_max too low", from: loggedIn, bytes: tune(1, 4095), postern: "530", rabbitMQ: hungUp},
		{name: "frame_max 4096", from: loggedIn, bytes: tune(1, 4096), postern: "open-ok", rabbitMQ: hungUp},
		{name: "no channel_max", from: loggedIn, bytes: tune(0, 8192), postern: "open-ok", rabbitMQ: hungUp},
		{name: "no frame_max", from: loggedIn, bytes: tune(1, 0), postern: "open-ok", rabbitMQ: hungUp},
		{name: "open before tuning", from: loggedIn, bytes: methods(0, open), postern: "504", rabbitMQ: hungUp},

		{name: "heartbeat before open", from: tuned, bytes: append(wire.AppendHeartbeat(nil), methods(0, open)...)},
		{name: "unknown vhost", from: tuned, bytes: methods(0, &wire.ConnectionOpen{VirtualHost: r.vhost + "-not"})},
		{name: "vhost without permission", from: tuned, bytes: methods(0, &wire.ConnectionOpen{VirtualHost: "/"})},
		{name: "tuning twice", from: tuned, bytes: tune(1, 8192)},
		{name: "channel before open", from: tuned, bytes: methods(1, &wire.ChannelOpen{}), ownWords: true},
	}
}

func framingCases() (cases []protocolCase) {
	publish, qos := methods(1, &wire.BasicPublish{}), methods(1, &wire.BasicQos{})
	header := func(size uint64) []byte { return contentHeader(60, size, "\x00\x00") }
	body := func(size int) []byte { return frame(wire.FrameBody, 1, strings.Repeat("x", size)) }
	large := func(size int) []byte {
		return wire.AppendContent(slices.Clone(publish), 1, message.New(message.Parts{Body: make([]byte, size)}), frameMax)
	}
	add := func(c protocolCase, parts ...[]byte) {
		c.from, c.bytes = opened, slices.Concat(parts...)
		cases = append(cases, c)
	}
	same := func(name string, parts ...[]byte) { add(protocolCase{name: name}, parts...) }
	sameCode := func(name string, parts ...[]byte) { add(protocolCase{name: name, ownWords: true}, parts...) }
	malformed := func(name string, parts ...[]byte) {
		add(protocolCase{name: name, postern: "501", rabbitMQ: "541"}, parts...)
	}

	same("heartbeat", wire.AppendHeartbeat(nil), qos)
	same("heartbeat inside a message", publish, wire.AppendHeartbeat(nil), header(0), qos)
	same("method on an unopened channel", methods(2, &wire.BasicQos{}))
	same("close of an unopened channel", methods(2, &wire.ChannelClose{}))
	same("close-ok on an open channel", methods(1, &wire.ChannelCloseOK{}))
	same("content on an unopened channel", frame(wire.FrameBody, 2, "x"))
	same("opening a channel twice", methods(1, &wire.ChannelOpen{}))
	same("channel number above channel_max", methods(60000, &wire.ChannelOpen{}, &wire.BasicQos{}))
	same("more channels than channel_max", methods(2, &wire.ChannelOpen{}), methods(3, &wire.ChannelOpen{}), methods(4, &wire.ChannelOpen{}))
	same("channel method on channel 0", methods(0, &wire.ChannelOpen{}))
	same("connection method on a channel", methods(1, &wire.ConnectionClose{}))
	same("opening the connection twice", methods(0, &wire.ConnectionOpen{}))
	same("unasked connection.close-ok", methods(0, &wire.ConnectionCloseOK{}))
	same("secure-ok", methods(0, &wire.ConnectionSecureOK{}))
	same("header without a method", header(1))
	same("body without a method", body(1))
	same("body without a header", publish, body(1))
	same("method in place of a header", publish, qos)
	same("method in place of a body", publish, header(1), qos)
	same("two headers", publish, header(1), header(1))
	same("header of another class", publish, contentHeader(50, 0, "\x00\x00"))
	same("empty body frame", publish, header(1), body(0), body(1), qos)
	same("another channel inside a message", publish, header(1), methods(2, &wire.ChannelOpen{}, &wire.BasicQos{}))
	same("payload of frame_max", publish, header(frameMax), body(frameMax), qos)
	same("the largest message", large(16<<20), qos)
	same("too large a message", large(16<<20+1))

	sameCode("oversized frame", publish, header(frameMax+1), body(frameMax+1))
	sameCode("wrong frame end", qos[:len(qos)-1], []byte{0})
	sameCode("unknown frame type", frame(9, 1, ""))
	sameCode("heartbeat on a channel", frame(wire.FrameHeartbeat, 1, ""))
	sameCode("heartbeat with a payload", frame(wire.FrameHeartbeat, 0, "x"))
	sameCode("content on channel 0", frame(wire.FrameBody, 0, "x"))
	sameCode("method without an id", frame(wire.FrameMethod, 1, "\x00"))
	sameCode("short method", frame(wire.FrameMethod, 1, "\x00\x3c\x00\x0a\x00"))
	sameCode("short publish", frame(wire.FrameMethod, 1, "\x00\x3c\x00\x28\x00"))
	sameCode("short ack", frame(wire.FrameMethod, 1, "\x00\x3c\x00\x50\x00"))
	sameCode("short header", publish, frame(wire.FrameHeader, 1, "\x00\x3c"))
	sameCode("body longer than announced", publish, header(1), body(2), qos)

	malformed("properties cut short", publish, contentHeader(60, 0, "\x80\x00"))
	malformed("unknown field type", publish, contentHeader(60, 0, "\x20\x00\x00\x00\x00\x03\x01a?"))
	add(protocolCase{name: "unknown method", postern: "501", rabbitMQ: hungUp}, frame(wire.FrameMethod, 1, "\x00\x3c\x00\xff"))
	add(protocolCase{name: "unasked cancel-ok", postern: "qos-ok", rabbitMQ: "503"}, methods(1, &wire.BasicCancelOK{}), qos)
	return cases
}

func TestHandshakeAndFraming(t *testing.T) {
	r := newRealm(t)
	// RabbitMQ waits three seconds before it hangs up, so all cases run at once.
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range slices.Concat(handshakeCases(r), framingCases()) {
		running.Go(func() {
			t.Run(c.name, func(t *testing.T) {
				postern, rabbitMQ := c.outcome(t, r, r.postern), c.outcome(t, r, r.rabbitMQ)
				if (c.postern == "") != (postern == rabbitMQ) || !strings.Contains(postern, c.postern) || !strings.Contains(rabbitMQ, c.rabbitMQ) {
					t.Errorf("\nPostern : %s\nRabbitMQ: %s", postern, rabbitMQ)
				}
			})
		})
	}
}

// outcome returns the server's answer to the case, passing over channel.open-ok.
func (c protocolCase) outcome(t *testing.T, r *realm, address string) string {
	s := dial(address)
	defer s.hangUp()
	advance := []func(){
		func() { s.pending = []byte(wire.ProtocolHeader); s.expect(wire.IDConnectionStart) },
		func() { s.pending = methods(0, plainLogin(r.owner, r.password)); s.expect(wire.IDConnectionTune) },
		func() { s.pending = methods(0, &wire.ConnectionTuneOK{ChannelMax: 3, FrameMax: frameMax}) },
		func() {
			s.send(0, command{method: &wire.ConnectionOpen{VirtualHost: r.vhost}})
			s.expect(wire.IDConnectionOpenOK)
			s.send(1, command{method: &wire.ChannelOpen{}})
			s.expect(wire.IDChannelOpenOK)
		},
	}
	for _, step := range advance[:c.from] {
		step()
	}
	s.pending = append(s.pending, c.bytes...)
	s.flush()
	must(t, s.err)

	if c.from == connected {
		first := make([]byte, len(wire.ProtocolHeader))
		_, err := io.ReadFull(s, first)
		if must(t, err); first[0] != wire.FrameMethod {
			return fmt.Sprintf("%q", first)
		}
		s.reader = wire.NewReader(io.MultiReader(strings.NewReader(string(first)), s))
	}
	for {
		channel, reply := s.receive()
		if errors.Is(s.err, os.ErrDeadlineExceeded) {
			t.Fatal(s.err)
		} else if s.err != nil {
			return hungUp
		}
		switch m := reply.method.(type) {
		case *wire.ChannelOpenOK:
			continue
		case *wire.ConnectionStart:
			// RabbitMQ offers ANONYMOUS too, and lists mechanisms in no fixed order.
			capabilities, _ := lookUp(m.ServerProperties, "capabilities").(message.Table)
			m.ServerProperties = capabilities.Sorted()
			m.Mechanisms = strings.Join(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(m.Mechanisms, "ANONYMOUS", ""))), " ")
		case *wire.ConnectionClose:
			if c.ownWords {
				m.ReplyText = ""
			}
		}
		return fmt.Sprint(channel, " ", reply)
	}
}
