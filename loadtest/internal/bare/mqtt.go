package bare

import (
	"fmt"
	"net"

	"postern/broker/mqtt/wire"
	"postern/internal/stream"
)

const maxPacket = 1 << 20

// An MQTT is a connection that has had its CONNACK.
type MQTT struct {
	socket
	Version wire.Version
	input   stream.Buffer
}

// ConnectMQTT takes the connection over, and logs in.
func ConnectMQTT(conn net.Conn, request wire.Connect) (*MQTT, error) {
	c := &MQTT{socket: socket{conn}, Version: request.Version}
	return c, c.ask(request.Append(nil), wire.TypeConnack, func(body []byte) bool { return len(body) >= 2 && body[1] == 0 })
}

// Subscribe fails unless that QoS is granted before any message comes.
func (c *MQTT) Subscribe(filter string, qos byte) error {
	return c.ask(wire.AppendSubscribe(nil, c.Version, 1, filter, wire.Options(qos)), wire.TypeSuback,
		func(body []byte) bool { return len(body) > 0 && body[len(body)-1] == qos })
}

func (c *MQTT) ask(request []byte, answer wire.Type, accepted func(body []byte) bool) error {
	return c.call(request, func() error {
		packet, err := c.Next()
		if err == nil && (packet.Type != answer || !accepted(packet.Body)) {
			err = fmt.Errorf("the server answered with %v %x", packet.Type, packet.Body)
		}
		return err
	})
}

// Next returns the next packet, which is valid until another is read.
func (c *MQTT) Next() (wire.Packet, error) {
	for {
		packet, size, err := wire.Cut(c.input.Unparsed(), maxPacket)
		if c.input.Consume(size); size > 0 || err != nil {
			return packet, err
		}
		if err := c.input.Fill(c.Conn, maxPacket); err != nil {
			return packet, err
		}
	}
}

// ReadOnce handles all that one read brings.
func (c *MQTT) ReadOnce(handle func(wire.Packet) error) error {
	for err := c.input.Fill(c.Conn, maxPacket); ; {
		if err != nil {
			return err
		}
		packet, size, malformed := wire.Cut(c.input.Unparsed(), maxPacket)
		if size == 0 {
			return malformed
		}
		c.input.Consume(size)
		err = handle(packet)
	}
}
