package loadtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"postern/broker/stomp/wire"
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
		destination := wire.Header{Name: "destination", Value: "/amq/queue/" + queues.names[0]}
		subscriber, err := connectSTOMP(o.STOMP, queues, &wire.Frame{Command: "SUBSCRIBE", Headers: []wire.Header{
			destination, {Name: "id", Value: "0"}, {Name: "ack", Value: "client"},
			{Name: "prefetch-count", Value: strconv.Itoa(queues.Prefetch)}, {Name: "receipt", Value: "subscribed"},
		}})
		if err != nil {
			return Result{}, err
		}
		queues.consumers = append(queues.consumers, stompSubscriber{subscriber})
		client, err := connectSTOMP(o.STOMP, queues)
		if err != nil {
			return Result{}, err
		}
		defer client.drop()
		p := &stompPublisher{stompClient: client}
		frame := wire.Frame{Command: "SEND", Body: messages.body(), Headers: []wire.Header{
			destination, {Name: "persistent", Value: "true"}, {Name: "receipt", Value: "r"},
		}}
		for ; len(p.frames) < batchBytes; p.count++ {
			p.frames = wire.V12.Append(p.frames, &frame)
		}
		return measure(ctx, o, []sender{AMQP{Unconfirmed: w.Window}.sender(p)}, queues)
	})
}

type stompClient struct {
	conn   net.Conn
	reader *wire.Reader
}

// connectSTOMP logs in as the queues' owner, and awaits an answer to each frame.
func connectSTOMP(address string, queues *queueSet, frames ...*wire.Frame) (*stompClient, error) {
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return nil, err
	}
	c := &stompClient{conn, wire.NewReader(conn)}
	c.reader.Version, c.reader.MaxBody = wire.V12, 16<<20
	login := &wire.Frame{Command: "CONNECT", Headers: []wire.Header{
		{Name: "accept-version", Value: "1.2"}, {Name: "host", Value: queues.uri.Vhost},
		{Name: "login", Value: queues.uri.Username}, {Name: "passcode", Value: queues.uri.Password},
	}}
	err = conn.SetDeadline(time.Now().Add(patience))
	for _, frame := range append([]*wire.Frame{login}, frames...) {
		if err == nil {
			_, err = conn.Write(wire.V10.Append(nil, frame))
		}
		for answered := false; err == nil && !answered; {
			err = c.read(func(*wire.Frame) { answered = true })
		}
	}
	if err != nil {
		c.drop()
		return nil, err
	}
	return c, conn.SetDeadline(time.Time{}) // The run has its own.
}

// read handles all that one read brings.
func (c *stompClient) read(handle func(*wire.Frame)) error {
	err := c.reader.Fill()
	for err == nil {
		var frame *wire.Frame
		if frame, err = c.reader.Next(); frame == nil {
			break
		}
		if frame.Command == "ERROR" {
			return fmt.Errorf("the server said %q: %q", frame.Get("message"), frame.Body)
		}
		handle(frame)
	}
	return err
}

func (c *stompClient) drop() { _ = c.conn.Close() }

type stompSubscriber struct{ *stompClient }

func (s stompSubscriber) consume(r *run, _ *Histogram, drained <-chan struct{}) error {
	go func() {
		<-drained
		if _, err := s.conn.Write([]byte("UNSUBSCRIBE\nid:0\nreceipt:end\n\n\x00")); err != nil {
			s.drop()
		}
	}()
	var ack []byte
	for ended := false; !ended; {
		var received int64
		var last string // Nothing overwrites it before the next read.
		err := s.read(func(frame *wire.Frame) {
			if ended = frame.Command == "RECEIPT"; !ended {
				received, last = received+1, frame.Get("ack")
			}
		})
		if received > 0 && err == nil {
			ack = wire.AppendBody(wire.V12.AppendHeader(wire.AppendCommand(ack[:0], "ACK"), "id", last), nil)
			_, err = s.conn.Write(ack)
			r.count(&r.consumed, received, r.now()) // After the ack, so the UNSUBSCRIBE follows it.
		}
		if err != nil {
			return fmt.Errorf("consuming: %w", err)
		}
	}
	// RabbitMQ can lose the acks that come just before a connection's end.
	time.Sleep(ackGrace)
	return s.conn.Close()
}

// A stompPublisher writes copies of one frame. Receipts come in order.
type stompPublisher struct {
	*stompClient
	frames   []byte
	count    int
	receipts uint64
}

func (p *stompPublisher) batch() int { return p.count }

func (p *stompPublisher) publish(origins []time.Duration) error {
	_, err := p.conn.Write(p.frames[:len(p.frames)/p.count*len(origins)])
	return err
}

func (p *stompPublisher) awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) error {
	before := p.receipts
	err := p.conn.SetReadDeadline(deadline)
	if err == nil {
		err = p.read(func(*wire.Frame) { p.receipts++ })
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
