//go:build linux

package main

import (
	"fmt"
	"time"

	"postern/loadtest"
)

// A row gives one workload to Postern and to each of its peers.
type row struct {
	id, title string
	workload  loadtest.Workload
	figure    figure
	// offered is the fixed rate at which latency is measured, low enough for
	// every contender to keep up on two cores. With 0 there is no such run.
	offered float64
	subject contender
	peers   []peer
}

// A peer's target is how many times better the subject should be; 0 sets none.
type peer struct {
	contender
	target float64
}

// A figure is what a row compares.
type figure struct {
	of            func(loadtest.Result) float64
	format        func(float64) string
	lowerIsBetter bool
}

var (
	throughput = figure{
		of:     loadtest.Result.PerSecond,
		format: func(n float64) string { return loadtest.Number(n) + "/s" },
	}
	medianTime = percentile(50)
	cpuEach    = timeFigure(func(r loadtest.Result) time.Duration { return r.ServerCPU / time.Duration(r.Done) })
)

func percentile(p float64) figure {
	return timeFigure(func(r loadtest.Result) time.Duration { return r.Latency.Percentile(p) })
}

func timeFigure(of func(loadtest.Result) time.Duration) figure {
	return figure{
		of:            func(r loadtest.Result) float64 { return float64(of(r)) },
		format:        func(n float64) string { return loadtest.Span(time.Duration(n)) },
		lowerIsBetter: true,
	}
}

// postSize is the size of every body that is posted.
const postSize = 256

