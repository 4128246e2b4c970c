package loadtest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest/internal/bare"
)

// A libraryClient is an amqp091-go connection and channel: what a Go program sees.
type libraryClient struct {
	socket  net.Conn
	conn    *amqp.Connection
	channel *amqp.Channel
	closes  chan *amqp.Error
}

// openLibrary connects, and gives prepare a deadline to set the channel up in.
func openLibrary(uri amqp.URI, prepare func(*amqp.Channel) error) (c *libraryClient, err error) {
	c = &libraryClient{closes: make(chan *amqp.Error, 1)}
	c.conn, err = amqp.DialConfig(uri.String(), amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		c.socket, err = amqp.DefaultDial(bare.DialTimeout)(network, address)
		return c.socket, err
	}})
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(patience, c.Drop).Stop()
	if c.channel, err = c.conn.Channel(); err == nil {
		c.channel.NotifyClose(c.closes)
		err = prepare(c.channel)
	}
	if err != nil {
		c.Drop()
	}
	return c, err
}

func (c *libraryClient) finish() error { return errors.Join(c.channel.Close(), c.conn.Close()) }

// Drop closes the socket, since the library's Close may wait for the broker.
func (c *libraryClient) Drop() { c.socket.Close() }

type libraryPublisher struct {
	*libraryClient
	queues   *queueSet
	message  amqp.Publishing
	confirms chan amqp.Confirmation
	sent     int
}

func (w AMQP) connectWithLibrary(queues *queueSet) (_ publisher, err error) {
	p := &libraryPublisher{queues: queues, message: amqp.Publishing{DeliveryMode: w.deliveryMode(), Body: w.body()}}
	p.libraryClient, err = openLibrary(queues.uri, func(channel *amqp.Channel) error {
		if w.Unconfirmed == 0 {
			return nil
		}
		p.confirms = channel.NotifyPublish(make(chan amqp.Confirmation, w.Unconfirmed))
		return channel.Confirm(false)
	})
	return p, err
}

func (p *libraryPublisher) batch() int { return 1 }

func (p *libraryPublisher) publish(origins []time.Duration) error {
	if len(p.message.Body) >= stampSize {
		binary.LittleEndian.PutUint64(p.message.Body, uint64(origins[0]))
	}
	p.sent++
	return p.channel.Publish(p.queues.exchange, p.queues.keys[p.sent%len(p.queues.keys)], false, false, p.message)
}

func (p *libraryPublisher) awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) error {
	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	for more := true; more; more = len(p.confirms) > 0 {
		select {
		case <-timeout:
			return nil
		case confirm, open := <-p.confirms:
			if !open {
				return fmt.Errorf("the channel closed: %w", <-p.closes)
			}
			if !confirm.Ack {
				return bare.ErrNacked
			}
			now := r.now()
			if err := pending.settle(confirm.DeliveryTag, false, now); err != nil {
				return err
			}
			r.count(&r.done, 1, now)
		}
	}
	return nil
}

type libraryConsumer struct {
	*libraryClient
	deliveries []<-chan amqp.Delivery
	ackEvery   uint64 // 0 with auto-ack
}

func (s *queueSet) subscribeWithLibrary() (_ consumer, err error) {
	c := &libraryConsumer{}
	if !s.AutoAck {
		c.ackEvery = 100
		if s.Prefetch > 0 {
			c.ackEvery = min(c.ackEvery, uint64(s.Prefetch+1)/2)
		}
	}
	c.libraryClient, err = openLibrary(s.uri, func(channel *amqp.Channel) error {
		if err := channel.Qos(s.Prefetch, 0, false); err != nil {
			return err
		}
		for i, name := range s.names {
			deliveries, err := channel.Consume(name, fmt.Sprint("c", i), s.AutoAck, false, false, false, nil)
			if err != nil {
				return err
			}
			c.deliveries = append(c.deliveries, deliveries)
		}
		return nil
	})
	return c, err
}

func (c *libraryConsumer) consume(r *run, latency *Histogram, drained <-chan struct{}) (err error) {
	var mu sync.Mutex // guards latency, newest, acked and err
	var newest, acked uint64
	ack := func(after uint64) {
		if c.ackEvery > 0 && newest-acked >= after && err == nil {
			acked, err = newest, c.channel.Ack(newest, true)
		}
	}
	var receivers sync.WaitGroup
	for _, deliveries := range c.deliveries {
		receivers.Go(func() {
			for delivery := range deliveries {
				mu.Lock()
				now := r.now()
				recordStamp(latency, delivery.Body, now)
				newest = max(newest, delivery.DeliveryTag)
				ack(c.ackEvery)
				mu.Unlock()
				r.count(&r.consumed, 1, now)
			}
		})
	}
	select {
	case cause := <-c.closes:
		receivers.Wait()
		return fmt.Errorf("consuming: %w", cause)
	case <-drained:
	}
	mu.Lock()
	ack(1)
	mu.Unlock()
	closeErr := c.finish()
	receivers.Wait()
	return errors.Join(err, closeErr)
}
