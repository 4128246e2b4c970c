// Package disk_test tries a whole server on real files: on a file system that
// fills up, and on data directories that other versions wrote.
package disk_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"postern"
	"postern/broker/mqtt/wire"
	"postern/internal/servertest"
	"postern/internal/stream"
)

const patience = 2 * time.Minute

func start(t *testing.T, config postern.Config) *servertest.Server {
	config.MQTT, config.STOMP = []string{"127.0.0.1:0"}, []string{"127.0.0.1:0"}
	return servertest.StartWith(t, config)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, addresses []string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addresses[0])
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// An mqttClient speaks 3.1.1, and has a persistent session.
type mqttClient struct {
	net.Conn
	input          stream.Buffer
	sessionPresent bool
}

func connectMQTT(t *testing.T, s *servertest.Server, request wire.Connect) *mqttClient {
	t.Helper()
	c := &mqttClient{Conn: dial(t, s.MQTTAddresses())}
	request.Version = wire.V311
	connack, err := c.exchange(request.Append(nil), wire.TypeConnack)
	if check(t, err); connack.Body[1] != 0 {
		t.Fatalf("the CONNACK has the code %d", connack.Body[1])
	}
	c.sessionPresent = connack.Body[0] == 1
	return c
}

// exchange sends packets, if there are any, and returns the next one that comes.
func (c *mqttClient) exchange(packets []byte, want wire.Type) (wire.Packet, error) {
	const maxPacket = 1 << 20
	_ = c.SetDeadline(time.Now().Add(patience))
	_, err := c.Write(packets)
	for err == nil {
		packet, size, cutErr := wire.Cut(c.input.Unparsed(), maxPacket)
		if c.input.Consume(size); size > 0 && packet.Type != want {
			return packet, fmt.Errorf("got %v, want %v", packet.Type, want)
		} else if size > 0 || cutErr != nil {
			return packet, cutErr
		}
		err = c.input.Fill(c.Conn, maxPacket)
	}
	return wire.Packet{}, err
}

func (c *mqttClient) subscribe(filter string, qos wire.Options) error {
	_, err := c.exchange(wire.AppendSubscribe(nil, wire.V311, 1, filter, qos), wire.TypeSuback)
	return err
}

// publish waits for the PUBACK or the PUBREC.
func (c *mqttClient) publish(p wire.Publish) error {
	_, err := c.exchange(p.Append(nil, wire.V311), map[byte]wire.Type{1: wire.TypePuback, 2: wire.TypePubrec}[p.QoS])
	return err
}

// receive returns a message that is good until the next call.
func (c *mqttClient) receive() (p wire.Publish, err error) {
	packet, err := c.exchange(nil, wire.TypePublish)
	if err == nil {
		err = packet.Publish(wire.V311, &p)
	}
	return p, err
}
