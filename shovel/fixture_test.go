package shovel_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern"
	"postern/internal/servertest"
	"postern/shovel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 20 * time.Second
	password = "open-sesame"
)

// A node is a Postern with an AMQP client.
type node struct {
	*servertest.Server
	*amqp.Channel
	t   *testing.T
	log *observer.ObservedLogs
}

func startNode(t *testing.T, config postern.Config) *node {
	t.Helper()
	core, log := observer.New(zap.DebugLevel)
	config.Logger, config.User, config.Password = zap.New(core), "admin", password
	if config.AMQP == nil {
		config.AMQP = []string{servertest.ReserveAddress(t)}
	}
	n := &node{Server: servertest.StartWith(t, config), t: t, log: log}
	conn, err := amqp.Dial(n.AMQPURL)
	n.must(err)
	t.Cleanup(func() { conn.Close() })
	n.Channel, err = conn.Channel()
	n.must(err)
	n.must(n.Confirm(false))
	return n
}

// stop returns the configuration that starts it again, on the same port.
func (n *node) stop() postern.Config {
	n.must(n.Server.Close())
	return n.Config
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// put defines the shovel "s", which retries quickly unless the keys say otherwise.
func (n *node) put(keys string, arguments ...any) {
	n.t.Helper()
	n.must(n.Shovels().Put("/", "s", fmt.Appendf(nil, `{"reconnect-delay": 0.02, `+keys+`}`, arguments...)))
}

func (n *node) declare(queue string, arguments amqp.Table) (messages int) {
	n.t.Helper()
	state, err := n.QueueDeclare(queue, true, false, false, false, arguments)
	n.must(err)
	return state.Messages
}

func (n *node) publish(exchange, key string, messages ...amqp.Publishing) {
	n.t.Helper()
	var last *amqp.DeferredConfirmation
	for _, m := range messages {
		var err error
		last, err = n.PublishWithDeferredConfirm(exchange, key, false, false, m)
		n.must(err)
	}
	if !last.Wait() {
		n.t.Fatal("not confirmed")
	}
}

// numbered returns persistent messages whose bodies count up from 0.
func numbered(count int) (messages []amqp.Publishing) {
	for n := range count {
		messages = append(messages, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(strconv.Itoa(n))})
	}
	return messages
}

// take waits for so many messages, and consumes no more.
func (n *node) take(queue string, count int) (taken []amqp.Delivery) {
	n.t.Helper()
	n.must(n.Qos(count, 0, false))
	deliveries, err := n.Consume(queue, "take", false, false, false, false, nil)
	n.must(err)
	for timeout := time.After(patience); len(taken) < count; {
		select {
		case d := <-deliveries:
			taken = append(taken, d)
		case <-timeout:
			n.t.Fatalf("got %d of %d from %s; %+v", len(taken), count, queue, n.Shovels().Statuses())
		}
	}
	n.must(n.Cancel("take", false))
	n.must(taken[count-1].Ack(true))
	return taken
}

func (n *node) expect(queue string, want []amqp.Publishing) {
	n.t.Helper()
	for i, d := range n.take(queue, len(want)) {
		if !slices.Equal(d.Body, want[i].Body) {
			n.t.Fatalf("message %d of %s is %q, want %q", i, queue, d.Body, want[i].Body)
		}
	}
}

func (n *node) eventually(what string, holds func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			n.t.Fatalf("still waiting for %s; %+v", what, n.Shovels().Statuses())
		}
	}
}

// await returns the only shovel's status once it is as wanted.
func (n *node) await(wanted func(shovel.Status) bool) (status shovel.Status) {
	n.t.Helper()
	n.eventually("a status", func() bool {
		status = n.Shovels().Statuses()[0]
		return wanted(status)
	})
	return status
}

func in(state shovel.State) func(shovel.Status) bool {
	return func(s shovel.Status) bool { return s.State == state }
}

func moved(forwarded, parked int64) func(shovel.Status) bool {
	return func(s shovel.Status) bool { return s.Forwarded == forwarded && s.Parked == parked }
}
