package main

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// workQueue shares tasks among workers. Each holds one at a time, and a task
// whose worker dies goes to another.
func workQueue(connection *amqp.Connection) {
	const queue, durable = "example.tasks", true
	channel := must(connection.Channel())
	must(channel.QueueDeclare(queue, durable, false, false, false, nil))

	check(channel.Confirm(false))
	confirms := channel.NotifyPublish(make(chan amqp.Confirmation, 1))
	for n := 1; n <= 3; n++ {
		task := text(fmt.Sprint("task ", n))
		task.DeliveryMode = amqp.Persistent
		check(channel.Publish("", queue, false, false, task))
		if confirm := <-confirms; !confirm.Ack {
			check(fmt.Errorf("the broker did not take %s", task.Body))
		}
	}

	startWorker := func() (*amqp.Channel, <-chan amqp.Delivery) {
		const prefetch, autoAck = 1, false
		worker := must(connection.Channel())
		check(worker.Qos(prefetch, 0, false))
		return worker, must(worker.Consume(queue, "", autoAck, false, false, false, nil))
	}
	finish := func(task amqp.Delivery) {
		fmt.Printf("worker B did %s (redelivered: %t)\n", task.Body, task.Redelivered)
		check(task.Ack(false))
	}

	workerA, tasksOfA := startWorker()
	fmt.Printf("worker A is stuck on %s\n", next(tasksOfA).Body)
	_, tasksOfB := startWorker()
	finish(next(tasksOfB))
	finish(next(tasksOfB))
	check(workerA.Close())
	finish(next(tasksOfB))

	must(channel.QueueDelete(queue, false, false, false))
}
