//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	amqpQueue     = "amqp"
	laggingQueue  = "lagging"
	stompQueue    = "stomp"
	webSTOMPQueue = "web-stomp"
	prefetch      = 200
)

var queues = []string{amqpQueue, laggingQueue, stompQueue, webSTOMPQueue}

func declareQueues(channel *amqp.Channel) error {
	return each(queues, func(name string) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, nil)
		return cmp.Or(err, channel.QueueBind(name, topic, "amq.topic", false, nil))
	})
}

// checkQueuesEmpty finds copies that nobody received. Those whose acknowledgement
// a cut overtook are marked, and in order.
func checkQueuesEmpty(channel *amqp.Channel) error {
	return each(queues, func(name string) error {
		for {
			delivery, found, err := channel.Get(name, true)
			if err != nil || !found {
				return err
			}
			if !delivery.Redelivered {
				return fmt.Errorf("the queue %s still holds %.*q", name, numberWidth, delivery.Body)
			}
		}
	})
}

type amqpBroker struct{ dial dial }

func (b amqpBroker) with(ctx context.Context, use func(*amqp.Channel) error) error {
	conn, err := b.dial(ctx)
	if err != nil {
		return err
	}
	login := &amqp.PlainAuth{Username: "guest", Password: "guest"}
	connection, err := amqp.Open(conn, amqp.Config{SASL: []amqp.Authentication{login}, Vhost: "/", Locale: "en_US"})
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

func publish(channel *amqp.Channel, body []byte) (*amqp.DeferredConfirmation, error) {
	return channel.PublishWithDeferredConfirm("amq.topic", topic, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
}

func (b amqpBroker) sendConfirmed(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return b.with(ctx, func(channel *amqp.Channel) error {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		for batch := range batches {
			var confirms []*amqp.DeferredConfirmation
			for _, body := range batch {
				confirm, err := publish(channel, body)
				if err != nil {
					return err
				}
				confirms = append(confirms, confirm)
			}
			for _, confirm := range confirms {
				if !confirm.Wait() {
					return errors.New("a message was not confirmed")
				}
			}
		}
		return nil
	})
}

// sendInTransactions rolls each batch back once before it commits it.
func (b amqpBroker) sendInTransactions(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return b.with(ctx, func(channel *amqp.Channel) error {
		if err := channel.Tx(); err != nil {
			return err
		}
		for batch := range batches {
			for _, end := range []func() error{channel.TxRollback, channel.TxCommit} {
				err := each(batch, func(body []byte) error {
					_, err := publish(channel, body)
					return err
				})
				if err := cmp.Or(err, end()); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (b amqpBroker) receive(queue string) receive {
	return func(ctx context.Context, handle handler) error {
		return b.with(ctx, func(channel *amqp.Channel) error { return consume(channel, queue, handle) })
	}
}

// visit leaves a queue and two bindings for the server to remove.
func (b amqpBroker) visit(ctx context.Context, handle handler) error {
	return b.with(ctx, func(channel *amqp.Channel) error {
		name := rand.Text()
		_, err := channel.QueueDeclare(name, false, false, true, false, nil)
		err = cmp.Or(err, channel.QueueBind(name, topic, "amq.topic", false, nil), channel.QueueBind(name, name+".*.#", "amq.topic", false, nil))
		if err != nil {
			return err
		}
		return consume(channel, name, handle)
	})
}

func consume(channel *amqp.Channel, queue string, handle handler) error {
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for delivery := range deliveries {
		if err := cmp.Or(handle(delivery.Body, delivery.Redelivered), delivery.Ack(false)); err != nil {
			return err
		}
	}
	return errors.New("the deliveries ended")
}
