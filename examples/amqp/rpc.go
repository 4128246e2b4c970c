package main

import (
	"crypto/rand"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const requestQueue = "example.shout"

// rpc sends requests, and tells the replies apart by their correlation ids.
func rpc(connection *amqp.Connection) {
	startServer(must(connection.Channel()))

	client := must(connection.Channel())
	replies := subscribe(client, "client")
	pending := map[string]string{}
	for _, word := range []string{"hello", "world"} {
		request := text(word)
		request.ReplyTo, request.CorrelationId = replies.queue, rand.Text()
		pending[request.CorrelationId] = word
		check(client.Publish("", requestQueue, false, false, request))
	}
	for len(pending) > 0 {
		reply := next(replies.deliveries)
		fmt.Printf("shout(%s) = %s\n", pending[reply.CorrelationId], reply.Body)
		delete(pending, reply.CorrelationId)
	}
}

func startServer(channel *amqp.Channel) {
	const durable, autoDelete, autoAck = true, true, true
	must(channel.QueueDeclare(requestQueue, durable, autoDelete, false, false, nil))
	requests := must(channel.Consume(requestQueue, "", autoAck, false, false, false, nil))
	go func() {
		for request := range requests {
			reply := text(strings.ToUpper(string(request.Body)))
			reply.CorrelationId = request.CorrelationId
			check(channel.Publish("", request.ReplyTo, false, false, reply))
		}
	}()
}
