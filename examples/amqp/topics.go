package main

import amqp "github.com/rabbitmq/amqp091-go"

// topics matches keys by pattern: * stands for one word, and # for any number.
func topics(connection *amqp.Connection) {
	const exchange = "example.events"
	channel := must(connection.Channel())
	declareExchange(channel, exchange, amqp.ExchangeTopic)

	orders, accounts := subscribe(channel, "orders"), subscribe(channel, "accounts")
	check(channel.QueueBind(orders.queue, "order.#", exchange, false, nil))
	check(channel.QueueBind(accounts.queue, "*.paid", exchange, false, nil))

	for _, key := range []string{"order.paid", "order.deposit.paid", "invoice.paid", "user.created"} {
		check(channel.Publish(exchange, key, false, false, text(key)))
	}
	printReceived(channel, orders, accounts)
}
