package broker_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

var stressSeeds = flag.Uint64("stress", 10, "how many seeds TestRandomUse runs")

// TestRandomUse has clients do anything at once, between restarts and power cuts.
// Emptying the queues must bring every count to exactly zero, and in the
// end nothing may be left in memory or on disk.
func TestRandomUse(t *testing.T) {
	for seed := range *stressSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			withBroker(t, func(f *fixture, _ *client) {
				for round := range uint64(4) {
					var running sync.WaitGroup
					for i := range uint64(4) {
						m := &monkey{client: f.connect("guest", "/"), Rand: rand.New(rand.NewPCG(seed, 4*round+i))}
						running.Go(func() { m.play(300) })
					}
					running.Wait()
					switch (seed + round) % 3 {
					case 0:
						f.cutPower()
					case 1:
						f.restart()
					}
					if round%2 == 1 {
						f.checkCounts()
					}
				}
				f.must(f.DeleteVHost("/"))
				f.pass(5 * time.Second)
				if left := f.Health().Store; left.MemoryBytes != 0 || left.SegmentBytes != 0 {
					t.Errorf("%d bytes are left in memory and %d on disk", left.MemoryBytes, left.SegmentBytes)
				}
				f.must(f.Close())
				f.open()
			})
		})
	}
}

// checkCounts ends all connections and empties all queues.
func (f *fixture) checkCounts() {
	for _, info := range f.Connections("/") {
		info.Connection.Close()
	}
	f.pass(time.Minute) // All that can expire does.
	c := f.connect("guest", "/")
	// A message that expired behind the head dies only now, maybe into a queue that was just emptied.
	for round := 0; round < 20 && f.Totals().Ready > 0; round++ {
		for _, q := range f.Queues("/") {
			c.drain(q.Name)
		}
		f.pass(time.Minute)
	}
	if t := f.Totals(); t.Ready+t.Unacked+t.Delayed+t.Consumers != 0 || t.ReadyBytes != 0 || t.Connections != 1 || t.Channels != 1 {
		f.t.Errorf("the totals of an empty broker are %+v", t)
	}
}

// A monkey is a client that does anything, and ignores refusals.
type monkey struct {
	*client
	*rand.Rand
	tags []uint64
}

var monkeyQueues = [][]any{
	{},
	{"x-dead-letter-exchange", "x0"},
	{"x-dead-letter-exchange", "x1", "x-message-ttl", 50},
	{"x-dead-letter-exchange", "missing", "x-max-priority", 3, "x-max-length", 40},
	{"x-dead-letter-exchange", "x0", "x-queue-type", "quorum", "x-delivery-limit", 1, "x-single-active-consumer", true},
	{"x-dead-letter-exchange", "x1", "x-max-length", 20, "x-overflow", "reject-publish-dlx"},
	{"x-dead-letter-exchange", "x0", "x-expires", 300},
}

func (m *monkey) play(steps int) {
	for range steps {
		m.step()
		_, _ = m.Flush()
	}
}

func (m *monkey) coin() bool { return m.IntN(2) == 0 }

func (m *monkey) step() {
	kind := m.IntN(len(monkeyQueues))
	queue, exchange := fmt.Sprint("q", kind), fmt.Sprint("x", m.IntN(2))
	switch n := m.IntN(100); {
	case n < 25:
		m.publish(exchange, queue)
	case n < 35:
		_, _ = m.DeclareQueue(broker.QueueSpec{
			Name: queue, Durable: m.IntN(5) > 0, AutoDelete: m.IntN(5) == 0, Exclusive: m.IntN(20) == 0,
			Arguments: table(append([]any(nil), monkeyQueues[kind]...)...),
		})
	case n < 42:
		_ = m.DeclareExchange(broker.ExchangeSpec{
			Name: exchange, Kind: broker.DelayedExchange, Durable: m.coin(), AutoDelete: m.coin(), Arguments: table("x-delayed-type", "fanout"),
		})
		_ = m.Bind(broker.BindingSpec{Source: exchange, Destination: queue})
	case n < 46:
		_ = m.SetPrefetch(m.IntN(30), m.coin())
		_, _ = m.Consume(broker.ConsumerSpec{Queue: queue, Tag: queue, NoAck: m.IntN(4) == 0, Arguments: table("x-priority", m.IntN(2))})
	case n < 52:
		_ = m.Cancel(queue)
	case n < 57:
		_, _ = m.Get(queue, m.coin())
	case n < 75:
		m.settle()
	case n < 79:
		m.replay([]string{queue, broker.ParkedQueue}[m.IntN(2)])
	case n < 86:
		time.Sleep(time.Duration(m.IntN(200)) * time.Millisecond)
	case n < 92:
		_, _ = m.Commit()
	default:
		m.disrupt(exchange, queue)
	}
}

func (m *monkey) publish(exchange, queue string) {
	if relief := m.f.Congested(); relief != nil {
		<-relief
	}
	for range m.IntN(20) {
		p := message.Properties{DeliveryMode: uint8(1 + m.IntN(2)), Priority: uint8(m.IntN(7))}
		switch m.IntN(10) {
		case 0:
			p.Headers = table("x-delay", m.IntN(5000))
		case 1:
			p.Expiration = strconv.Itoa(m.IntN(100))
		}
		to := []string{"", exchange}[m.IntN(2)]
		_ = m.Publish(newMessage(to, queue, strings.Repeat("x", m.IntN(300)), p), m.coin())
	}
}

func (m *monkey) settle() {
	for _, e := range m.connection.Receive(nil) {
		if e.Channel == m.Channel && e.Tag != 0 {
			m.tags = append(m.tags, e.Tag)
		}
	}
	for n := m.IntN(20); n > 0 && len(m.tags) > 0; n-- {
		i := m.IntN(len(m.tags))
		tag, multiple := m.tags[i], m.IntN(8) == 0
		if m.tags = append(m.tags[:i], m.tags[i+1:]...); m.coin() {
			m.Ack(tag, multiple)
			_, _ = m.Flush()
		} else {
			_ = m.Reject(tag, multiple, m.coin())
		}
	}
}

func (m *monkey) replay(queue string) {
	page, _ := m.Peek(context.Background(), broker.Peek{Queue: queue, Limit: 50})
	for _, peeked := range page.Messages {
		if m.IntN(4) == 0 {
			_, _, _ = m.Replay(queue, []broker.MessageID{peeked.ID}, false)
		}
	}
}

func (m *monkey) disrupt(exchange, queue string) {
	switch m.IntN(9) {
	case 0:
		_, _ = m.PurgeQueue(queue)
	case 1:
		_, _ = m.DeleteQueue(queue, false, false)
	case 2:
		_ = m.DeleteExchange(exchange, false)
	case 3:
		_ = m.Recover()
	case 4:
		_ = m.EnableTransactions()
	case 5:
		_ = m.Rollback()
	case 6:
		_ = m.f.PutPolicy(broker.Policy{VHost: "/", Name: "p", Pattern: queue, Definition: map[string]any{"message-ttl": m.IntN(1000)}})
	default:
		m.connection.Close()
		m.client, m.tags = m.f.connect("guest", "/"), nil
	}
}
