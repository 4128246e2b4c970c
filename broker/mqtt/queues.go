package mqtt

import (
	"postern/broker"
	"postern/message"
)

// A session has up to two queues. These end their names, and tag their consumers.
const (
	// lossyQueue serves the subscriptions of QoS 0. It is bounded, ends with the
	// connection, and takes nothing that the other one does.
	lossyQueue = "qos0"
	// reliableQueue serves those of QoS 1 and 2, and is as durable as the session.
	reliableQueue = "qos1"

	queuePrefix = "mqtt-subscription-"
	maxClientID = message.MaxName - len(queuePrefix) - len(lossyQueue)
)

func (s *session) queueName(kind string) string { return queuePrefix + s.id + kind }

// bind has the broker route to a subscription, and deliver.
func (c *connection) bind(sub *subscription, isNew bool) error {
	queue := sub.share
	if queue == "" {
		if err := c.openQueue(sub.kind()); err != nil {
			return err
		}
		return c.channel.Bind(broker.BindingSpec{Source: exchange, Destination: c.session.queueName(sub.kind()), Key: sub.Key})
	}
	_, err := c.channel.AckAndSet(nil, []broker.Value{{Group: sharesGroup, Key: queue, Data: nothing}}, false)
	if err == nil {
		_, err = c.channel.DeclareQueue(broker.QueueSpec{Name: queue, Durable: true, Arguments: classic})
	}
	if err == nil {
		err = c.channel.Bind(broker.BindingSpec{Source: exchange, Destination: queue, Key: sub.Key})
	}
	if err == nil && isNew {
		_, err = c.channel.Consume(broker.ConsumerSpec{Queue: queue, Tag: queue})
	}
	return err
}

// unbind lets a client give up even what it is no longer permitted.
func (c *connection) unbind(key, kind string) error {
	if !*c.isOpen(kind) {
		return nil
	}
	binding := broker.BindingSpec{Source: exchange, Destination: c.session.queueName(kind), Key: key}
	err := c.channel.Unbind(binding)
	if isRefusedAccess(err) && kind == reliableQueue && c.session.Durable {
		return c.session.realm.annex.Act("MQTT", func(ch *broker.Channel) error { return ch.Unbind(binding) })
	}
	return err
}

// classic keeps a vhost's default queue type from applying.
var classic = message.Table{{Name: "x-queue-type", Value: broker.ClassicQueue}}

func (c *connection) isOpen(kind string) *bool {
	if kind == lossyQueue {
		return &c.lossyOpen
	}
	return &c.reliableOpen
}

// openQueue declares and consumes one of the session's queues, the first time.
func (c *connection) openQueue(kind string) error {
	if *c.isOpen(kind) {
		return nil
	}
	s, ch := c.session, c.channel
	spec := broker.QueueSpec{Name: s.queueName(kind), Durable: s.Durable && kind == reliableQueue, Arguments: classic}
	if spec.Exclusive = !spec.Durable; kind == lossyQueue {
		spec.Arguments = classic.With("x-max-length", int64(c.server.MaxBacklog)).With("x-max-length-bytes", int64(c.server.MaxBacklogSize))
	}
	if !spec.Durable || !c.resumed {
		// One of that name, as from imported definitions, is not of this session.
		if _, err := ch.DeclareQueue(broker.QueueSpec{Name: spec.Name, Passive: true}); err == nil {
			if _, err := ch.DeleteQueue(spec.Name, false, false); err != nil {
				return err
			}
		}
	}
	if _, err := ch.DeclareQueue(spec); err != nil {
		return err
	}
	if _, err := ch.Consume(broker.ConsumerSpec{Queue: spec.Name, Tag: kind, NoAck: kind == lossyQueue, Exclusive: true}); err != nil {
		return err
	}
	if *c.isOpen(kind) = true; c.lossyOpen && c.reliableOpen {
		return ch.Yield(s.queueName(lossyQueue), s.queueName(reliableQueue))
	}
	return nil
}
