package main

import amqp "github.com/rabbitmq/amqp091-go"

// routing gives each subscriber the messages whose key it has bound.
func routing(connection *amqp.Connection) {
	const exchange = "example.logs"
	channel := must(connection.Channel())
	declareExchange(channel, exchange, amqp.ExchangeDirect)

	pager, archive := subscribe(channel, "pager"), subscribe(channel, "archive")
	check(channel.QueueBind(pager.queue, "error", exchange, false, nil))
	check(channel.QueueBind(archive.queue, "error", exchange, false, nil))
	check(channel.QueueBind(archive.queue, "warning", exchange, false, nil))

	for _, severity := range []string{"debug", "warning", "error"} {
		check(channel.Publish(exchange, severity, false, false, text(severity)))
	}
	printReceived(channel, pager, archive)
}
