package shovel

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker"
	"postern/pool/upstream"
)

var errSourceLost = errors.New("the broker closed the channel, or the connection was lost")

type remoteSource struct {
	conn       *upstream.Conn
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	failure    error // of an ack

	broker *broker.Broker
	vhost  string // the shovel's own, where it parks
}

// openRemoteSource also returns how many messages the queue held.
func openRemoteSource(ctx context.Context, b *broker.Broker, spec *spec, link *link) (_ source, length int, err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	s := &remoteSource{broker: b, vhost: spec.vhost}
	if s.conn, err = link.dial(ctx); err != nil {
		return nil, 0, err
	}
	if spec.source.queue != "" {
		length, err = link.ensureQueue(ctx, s.conn)
	}
	if err == nil {
		s.channel, err = s.conn.OpenRaw(ctx, func(channel *amqp.Channel) error { return s.consume(channel, spec) })
	}
	if err != nil {
		s.conn.Close()
		return nil, 0, err
	}
	return s, length, nil
}

func (s *remoteSource) consume(channel *amqp.Channel, spec *spec) (err error) {
	e := &spec.source
	queue := amqp.Queue{Name: e.queue}
	if e.exchange != nil {
		if queue, err = channel.QueueDeclare("", false, false, true, false, upstream.ToTable(e.queueArguments)); err != nil {
			return err
		}
		if err := channel.QueueBind(queue.Name, valueOr(e.key, ""), *e.exchange, false, nil); err != nil {
			return err
		}
	}
	if err := channel.Qos(spec.prefetch, 0, false); err != nil {
		return err
	}
	s.deliveries, err = channel.Consume(queue.Name, "", false, false, false, false, upstream.ToTable(spec.consumerArguments))
	return err
}

// lull is how long a batch waits for its next message. The library hands them
// over one by one, so without a wait every batch would hold a single message.
const lull = 200 * time.Microsecond

func (s *remoteSource) receive(ctx context.Context, into *intake) error {
	var ticks <-chan time.Time
	for atLastTick := 0; !into.full(); {
		if ticks == nil && len(into.deliveries) > 0 {
			ticker := time.NewTicker(lull)
			defer ticker.Stop()
			ticks, atLastTick = ticker.C, len(into.deliveries)
		}
		select {
		case d, open := <-s.deliveries:
			if !open {
				return ended(s, into)
			}
			if err := s.take(&d, into); err != nil {
				return err
			}
		case <-ticks:
			if atLastTick == len(into.deliveries) {
				return nil
			}
			atLastTick = len(into.deliveries)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *remoteSource) take(d *amqp.Delivery, into *intake) error {
	m, unreadable := upstream.FromDelivery(d)
	if unreadable == nil {
		into.add(m, d.DeliveryTag)
		return nil
	}
	d.Headers = nil
	m, err := upstream.FromDelivery(d)
	if err != nil {
		return err
	}
	detail := fmt.Sprintf("its headers were left out: %v", unreadable)
	return s.park([]broker.Parking{{Message: m, Tag: d.DeliveryTag, Reason: parkedAsInvalid, Detail: detail}})
}

func (s *remoteSource) ack(tag uint64, andEarlier bool) {
	if s.channel.Ack(tag, andEarlier) != nil {
		s.failure = errSourceLost
	}
}

func (s *remoteSource) flush() error { return s.failure }

func (s *remoteSource) park(parkings []broker.Parking) error {
	if reason, blocked := s.broker.Blocked(); blocked {
		return fmt.Errorf("cannot park a message while this broker is blocked (%s)", reason)
	}
	session, err := openSession(s.broker, s.vhost, nil)
	if err != nil {
		return err
	}
	defer session.close()
	strangers := make([]broker.Parking, len(parkings))
	for i, p := range parkings {
		strangers[i] = p
		strangers[i].Tag = 0
	}
	if err := session.channel.Park(strangers...); err != nil {
		return err
	}
	for _, p := range parkings {
		s.ack(p.Tag, false)
	}
	return s.flush()
}

func (s *remoteSource) err() error {
	if s.channel.IsClosed() {
		return errSourceLost
	}
	return nil
}

func (s *remoteSource) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Await(ctx, s.channel.Close) // Its answer shows that the last acks were read.
	s.conn.Close()
}
