// Command amqp runs the six classic messaging patterns against any AMQP 0-9-1
// broker. Each file plays both sides of one pattern, and leaves nothing behind.
//
//	go run ./examples/amqp [-url amqp://...] PATTERN
//
// It uses only what github.com/streadway/amqp has too, so changing the import is
// enough to run it with that older client.
package main

import (
	"flag"
	"log"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

var patterns = map[string]func(*amqp.Connection){
	"work-queue":        workQueue,
	"publish-subscribe": publishSubscribe,
	"routing":           routing,
	"topics":            topics,
	"headers":           headers,
	"rpc":               rpc,
}

func main() {
	log.SetFlags(0)
	url := flag.String("url", "amqp://guest:guest@localhost:5672/", "the broker")
	flag.Parse()
	run := patterns[flag.Arg(0)]
	if run == nil {
		log.Fatalf("name one of the patterns %v", slices.Sorted(maps.Keys(patterns)))
	}
	connection := must(amqp.Dial(*url))
	run(connection)
	check(connection.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// next waits for a delivery.
func next(deliveries <-chan amqp.Delivery) amqp.Delivery {
	delivery, open := <-deliveries
	if !open {
		log.Fatal("the broker ended the consumer")
	}
	return delivery
}

func text(body string) amqp.Publishing {
	return amqp.Publishing{ContentType: "text/plain", Body: []byte(body)}
}
