package loadtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"postern/message"
)

// Messages describe what is published.
type Messages struct {
	Size       int // of the body, which is random bytes
	Persistent bool
	Headers    int // how many short strings each has
}

func (m Messages) headers() (headers message.Table) {
	for i := range m.Headers {
		headers = append(headers, message.Field{Name: fmt.Sprint("header-", i), Value: fmt.Sprint("value-", i)})
	}
	return headers
}

// make adds the delivery mode, the headers and a body to the properties.
func (m Messages) make(p message.Properties) (message.Message, error) {
	p.DeliveryMode, p.Headers = m.deliveryMode(), m.headers()
	properties, err := p.Append(nil)
	return message.New(message.Parts{Properties: properties, Body: m.body()}), err
}

func (m Messages) validate() error {
	return errors.Join(within("the body size", m.Size, 0, 16<<20), within("the number of headers", m.Headers, 0, 1000))
}

func (m Messages) body() []byte {
	body := make([]byte, m.Size)
	rand.Read(body)
	return body
}

func (m Messages) deliveryMode() uint8 {
	if m.Persistent {
		return message.Persistent
	}
	return message.Transient
}

// AMQP publishes to Options.AMQP. Latency runs from publish to confirm, or to
// delivery when there are no confirms.
type AMQP struct {
	Messages
	Queues     Queues
	Publishers int // connections
	// Unconfirmed is how many confirms each publisher may await; 0 turns confirms off.
	Unconfirmed int
}

// Run implements [Workload].
func (w AMQP) Run(ctx context.Context, o Options) (Result, error) {
	err := errors.Join(o.validate(), w.validate(),
		within("the number of publishers", w.Publishers, 1, 1e4),
		within("the number of unconfirmed messages", w.Unconfirmed, 0, 1e5))
	if err != nil {
		return Result{}, err
	}
	return w.Queues.with(o.AMQP, func(queues *queueSet) (Result, error) {
		queues.timeDeliveries = w.Unconfirmed == 0
		connect := w.connectRaw
		if queues.Library {
			connect = w.connectWithLibrary
		}
		var senders []sender
		for range w.Publishers {
			p, err := connect(queues)
			if err != nil {
				return Result{}, err
			}
			defer p.Drop()
			senders = append(senders, w.sender(p))
		}
		return measure(ctx, o, senders, queues)
	})
}

// A publisher is one connection that sends the run's messages.
type publisher interface {
	// batch returns the most messages that the next publish may take.
	batch() int
	// publish sends a message stamped with each of the times.
	publish(origins []time.Duration) error
	// awaitConfirms settles those that come next. It returns early, with no
	// error, at a deadline that is not zero.
	awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) error
	// finish returns once the broker has read every message, and disconnects.
	finish() error
	Drop()
}

// sender alternates between writing all it may and reading confirms. One
// goroutine does both, which saves a wake-up for each confirm.
func (w AMQP) sender(p publisher) sender {
	return func(abort context.Context, r *run, s *schedule) error {
		defer context.AfterFunc(abort, p.Drop)()
		var pending unconfirmed
		defer r.merge(&pending.latency)
		var origins []time.Duration
		for {
			now, room := r.now(), p.batch()
			if s.over(now) {
				room = 0
			} else if w.Unconfirmed > 0 {
				room = min(room, w.Unconfirmed-pending.count)
			}
			var err error
			switch ready := s.ready(now, room); {
			case ready > 0:
				origins = origins[:0]
				for range ready {
					origins = append(origins, s.take(now))
				}
				err = p.publish(origins)
				if w.Unconfirmed > 0 {
					pending.add(origins)
				} else {
					r.count(&r.done, int64(ready), now)
				}
			case pending.count > 0 && room == 0:
				err = p.awaitConfirms(time.Time{}, r, &pending)
			case pending.count > 0:
				err = p.awaitConfirms(r.start.Add(s.due(0)), r, &pending)
				s.woke = r.now()
			case room > 0:
				s.sleep()
			default:
				err = p.finish()
				if w.Unconfirmed == 0 && s.taken > 0 {
					r.count(&r.done, 0, r.now())
				}
				return err
			}
			if err != nil {
				return fmt.Errorf("publishing: %w", err)
			}
		}
	}
}

// unconfirmed tracks the messages that await a confirm, which may come in any order.
type unconfirmed struct {
	count   int
	before  uint64          // how many messages precede origins, all confirmed
	origins []time.Duration // by delivery tag; settled for one that is confirmed
	latency Histogram
}

const settled time.Duration = -1

func (u *unconfirmed) add(origins []time.Duration) {
	u.origins = append(u.origins, origins...)
	u.count += len(origins)
}

// settle applies one basic.ack.
func (u *unconfirmed) settle(tag uint64, multiple bool, now time.Duration) error {
	last := tag - u.before - 1
	if last >= uint64(len(u.origins)) || !multiple && u.origins[last] == settled {
		return fmt.Errorf("%w: message %d was confirmed twice, or never sent", ErrUnaccounted, tag)
	}
	covered := u.origins[:last+1]
	if !multiple {
		covered = covered[last:]
	}
	for i, origin := range covered {
		if origin != settled {
			u.latency.Record(now - origin)
			covered[i] = settled
			u.count--
		}
	}
	for len(u.origins) > 0 && u.origins[0] == settled {
		u.origins = u.origins[1:]
		u.before++
	}
	return nil
}
