//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	mqtt "postern/broker/mqtt/wire"
	"postern/loadtest/internal/bare"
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
	return openLink(s.AMQP, &wire.BasicConsume{Queue: queue})
}

func checkAMQPConnections(_ context.Context, s *subject) error {
	return s.holdConnections("AMQP connections, each with a channel and a consumer", s.openConsumer)
}

func checkMQTTConnections(_ context.Context, s *subject) error {
	return s.holdConnections("MQTT connections, each with a QoS 1 subscription of its own", func(i int) (io.Closer, error) {
		conn, err := bare.Dial("tcp", s.MQTT, false)
		if err != nil {
			return nil, err
		}
		id := fmt.Sprint("device-", i)
		c, err := bare.ConnectMQTT(conn, mqtt.Connect{Version: mqtt.V311, CleanStart: true, KeepAlive: 600, ClientID: id, User: "guest", Password: "guest"})
		if err != nil {
			return nil, err
		}
		return conn, c.Subscribe("devices/"+id+"/#", 1)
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
