package shovel

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"

	"postern/broker"
	"postern/pool"
	"postern/pool/upstream"
)

// setupTimeout bounds a login and the declarations after it.
const setupTimeout = 30 * time.Second

// A link is the way to one end's cluster.
type link struct {
	end    *end
	logger *zap.Logger
	dialer *upstream.Dialer // nil until the first dial
}

func (l *link) dial(ctx context.Context) (_ *upstream.Conn, err error) {
	if l.dialer == nil {
		if l.dialer, err = upstream.NewDialer(l.end.uris, l.logger); err != nil {
			return nil, err
		}
	}
	return l.dialer.Dial(ctx, l.end.vhost)
}

func (l *link) close() {
	if l.dialer != nil {
		l.dialer.Close()
	}
}

// ensureQueue looks first, so that a queue that exists may be of any kind and
// needs no permission to configure. It returns the number of ready messages.
func (l *link) ensureQueue(ctx context.Context, conn *upstream.Conn) (length int, _ error) {
	declare := func(declare func(*amqp.Channel) (amqp.Queue, error)) (int, error) {
		var queue amqp.Queue
		channel, err := conn.OpenRaw(ctx, func(channel *amqp.Channel) (err error) {
			queue, err = declare(channel)
			return err
		})
		if err != nil {
			return 0, err
		}
		return queue.Messages, conn.Await(ctx, channel.Close)
	}
	e := l.end
	length, err := declare(func(channel *amqp.Channel) (amqp.Queue, error) {
		return channel.QueueDeclarePassive(e.queue, true, false, false, false, nil)
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.NotFound || e.predeclared {
		return length, err
	}
	return declare(func(channel *amqp.Channel) (amqp.Queue, error) {
		return channel.QueueDeclare(e.queue, true, false, false, false, upstream.ToTable(e.queueArguments))
	})
}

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
				return s.ended(into)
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

// ended lets what was delivered before a cancellation be passed on first.
func (s *remoteSource) ended(taken *intake) error {
	if err := s.err(); err != nil || len(taken.deliveries) > 0 {
		return err
	}
	return errCancelled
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

type remoteSink struct {
	link
	timeout time.Duration
	conn    *upstream.Conn // nil unless connected
	channel pool.Channel   // nil unless open
}

func (s *remoteSink) connect(ctx context.Context) (err error) {
	switch {
	case s.conn == nil:
	case !s.conn.Usable():
		s.reset()
	case s.channel.Usable():
		return nil
	default: // A refusal closes only the channel.
		s.channel.Close()
		s.channel = nil
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if s.conn == nil {
		if s.conn, err = s.dial(ctx); err == nil && s.end.queue != "" {
			_, err = s.ensureQueue(ctx, s.conn)
		}
	}
	if err == nil {
		s.channel, err = s.conn.OpenChannel(ctx)
	}
	return err
}

func (s *remoteSink) send(ctx context.Context, batch []pool.Publishing) {
	// Only the dialer can close a connection that an alarm has blocked.
	defer context.AfterFunc(ctx, s.dialer.Close)()
	s.channel.Publish(time.Now().Add(s.timeout), batch)
}

func (s *remoteSink) reset() {
	if s.channel != nil {
		s.channel.Close()
	}
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.channel = nil, nil
}

func (s *remoteSink) close() {
	s.reset()
	s.link.close()
}
