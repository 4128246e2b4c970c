//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	mqtt "postern/broker/mqtt/wire"
)

const (
	idleLimitMiB        = 25
	connectionsLimitMiB = 300
	queuesLimitMiB      = 100
)

func checkIdle(_ context.Context, s *subject) error {
	s.atRest("Idle, with every listener open", idleLimitMiB)
	return nil
}

// A crowd is connections that are closed together.
type crowd []io.Closer

func (c *crowd) close() {
	for _, connection := range *c {
		_ = connection.Close()
	}
	*c = nil
}

func (s *subject) holdConnections(kind string, connect func(i int) (io.Closer, error)) error {
	var held crowd
	defer held.close()
	for i := range scaled(10_000) {
		connection, err := connect(i)
		if err != nil {
			return fmt.Errorf("connection %d: %w", i, err)
		}
		held = append(held, connection)
	}
	s.atRest(number(len(held))+" "+kind, connectionsLimitMiB)
	open, err := s.Descriptors()
	if err == nil && open < len(held) {
		err = fmt.Errorf("the server has kept only %d connections", open)
	}
	return err
}

func (s *subject) openConsumer(int) (io.Closer, error) {
	return openLink(s.AMQP, wire.IDBasicConsumeOK, &wire.BasicConsume{Queue: queue})
}

func checkAMQPConnections(_ context.Context, s *subject) error {
	return s.holdConnections("AMQP connections, each with a channel and a consumer", s.openConsumer)
}

func checkMQTTConnections(_ context.Context, s *subject) error {
	// A CONNACK with no session and no error, then a SUBACK for packet 1 at QoS 1.
	const accepted = "\x20\x02\x00\x00" + "\x90\x03\x00\x01\x01"
	return s.holdConnections("MQTT connections, each with a QoS 1 subscription of its own", func(i int) (io.Closer, error) {
		conn, err := net.DialTimeout("tcp", s.MQTT, patience)
		if err != nil {
			return nil, err
		}
		connect := mqtt.Connect{Version: mqtt.V311, CleanStart: true, KeepAlive: 600, ClientID: fmt.Sprint("device-", i), User: "guest", Password: "guest"}
		_, err = conn.Write(mqtt.AppendSubscribe(connect.Append(nil), mqtt.V311, 1, "devices/"+connect.ClientID+"/#", 1))
		answer := make([]byte, len(accepted))
		if err = cmp.Or(err, conn.SetReadDeadline(time.Now().Add(patience))); err == nil {
			_, err = io.ReadFull(conn, answer)
		}
		if string(answer) != accepted {
			return nil, errors.Join(fmt.Errorf("the server answered %x", answer), err, conn.Close())
		}
		return conn, nil
	})
}

func checkQueues(ctx context.Context, s *subject) error {
	count := scaled(10_000)
	eachQueue := func(do func(channel *amqp.Channel, name string) error) error {
		return s.WithChannel(func(channel *amqp.Channel) (err error) {
			for i := 0; i < count && err == nil; i++ {
				err = do(channel, fmt.Sprint("queue-", i))
			}
			return err
		})
	}
	err := eachQueue(func(channel *amqp.Channel, name string) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, nil)
		return cmp.Or(err, channel.Publish("", name, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: make([]byte, 256)}))
	})
	if err != nil {
		return err
	}
	s.atRest(number(count)+" durable queues, each with a message", queuesLimitMiB)
	ready, err := s.crash(ctx)
	if err != nil {
		return err
	}
	s.resident("The same, "+ready, queuesLimitMiB)
	return eachQueue(func(channel *amqp.Channel, name string) error { return expectLength(channel, name, 1) })
}
