//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"

	"postern/broker/mqtt/wire"
	"postern/loadtest/internal/bare"
	"postern/loadtest/internal/server"
)

type mqttBroker struct {
	name    string
	dial    dial
	version wire.Version
}

// connect keeps the session for this many seconds, where the version can say so.
func (b mqttBroker) connect(ctx context.Context, request wire.Connect, expiry uint32) (*bare.MQTT, error) {
	conn, err := b.dial(ctx)
	if err != nil {
		return nil, err
	}
	request.Version, request.KeepAlive, request.User, request.Password = b.version, 60, "guest", "guest"
	request.Properties = request.Properties.WithNumber(wire.SessionExpiry, expiry)
	return bare.ConnectMQTT(conn, request)
}

func (b mqttBroker) send(qos byte) send {
	return func(ctx context.Context, batches iter.Seq[[][]byte]) error {
		c, err := b.connect(ctx, wire.Connect{ClientID: rand.Text(), CleanStart: true}, 1)
		if err != nil {
			return err
		}
		for batch := range batches {
			var packets []byte
			for i, body := range batch {
				packets = (&wire.Publish{QoS: qos, ID: uint16(i + 1), Topic: []byte(topic), Payload: body}).Append(packets, b.version)
			}
			if err := c.Send(packets); err != nil {
				return err
			}
			for range int(qos) * len(batch) {
				if err := takeAck(c); err != nil {
					return err
				}
			}
		}
		return c.Send(wire.AppendEmpty(nil, wire.TypeDisconnect))
	}
}

func takeAck(c *bare.MQTT) error {
	packet, err := c.Next()
	if err != nil {
		return err
	}
	ack, err := packet.Ack(c.Version)
	if err != nil || ack.Reason != wire.Success {
		return fmt.Errorf("PUBLISH was answered with %v %x", packet.Type, packet.Body)
	}
	if ack.Type == wire.TypePubrec {
		return c.Send(wire.Ack{Type: wire.TypePubrel, ID: ack.ID}.Append(nil, c.Version))
	}
	return nil
}

func (b mqttBroker) resume(ctx context.Context) (*bare.MQTT, error) {
	return b.connect(ctx, wire.Connect{ClientID: b.name}, 3600)
}

// openSession makes the subscription that every later receive finds.
func (b mqttBroker) openSession(ctx context.Context) error {
	ctx, cut := context.WithTimeout(ctx, server.Patience)
	defer cut()
	c, err := b.resume(ctx)
	if err != nil {
		return err
	}
	return c.Subscribe(topic, 1)
}

// receive is not cut before its CONNACK, or its CONNECT might take the session from the next one.
func (b mqttBroker) receive(ctx context.Context, handle handler) error {
	connected, cut := context.WithTimeout(context.WithoutCancel(ctx), server.Patience)
	defer cut()
	c, err := b.resume(connected)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, cut)
	return consumeMQTT(c, handle)
}

// visit leaves a will, subscriptions of each kind and, in version 5, a session that must expire.
func (b mqttBroker) visit(ctx context.Context, handle handler) error {
	name := rand.Text()
	c, err := b.connect(ctx, wire.Connect{ClientID: name, CleanStart: true, Will: &wire.Publish{QoS: 1, Topic: []byte("wills/" + name)}}, 1)
	if err != nil {
		return err
	}
	var packets []byte
	for qos, filter := range []string{"wills/+", topic, "$share/" + name + "/" + name} {
		packets = wire.AppendSubscribe(packets, b.version, uint16(qos+1), filter, wire.Options(qos))
	}
	if err := c.Send(packets); err != nil {
		return err
	}
	return consumeMQTT(c, handle)
}

func consumeMQTT(c *bare.MQTT, handle handler) error {
	for {
		packet, err := c.Next()
		if err != nil {
			return err
		}
		if packet.Type == wire.TypeSuback {
			continue
		}
		var p wire.Publish
		if packet.Type != wire.TypePublish || packet.Publish(c.Version, &p) != nil {
			return fmt.Errorf("expected a PUBLISH, and got %v %x", packet.Type, packet.Body)
		}
		if err = handle(p.Payload, p.Duplicate); p.QoS > 0 {
			err = cmp.Or(err, c.Send(wire.Ack{Type: wire.TypePuback, ID: p.ID}.Append(nil, c.Version)))
		}
		if err != nil {
			return err
		}
	}
}