// rows returns the comparison. Persistent messages go to quorum queues, which
// sync before they confirm as Postern does, and transient ones to classic queues.
func rows() []row {
	quorum := loadtest.Queues{Count: 1, Type: "quorum", Exchange: "default", Prefetch: 2000}
	classic := loadtest.Queues{Count: 1, Type: "classic", Exchange: "default", AutoAck: true}

	h1 := loadtest.HTTP{Size: postSize, Persistent: true, Queues: quorum, Connections: 64}
	h2 := loadtest.HTTP{Size: postSize, Queues: classic, Connections: 64}
	a1 := loadtest.AMQP{Size: 16, Queues: classic, Publishers: 1}
	a2 := loadtest.AMQP{Messages: h1.Messages, Queues: quorum, Publishers: 1, Unconfirmed: 2000}
	a1.Queues.Consumers, a2.Queues.Consumers = 1, 1

	h1Consumer, h1Reconnect := h1, h1
	h1Consumer.Queues.Consumers = 1
	h1Reconnect.Reconnect = true
	u1 := h1
	u1.Queues.Type = "classic"

	// Both sides of H4 have 2,000 messages unconfirmed.
	h1Keys, h4, h4Peer := h1, h1, a2
	h1Keys.Keys = loadtest.FreshKeys
	h4.Batch, h4.Connections, h4Peer.Queues.Consumers = 100, 20, 0
	h4Consumer := h4
	h4Consumer.Queues.Consumers = 1
	h3 := loadtest.PHP{Size: postSize, Queues: quorum}

	a1Library, a2Library, a3, a4, manyQueues := a1, a2, a2, a2, a2
	a1Library.Queues.Library, a2Library.Queues.Library = true, true
	a3.Size, a3.Unconfirmed = 64<<10, 200
	a4.Unconfirmed = 1
	manyQueues.Queues.Count = 1000

	routed := a1
	routed.Queues.Count, routed.Unconfirmed = 10, 2000
	fanout, topic := routed, routed
	fanout.Queues.Exchange = "fanout"
	topic.Queues.Exchange, topic.Queues.Bindings = "topic", 10_000

	overAMQP := func(id, title string, workload loadtest.Workload, offered, target float64, others ...peer) row {
		return row{id, title, workload, throughput, offered, posternBroker, append([]peer{{rabbitMQ, target}}, others...)}
	}
	ruled := func(rule loadtest.Rule, title string, target float64) row {
		with := a2
		with.Queues.Type = "classic"
		plain := with
		with.Queues.Rule = rule
		return row{"A2-" + string(rule), title, with, throughput, 0, posternBroker, []peer{{posternBroker.on("plain-queue", plain), target}}}
	}
	churn := func(of string) row {
		return overAMQP("A6-"+of, fmt.Sprintf("Churn of %ss", of), loadtest.Churn{Of: of, Workers: 16}, 200, 5)
	}
	return append([]row{
		{"H1", "POST, 256 B, persistent", h1, throughput, 4000, posternGateway, []peer{{plainGateway, 2.5}, {syncFloor, 0.85}}},
		{"H1-consumer", "H1 with a consumer", h1Consumer, throughput, 4000, posternGateway, []peer{{plainGateway, 0}}},
		{"H1-reconnect", "H1, a connection per request", h1Reconnect, throughput, 2000, posternGateway, []peer{{plainGateway, 0}, {syncFloor, 0}}},
		{"H1-keys", "H1 with a new idempotency key each time", h1Keys, throughput, 4000, posternGateway, []peer{{posternGateway.on("no-keys", h1), 0.8}}},
		{"H2", "POST, 256 B, transient", h2, throughput, 20_000, posternGateway, []peer{{noOp, 0.8}}},
		{"U1", "H1 with --upstream, a classic queue", u1, throughput, 4000, posternUpstream, []peer{{plainGateway, 1.3}}},
		{"O1", "H1 into the outbox, the upstream down", h1, throughput, 4000, posternOutbox, []peer{{posternGateway, 1}}},
		{"H3", "PHP: connect, publish, confirmed", h3, medianTime, 0, posternGateway, []peer{{rabbitMQ, 8}, {syncFloor, 0}}},
		{"H3-unix", "H3 over a Unix socket", h3, medianTime, 0, posternSocket, []peer{{rabbitMQ, 0}, {posternGateway.on("tcp", h3), 0}}},
		{"H4", "Batches of 100 × 256 B, persistent", h4, throughput, 10_000, posternGateway, []peer{{rabbitMQ.on("rabbitmq", h4Peer), 12}}},
		{"H4-consumer", "H4 with a consumer", h4Consumer, throughput, 10_000, posternGateway, []peer{{rabbitMQ.on("rabbitmq", a2), 12}}},
		{"H4-upstream", "H4 with --upstream", h4, throughput, 10_000, posternUpstream, []peer{{rabbitMQ.on("rabbitmq", h4Peer), 0}}},
		overAMQP("A1", "AMQP, 16 B, transient", a1, 20_000, 20),
		overAMQP("A1-library", "A1 through amqp091-go", a1Library, 10_000, 0),
		overAMQP("A2", "AMQP, 256 B, persistent", a2, 10_000, 15),
		overAMQP("A2-library", "A2 through amqp091-go", a2Library, 10_000, 0),
		ruled(loadtest.TimeToLive, "A2 with a time to live", 0.5),
		ruled(loadtest.Priorities, "A2 over 10 priorities", 0.5),
		ruled(loadtest.LengthLimit, "A2 with a length limit", 0.5),
		ruled(loadtest.DeadLettering, "A2 with a dead-letter exchange", 0.5),
		ruled(loadtest.AllDeadLettered, "A2, every message dead-lettered", 0),
		overAMQP("A3", "A2 with 64 KiB", a3, 1000, 3, diskFor(a3.Size, a3.Unconfirmed)),
		overAMQP("A4", "A2, one at a time", a4, 500, 4, diskFor(a4.Size, a4.Unconfirmed)),
		overAMQP("A5-fanout", "Fan-out to 10 queues", fanout, 2000, 10),
		overAMQP("A5-topic", "Topic, 10,000 bindings", topic, 4000, 10),
		overAMQP("A5-queues", "A2 over 1,000 queues", manyQueues, 500, 10),
		churn("connection"), churn("channel"), churn("queue"), churn("binding"),
		overAMQP("M1-qos0", "MQTT, 16 B, QoS 0", loadtest.MQTT{Size: 16, Window: 4000}, 10_000, 5),
		overAMQP("M1-qos1", "MQTT, 256 B, QoS 1, persistent session", loadtest.MQTT{Size: postSize, QoS: 1, Window: 2000}, 2000, 5),
		overAMQP("M1-stomp", "STOMP, 256 B, persistent, receipts", loadtest.STOMP{Size: postSize, Queues: quorum, Window: 2000}, 4000, 5),
	}, wideRows(h1Consumer, a2)...)
}
