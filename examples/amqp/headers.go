package main

import amqp "github.com/rabbitmq/amqp091-go"

// headers routes by a message's headers, and ignores its key.
func headers(connection *amqp.Connection) {
	const exchange = "example.documents"
	channel := must(connection.Channel())
	declareExchange(channel, exchange, amqp.ExchangeHeaders)

	both, either := subscribe(channel, "both"), subscribe(channel, "either")
	check(channel.QueueBind(both.queue, "", exchange, false, amqp.Table{"x-match": "all", "format": "pdf", "kind": "report"}))
	check(channel.QueueBind(either.queue, "", exchange, false, amqp.Table{"x-match": "any", "format": "pdf", "kind": "report"}))

	for _, each := range []struct{ format, kind string }{{"pdf", "report"}, {"pdf", "invoice"}, {"csv", "invoice"}} {
		document := text(each.kind + "." + each.format)
		document.Headers = amqp.Table{"format": each.format, "kind": each.kind}
		check(channel.Publish(exchange, "", false, false, document))
	}
	printReceived(channel, both, either)
}
