//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"postern/broker/mqtt/wire"
	"postern/internal/pause"
	"postern/loadtest"
	"postern/loadtest/internal/server"
)

// Every message goes to amq.topic with this key, and from there to every receiver.
const topic = "soak"

const (
	batchSize    = 10
	senderStay   = 2 * time.Second
	receiverStay = 5 * time.Second
	// visitorStay is short, so that visitors supply most of the churn.
	visitorStay = 200 * time.Millisecond
)

// A send is the life of one connection. It takes the next batch only once the
// last is confirmed, and says goodbye at the end.
type send func(context.Context, iter.Seq[[][]byte]) error

// A receive is the life of one connection, which is cut when the context ends.
type receive func(context.Context, handler) error

type handler func(body []byte, markedAgain bool) error

type tally struct {
	name                  string
	connections, messages atomic.Int64
}

type sender struct {
	tally
	send send
}

type receiver struct {
	tally
	receive    receive
	stay, away time.Duration // at most
	ledger     *ledger       // nil for a visitor, whose subscription ends with it
}

type load struct {
	senders   []*sender
	receivers []*receiver
	issued    atomic.Int64
}

func newLoad(ctx context.Context, s *server.Server) (*load, error) {
	l := &load{}
	sends := func(name string, send send) { l.senders = append(l.senders, &sender{tally{name: name}, send}) }
	receives := func(name string, receive receive, away time.Duration) {
		l.receivers = append(l.receivers, &receiver{tally{name: name}, receive, receiverStay + 2*away, away, &ledger{issued: &l.issued}})
	}
	visits := func(name string, receive receive) {
		l.receivers = append(l.receivers, &receiver{name: name, receive: receive, stay: visitorStay})
	}
	http, amqp := gateway(s.HTTPURL()), amqpBroker{tcp(s.AMQP)}
	sends("HTTP", http.sendSingly)
	sends("HTTP batches", http.sendBatches)
	sends("HTTP with keys, each twice", http.sendTwiceWithKeys)
	sends("HTTP with delays", http.sendDelayed)
	sends("AMQP confirms", amqp.sendConfirmed)
	sends("AMQP transactions", amqp.sendInTransactions)
	receives("AMQP", amqp.receive(amqpQueue), 0)
	receives("AMQP, often away", amqp.receive(laggingQueue), 20*time.Second)
	visits("AMQP", amqp.visit)
	for _, mqtt := range []mqttBroker{
		{"MQTT 3.1.1", tcp(s.MQTT), wire.V311},
		{"MQTT 5 over WebSocket", webSocket(s.WebMQTT, "mqtt", websocket.MessageBinary), wire.V5},
	} {
		if err := mqtt.openSession(ctx); err != nil {
			return nil, err
		}
		sends(mqtt.name+", QoS 1", mqtt.send(1))
		sends(mqtt.name+", QoS 2", mqtt.send(2))
		receives(mqtt.name, mqtt.receive, 0)
		visits(mqtt.name, mqtt.visit)
	}
	for _, stomp := range []stompBroker{
		{"STOMP", tcp(s.STOMP), stompQueue},
		{"STOMP over WebSocket", webSocket(s.WebSTOMP, "v12.stomp", websocket.MessageText), webSTOMPQueue},
	} {
		sends(stomp.name, stomp.send)
		receives(stomp.name, stomp.receive, 0)
		visits(stomp.name, stomp.visit)
	}
	return l, nil
}

// run returns once every receiver has every message. The observer runs while they are sent.
func (l *load) run(ctx context.Context, duration time.Duration, perSecond int, observe func(context.Context) error) error {
	clients, ctx := errgroup.WithContext(ctx)
	receiving, stopReceiving := context.WithCancel(ctx)
	defer stopReceiving()
	for _, r := range l.receivers {
		clients.Go(func() error { return r.run(receiving) })
	}
	clients.Go(func() error {
		senders, sending := errgroup.WithContext(ctx)
		end, share := time.Now().Add(duration), rate.Limit(perSecond)/rate.Limit(len(l.senders))
		for _, s := range l.senders {
			senders.Go(func() error { return s.run(sending, end, rate.NewLimiter(share, 5*batchSize), &l.issued) })
		}
		senders.Go(func() error { return observe(sending) })
		if err := senders.Wait(); err != nil {
			return err
		}
		defer stopReceiving()
		return l.awaitDeliveries(ctx)
	})
	return clients.Wait()
}

func (s *sender) run(ctx context.Context, end time.Time, pace *rate.Limiter, issued *atomic.Int64) error {
	for time.Now().Before(end) {
		leave := time.Now().Add(rand.N(senderStay))
		connected, cut := context.WithTimeout(ctx, server.Patience)
		err := s.send(connected, func(yield func([][]byte) bool) {
			for time.Now().Before(leave) && pace.WaitN(connected, batchSize) == nil {
				batch := make([][]byte, batchSize)
				for i := range batch {
					batch[i] = body(issued.Add(1) - 1)
				}
				if !yield(batch) {
					return
				}
				s.messages.Add(batchSize)
			}
		})
		if cut(); err != nil || ctx.Err() != nil {
			return fmt.Errorf("sending by %s: %w", s.name, cmp.Or(err, ctx.Err()))
		}
		s.connections.Add(1)
	}
	return nil
}

func (r *receiver) run(ctx context.Context) error {
	for ctx.Err() == nil {
		var wrong error
		connected, cut := context.WithCancel(ctx)
		time.AfterFunc(rand.N(r.stay), cut)
		err := r.receive(connected, func(body []byte, markedAgain bool) error {
			if r.messages.Add(1); r.ledger != nil {
				wrong = r.ledger.record(body, markedAgain)
			}
			return wrong
		})
		if connected.Err() != nil {
			err = wrong // Any other comes of the cut.
		}
		if cut(); err != nil {
			return fmt.Errorf("receiving by %s: %w", r.name, err)
		}
		r.connections.Add(1)
		_ = pause.For(ctx, rand.N(r.away+1))
	}
	return nil
}

func (l *load) awaitDeliveries(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*server.Patience)
	defer cancel()
	for _, r := range l.receivers {
		for r.ledger != nil && r.ledger.missing() > 0 {
			if pause.For(ctx, 100*time.Millisecond) != nil {
				return fmt.Errorf("%w: %s lacks %d of %d", loadtest.ErrUnaccounted, r.name, r.ledger.missing(), l.issued.Load())
			}
		}
	}
	_ = pause.For(ctx, time.Second) // for the last acknowledgements, and any repeat
	return nil
}

func (l *load) print(w io.Writer) {
	row := func(role string, t *tally, messages, repeats int64) {
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s |\n", role, t.name,
			loadtest.Number(float64(t.connections.Load())), loadtest.Number(float64(messages)), loadtest.Number(float64(repeats)))
	}
	fmt.Fprint(w, "\n| Role | Client | Connections | Messages | Marked repeats |\n| --- | --- | --- | --- | --- |\n")
	for _, s := range l.senders {
		row("Sender", &s.tally, s.messages.Load(), 0)
	}
	for _, r := range l.receivers {
		if r.ledger == nil {
			row("Visitor", &r.tally, r.messages.Load(), 0)
		} else {
			row("Receiver", &r.tally, r.ledger.distinct, r.ledger.repeats)
		}
	}
	fmt.Fprintf(w, "\nAll %s messages were confirmed, and reached every receiver intact.\n", loadtest.Number(float64(l.issued.Load())))
}
