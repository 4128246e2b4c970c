package shovel

import (
	"context"
	"errors"
	"time"

	"postern/broker"
	"postern/pool"
	"postern/pool/local"
)

var errCancelled = errors.New("the consumer was cancelled, as when its queue is deleted")

// A session is an internal connection to this broker, with one channel.
type session struct {
	connection *broker.Connection
	channel    *broker.Channel
}

func openSession(b *broker.Broker, vhost string, notify func()) (s session, err error) {
	if s.connection, err = b.Connect(broker.Client{VHost: vhost, Protocol: "shovel", Internal: true, Notify: notify}); err != nil {
		return s, err
	}
	if s.channel, err = s.connection.OpenChannel(1); err != nil {
		s.close()
	}
	return s, err
}

// close leaves as a shutdown does, so that an auto-delete queue keeps its
// messages through a restart or a change of the shovel.
func (s session) close() { s.connection.Evict(broker.ErrShutdown) }

// ensureQueue looks first, so that a queue that exists may be of any kind.
func (s session) ensureQueue(e *end) (broker.QueueStatus, error) {
	status, err := s.channel.DeclareQueue(broker.QueueSpec{Name: e.queue, Passive: true})
	if err == nil || e.predeclared || broker.AsError(err).Code != broker.NotFound {
		return status, err
	}
	return s.channel.DeclareQueue(broker.QueueSpec{Name: e.queue, Durable: true, Arguments: e.queueArguments})
}

type localSource struct {
	session
	mail   chan struct{}
	events []broker.Event
	next   int // the first of events that is yet to be received
}

// openLocalSource also returns how many messages the queue held.
func openLocalSource(b *broker.Broker, spec *spec) (_ source, length int, err error) {
	s := &localSource{mail: make(chan struct{}, 1)}
	if s.session, err = openSession(b, spec.source.vhost, s.notify); err != nil {
		return nil, 0, err
	}
	queue, err := s.queueOf(&spec.source)
	if err == nil {
		err = s.channel.SetPrefetch(spec.prefetch, false)
	}
	if err == nil {
		_, err = s.channel.Consume(broker.ConsumerSpec{Queue: queue.Name, Arguments: spec.consumerArguments})
	}
	if err != nil {
		s.close()
		return nil, 0, err
	}
	return s, queue.Messages, nil
}

func (s *localSource) queueOf(e *end) (broker.QueueStatus, error) {
	switch {
	case e.queue == broker.OutboxQueue:
		return broker.QueueStatus{Name: e.queue}, nil
	case e.exchange == nil:
		return s.ensureQueue(e)
	}
	queue, err := s.channel.DeclareQueue(broker.QueueSpec{Exclusive: true, Arguments: e.queueArguments})
	if err != nil {
		return queue, err
	}
	return queue, s.channel.Bind(broker.BindingSpec{Source: *e.exchange, Destination: queue.Name, Key: valueOr(e.key, "")})
}

func (s *localSource) notify() {
	select {
	case s.mail <- struct{}{}:
	default:
	}
}

func (s *localSource) receive(ctx context.Context, into *intake) error {
	for !into.full() {
		if s.next < len(s.events) {
			event := &s.events[s.next]
			if event.Kind != broker.Delivered {
				return s.ended(into)
			}
			into.add(event.Message, event.Tag)
			*event = broker.Event{}
			s.next++
			continue
		}
		if s.events, s.next = s.connection.Receive(s.events), 0; len(s.events) > 0 {
			continue
		}
		if len(into.deliveries) > 0 {
			break
		}
		select {
		case <-s.mail:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// ended lets what was delivered before a cancellation be passed on first.
func (s *localSource) ended(taken *intake) error {
	if err := s.err(); err != nil || len(taken.deliveries) > 0 {
		return err
	}
	return errCancelled
}

func (s *localSource) ack(tag uint64, andEarlier bool) { s.channel.Ack(tag, andEarlier) }

func (s *localSource) flush() error {
	_, err := s.channel.Flush()
	return err
}

func (s *localSource) park(parkings []broker.Parking) error { return s.channel.Park(parkings...) }
func (s *localSource) err() error                           { return s.channel.Err() }

type localSink struct {
	broker    *broker.Broker
	spec      *spec
	session   session
	publisher pool.Channel // nil while there is no session
}

func (s *localSink) connect(context.Context) (err error) {
	if s.publisher != nil && s.publisher.Usable() {
		return nil
	}
	s.reset()
	if s.session, err = openSession(s.broker, s.spec.sink.vhost, nil); err != nil {
		return err
	}
	s.publisher = local.Adopt(s.broker, s.session.channel)
	if s.spec.sink.queue != "" {
		_, err = s.session.ensureQueue(&s.spec.sink)
	}
	return err
}

func (s *localSink) send(_ context.Context, batch []pool.Publishing) {
	s.publisher.Publish(time.Now().Add(s.spec.timeout), batch)
}

func (s *localSink) reset() {
	if s.publisher != nil {
		s.publisher.Close()
		s.session.close()
		s.publisher = nil
	}
}

func (s *localSink) close() { s.reset() }
