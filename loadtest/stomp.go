package loadtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/stomp/wire"
	"postern/loadtest/internal/bare"
)

// STOMP has one client send persistent messages to Options.STOMP, each asking
// for a receipt, and one subscribe and acknowledge cumulatively. The queue is
// made and accounted for over Options.AMQP.
type STOMP struct {
	Size   int
	Queues Queues // one queue, on the default exchange, with no AMQP consumer
	Window int    // how many messages may await their receipt
}

// Run implements [Workload].
func (w STOMP) Run(ctx context.Context, o Options) (Result, error) {
	messages := Messages{Size: w.Size}
	if err := errors.Join(o.validate(), messages.validate(), within("the window", w.Window, 1, 1e5)); err != nil {
		return Result{}, err
	}
	return w.Queues.with(o.AMQP, func(queues *queueSet) (Result, error) {
		destination := "/amq/queue/" + queues.names[0]
		subscriber, err := connectSTOMP(o.STOMP, queues.uri)
		if err == nil {
			err = subscriber.Subscribe("destination", destination, "id", "0", "ack", "client", "prefetch-count", strconv.Itoa(queues.Prefetch))
		}
		if err != nil {
			return Result{}, err
		}
		queues.consumers = append(queues.consumers, stompSubscriber{subscriber})
		client, err := connectSTOMP(o.STOMP, queues.uri)
		if err != nil {
			return Result{}, err
		}
		defer client.Drop()
		p := &stompPublisher{STOMP: client}
		frame := bare.Frame("SEND", messages.body(), "destination", destination, "persistent", "true", "receipt", "r")
		for ; len(p.frames) < batchBytes; p.count++ {
			p.frames = append(p.frames, frame...)
		}
		return measure(ctx, o, []sender{AMQP{Unconfirmed: w.Window}.sender(p)}, queues)
	})
}

func connectSTOMP(address string, login amqp.URI) (*bare.STOMP, error) {
	conn, err := bare.Dial("tcp", address, false)
	if err != nil {
		return nil, err
	}
	return bare.ConnectSTOMP(conn, login.Vhost, login.Username, login.Password)
}

type stompSubscriber struct{ *bare.STOMP }

func (s stompSubscriber) consume(r *run, _ *Histogram, drained <-chan struct{}) error {
	go func() {
		<-drained
		if _, err := s.Write([]byte("UNSUBSCRIBE\nid:0\nreceipt:end\n\n\x00")); err != nil {
			s.Drop()
		}
	}()
	var ack []byte
	for ended := false; !ended; {
		var received int64
		var last string // Nothing overwrites it before the next read.
		err := s.ReadOnce(func(frame *wire.Frame) {
			if ended = frame.Command == "RECEIPT"; !ended {
				received, last = received+1, frame.Get("ack")
			}
		})
		if received > 0 && err == nil {
			ack = wire.AppendBody(wire.V12.AppendHeader(wire.AppendCommand(ack[:0], "ACK"), "id", last), nil)
			_, err = s.Write(ack)
			r.count(&r.consumed, received, r.now()) // After the ack, so the UNSUBSCRIBE follows it.
		}
		if err != nil {
			return fmt.Errorf("consuming: %w", err)
		}
	}
	// RabbitMQ can lose the acks that come just before a connection's end.
	time.Sleep(ackGrace)
	return s.Close()
}

// A stompPublisher writes copies of one frame. Receipts come in order.
type stompPublisher struct {
	*bare.STOMP
	frames   []byte
	count    int
	receipts uint64
}

func (p *stompPublisher) batch() int { return p.count }

func (p *stompPublisher) publish(origins []time.Duration) error {
	_, err := p.Write(p.frames[:len(p.frames)/p.count*len(origins)])
	return err
}

func (p *stompPublisher) awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) error {
	before := p.receipts
	err := p.SetReadDeadline(deadline)
	if err == nil {
		err = p.ReadOnce(func(*wire.Frame) { p.receipts++ })
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	if err != nil || p.receipts == before {
		return err
	}
	now := r.now()
	r.count(&r.done, int64(p.receipts-before), now)
	return pending.settle(p.receipts, true, now)
}

func (p *stompPublisher) finish() error { return nil }
