//go:build linux

package main

import (
	"fmt"

	"postern/loadtest"
)

// wideTarget is what Postern should reach on any input.
const wideTarget = 2

// wideRows each change one thing in a usual workload, to find where Postern is weakest.
func wideRows(usualPost loadtest.HTTP, usualPublish loadtest.AMQP) []row {
	var wide []row
	post := func(id, title string, change func(*loadtest.HTTP)) *row {
		w := usualPost
		change(&w)
		wide = append(wide, row{"W-post-" + id, "POST: " + title, w, throughput, 0, posternGateway, []peer{{plainGateway, wideTarget}}})
		return &wide[len(wide)-1]
	}
	add := func(id, title string, w loadtest.Workload) *row {
		wide = append(wide, row{"W-amqp-" + id, "AMQP: " + title, w, throughput, 0, posternBroker, []peer{{rabbitMQ, wideTarget}}})
		return &wide[len(wide)-1]
	}
	publish := func(id, title string, change func(*loadtest.AMQP)) *row {
		w := usualPublish
		change(&w)
		return add(id, title, w)
	}

	post("form", "a urlencoded form", func(w *loadtest.HTTP) { w.Form = "urlencoded" })
	post("multipart", "a multipart form", func(w *loadtest.HTTP) { w.Form = "multipart" })
	post("headers", "30 headers", func(w *loadtest.HTTP) { w.Headers = 30 })
	post("tls", "TLS", func(*loadtest.HTTP) {}).subject.tls = true
	post("logins", "100 logins", func(w *loadtest.HTTP) { w.Logins, w.Connections = logins, logins })
	post("1", "one connection", func(w *loadtest.HTTP) { w.Connections = 1 })
	post("2000", "2,000 connections", func(w *loadtest.HTTP) { w.Connections = 2000 })
	for _, size := range []int{1 << 10, 64 << 10, 1 << 20, 16 << 20} {
		id, title := sizeNames(size)
		connections := inFlight(usualPost.Connections, size)
		post(id, title, func(w *loadtest.HTTP) { w.Size, w.Connections = size, connections }).besideDisk(size, connections)
	}

	publish("headers", "30 headers", func(w *loadtest.AMQP) { w.Headers = 30 })
	publish("tls", "TLS", func(*loadtest.AMQP) {}).subject.tls = true
	publish("2000", "2,000 publishers, one unconfirmed each", func(w *loadtest.AMQP) { w.Publishers, w.Unconfirmed = 2000, 1 })
	publish("consumers", "100 consumers with a prefetch of 20", func(w *loadtest.AMQP) { w.Queues.Consumers, w.Queues.Prefetch = 100, 20 })
	for _, size := range []int{1 << 10, 1 << 20, 16 << 20} {
		id, title := sizeNames(size)
		unconfirmed := inFlight(usualPublish.Unconfirmed, size)
		publish(id, title, func(w *loadtest.AMQP) { w.Size, w.Unconfirmed = size, unconfirmed }).besideDisk(size, unconfirmed)
	}
	piling := usualPublish
	piling.Size, piling.Unconfirmed, piling.Queues.Consumers = 16<<10, 200, 0
	add("backlog", "16 KiB and no consumer, so that checkpoints run", piling).besideDisk(piling.Size, piling.Unconfirmed).offered = 4000

	messages, queues := usualPublish.Messages, usualPublish.Queues
	add("tx", "transactions of one message", loadtest.Transactions{Messages: messages, Queues: queues, Each: 1})
	add("tx100", "transactions of 100", loadtest.Transactions{Messages: messages, Queues: queues, Each: 100})
	// Classic queues are RabbitMQ's quicker kind at these, and nothing here waits for a sync.
	backlog := func(action, title string) {
		add(action, title, loadtest.Backlog{Messages: messages, QueueType: "classic", Length: 50_000, Action: action})
	}
	backlog("prefetch", "a prefetch of 1")
	backlog("get", "basic.get and ack")
	backlog("requeue", "50,000 requeued at once")
	backlog("expiry", "50,000 expire at once")
	return wide
}

// besideDisk adds the disk as a peer, if the messages are large enough for it to be the limit.
func (r *row) besideDisk(size, unconfirmed int) *row {
	if size >= 16<<10 {
		r.peers = append(r.peers, diskFor(size, unconfirmed))
	}
	return r
}

func sizeNames(size int) (id, title string) {
	number, unit := size>>10, "K"
	if size >= 1<<20 {
		number, unit = size>>20, "M"
	}
	return fmt.Sprint(number, unit), fmt.Sprint(number, " ", unit, "iB")
}

// inFlight keeps the bytes that await a confirm to 32 MiB.
func inFlight(usual, size int) int { return min(usual, 32<<20/size) }
