package mqtt_test

import (
	"net"
	"time"

	"postern/broker/mqtt/wire"
	"postern/internal/stream"
)

// A connection speaks 3.1.1. After its first error it does nothing.
type connection struct {
	net.Conn
	input          stream.Buffer
	output         []byte
	err            error
	sessionPresent bool
}

type dialer func() (net.Conn, error)

func (dial dialer) connect(id string, cleanStart bool) *connection {
	c := &connection{}
	if c.Conn, c.err = dial(); c.err != nil {
		return c
	}
	_ = c.SetDeadline(time.Now().Add(patience))
	c.output = (&wire.Connect{Version: wire.V311, ClientID: id, CleanStart: cleanStart}).Append(nil)
	if connack := c.next(); c.err == nil && connack.Body[1] != 0 {
		c.err = wire.ServerUnavailable.Errorf("the return code is %d", connack.Body[1])
	} else if c.err == nil {
		c.sessionPresent = connack.Body[0] == 1
	}
	return c
}

func (c *connection) subscribe(filter string, qos wire.Options) {
	c.output = wire.AppendSubscribe(c.output, wire.V311, 1, filter, qos)
	if suback := c.next(); c.err == nil && (suback.Type != wire.TypeSuback || suback.Body[2] != byte(qos)) {
		c.err = wire.ProtocolError.Errorf("got %v %x", suback.Type, suback.Body)
	}
}

func (c *connection) ack(t wire.Type, id uint16) {
	c.output = wire.Ack{Type: t, ID: id}.Append(c.output, wire.V311)
}

// next writes the output if it has to wait for a packet.
func (c *connection) next() (packet wire.Packet) {
	const maxPacket = 1 << 20
	for c.err == nil {
		var size int
		if packet, size, c.err = wire.Cut(c.input.Unparsed(), maxPacket); size > 0 {
			c.input.Consume(size)
			break
		}
		if c.err == nil && len(c.output) > 0 {
			_, c.err = c.Write(c.output)
			c.output = c.output[:0]
		}
		if c.err == nil {
			c.err = c.input.Fill(c.Conn, maxPacket)
		}
	}
	return packet
}

func (c *connection) close() {
	if c.Conn != nil {
		_ = c.Close()
	}
}
