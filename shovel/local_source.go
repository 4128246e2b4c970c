package shovel

import (
	"context"

	"postern/broker"
)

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
				return ended(s, into)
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

func (s *localSource) ack(tag uint64, andEarlier bool) { s.channel.Ack(tag, andEarlier) }

func (s *localSource) flush() error {
	_, err := s.channel.Flush()
	return err
}

func (s *localSource) park(parkings []broker.Parking) error { return s.channel.Park(parkings...) }
func (s *localSource) err() error                           { return s.channel.Err() }
