package main

import amqp "github.com/rabbitmq/amqp091-go"

// publishSubscribe gives every subscriber a copy of every message.
func publishSubscribe(connection *amqp.Connection) {
	const exchange = "example.announcements"
	channel := must(connection.Channel())
	declareExchange(channel, exchange, amqp.ExchangeFanout)

	mail, chat := subscribe(channel, "mail"), subscribe(channel, "chat")
	check(channel.QueueBind(mail.queue, "", exchange, false, nil))
	check(channel.QueueBind(chat.queue, "", exchange, false, nil))

	for _, news := range []string{"doors open", "doors close"} {
		check(channel.Publish(exchange, "", false, false, text(news)))
	}
	printReceived(channel, mail, chat)
}
