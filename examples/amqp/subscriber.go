package main

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A subscriber has a queue of its own, which ends with its connection.
type subscriber struct {
	name, queue string
	deliveries  <-chan amqp.Delivery
}

// declareExchange declares one that goes away with its last subscriber.
func declareExchange(channel *amqp.Channel, name, kind string) {
	const durable, autoDelete = false, true
	check(channel.ExchangeDeclare(name, kind, durable, autoDelete, false, false, nil))
}

func subscribe(channel *amqp.Channel, name string) subscriber {
	const exclusive, autoAck = true, true
	queue := must(channel.QueueDeclare("", false, false, exclusive, false, nil))
	return subscriber{name, queue.Name, must(channel.Consume(queue.Name, "", autoAck, false, false, false, nil))}
}

// printReceived shows what reached each subscriber. A real one would read for
// ever; these stop at an empty message, which arrives after all the others.
func printReceived(publisher *amqp.Channel, subscribers ...subscriber) {
	for _, s := range subscribers {
		check(publisher.Publish("", s.queue, false, false, text("")))
		for delivery := next(s.deliveries); len(delivery.Body) > 0; delivery = next(s.deliveries) {
			fmt.Printf("%s got %s\n", s.name, delivery.Body)
		}
	}
}
