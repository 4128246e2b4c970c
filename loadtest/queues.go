package loadtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
	"postern/message"
)

// ErrUnaccounted is wrapped by the error of a run that lost or duplicated messages.
var ErrUnaccounted = errors.New("messages are unaccounted for")

// quiet is how long counts may stand still before they are taken as final.
var quiet = 10 * time.Second

const (
	pollInterval = 5 * time.Millisecond
	// ackGrace is for RabbitMQ, which forgets the acks that a channel has yet to
	// pass to a busy quorum queue when it closes. It is not timed.
	ackGrace = 300 * time.Millisecond
)

// Queues describe the durable queues that a run makes, and their consumers.
type Queues struct {
	Count int
	Type  string // x-queue-type: "classic" or "quorum"
	// Exchange is "default", "fanout" or "topic". Only a fan-out sends a
	// message to more than one queue.
	Exchange string
	Bindings int // of a topic exchange
	Rule     Rule

	Consumers int  // connections, each of which consumes from every queue
	AutoAck   bool // otherwise they acknowledge cumulatively
	Prefetch  int
	// Library makes AMQP publishers and consumers use amqp091-go, not raw frames.
	Library bool
}

func (q Queues) validate() error {
	var bindings error
	if q.Exchange == "topic" {
		bindings = within("the number of bindings", q.Bindings, 1, 1e6)
	}
	return errors.Join(bindings,
		oneOf("the queue type", q.Type, "classic", "quorum"),
		oneOf("the exchange", q.Exchange, "default", "fanout", "topic"),
		within("the number of queues", q.Count, 1, 1e5),
		within("the number of consumers", q.Consumers, 0, 1e4),
		within("the prefetch", q.Prefetch, 0, 65_535))
}

func oneOf(name, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; it must be one of %q", name, value, choices)
}

// A queueSet is Queues made real for one run.
type queueSet struct {
	Queues
	uri       amqp.URI
	names     []string
	exchange  string
	keys      []string // publishers cycle through them
	copies    int64
	consumers []consumer
	// timeDeliveries makes consumers record latency, from a stamp in the body.
	timeDeliveries bool
}

func uniqueName() string { return "postern-bench-" + rand.Text()[:8] }

// with makes the queues, attaches their consumers, calls use, and removes them.
func (q Queues) with(url string, use func(*queueSet) (Result, error)) (_ Result, err error) {
	uri, err := parseAMQP(url)
	if err := errors.Join(err, q.validate()); err != nil {
		return Result{}, err
	}
	set := &queueSet{Queues: q, uri: uri, copies: 1}
	declarations, removals := set.plan(uniqueName())
	control, err := open(uri)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		for _, c := range set.consumers {
			c.Drop()
		}
		// A connection of its own, since an error may have ended the others.
		control, cleanupErr := open(uri, removals...)
		if cleanupErr == nil {
			cleanupErr = control.Leave()
		}
		if cleanupErr != nil {
			err = errors.Join(err, fmt.Errorf("removing %s and its siblings: %w", set.names[0], cleanupErr))
		}
	}()
	defer control.Drop()
	if err := control.CallAll(declarations...); err != nil {
		return Result{}, err
	}
	if err := control.Leave(); err != nil {
		return Result{}, err
	}
	for range q.Consumers {
		c, err := set.subscribe()
		if err != nil {
			return Result{}, err
		}
		set.consumers = append(set.consumers, c)
	}
	return use(set)
}

// plan chooses the names and routing keys.
func (s *queueSet) plan(prefix string) (declarations, removals []wire.Method) {
	arguments := append(s.Rule.arguments(), message.Field{Name: "x-queue-type", Value: s.Type})
	for i := range s.Count {
		name := fmt.Sprint(prefix, "-", i)
		s.names = append(s.names, name)
		declarations = append(declarations, &wire.QueueDeclare{Queue: name, Durable: true, Arguments: arguments})
		removals = append(removals, &wire.QueueDelete{Queue: name})
	}
	if s.Rule == AllDeadLettered {
		s.keys = []string{prefix}
		return append(declarations, &wire.QueueDeclare{Queue: prefix, Durable: true, Arguments: overflowInto(s.names[0])}),
			append(removals, &wire.QueueDelete{Queue: prefix})
	}
	if s.Exchange == "default" {
		s.keys = s.names
		return declarations, removals
	}
	s.exchange = prefix
	declarations = append(declarations, &wire.ExchangeDeclare{Exchange: prefix, Type: s.Exchange, Durable: true})
	if s.Exchange == "fanout" {
		s.keys, s.copies = []string{""}, int64(s.Count)
		for _, name := range s.names {
			declarations = append(declarations, &wire.QueueBind{Queue: name, Exchange: prefix})
		}
	} else {
		// Each key matches one binding; two in three of those have a wildcard.
		patterns := []string{"site%d.eu.event%d", "site%d.*.event%d", "site%d.eu.event%d.#"}
		for i := range s.Bindings {
			s.keys = append(s.keys, fmt.Sprintf(patterns[0], i/100, i%100))
			pattern := fmt.Sprintf(patterns[i%len(patterns)], i/100, i%100)
			declarations = append(declarations, &wire.QueueBind{Queue: s.names[i%s.Count], Exchange: prefix, RoutingKey: pattern})
		}
	}
	return declarations, slices.Insert(removals, 0, wire.Method(&wire.ExchangeDelete{Exchange: prefix}))
}

// consume runs the consumers until the senders are done and the queues empty.
func (s *queueSet) consume(abort context.Context, group *errgroup.Group, r *run, senders *sync.WaitGroup) {
	drained := make(chan struct{})
	for _, c := range s.consumers {
		group.Go(func() error {
			defer context.AfterFunc(abort, c.Drop)()
			var latency *Histogram
			if s.timeDeliveries {
				latency = new(Histogram)
				defer r.merge(latency)
			}
			return c.consume(r, latency, drained)
		})
	}
	group.Go(func() error {
		defer close(drained)
		senders.Wait()
		for len(s.consumers) > 0 && r.consumed.Load() < r.done.Load()*s.copies &&
			abort.Err() == nil && r.now()-time.Duration(r.lastActive.Load()) < quiet {
			time.Sleep(pollInterval)
		}
		if len(s.consumers) > 0 && s.Type == "quorum" {
			time.Sleep(ackGrace)
		}
		return nil
	})
}

// account checks that what was confirmed was consumed or is still queued. The
// consumers have gone, so a message whose ack was lost counts twice.
func (s *queueSet) account(result *Result) error {
	c, err := open(s.uri)
	if err != nil {
		return err
	}
	defer c.Drop()
	result.Copies, result.Left = s.copies, result.Done*s.copies-result.Consumed
	if err := s.awaitLength(c, result.Left, pollInterval); err != nil {
		return fmt.Errorf("the queues were given %d, and %d were consumed: %w", result.Done*s.copies, result.Consumed, err)
	}
	return c.Leave()
}

// awaitLength asks until the queues together have this many messages ready.
func (s *queueSet) awaitLength(c *bare.AMQP, want int64, pause time.Duration) error {
	for start := time.Now(); ; time.Sleep(pause) {
		var length int64
		for _, name := range s.names {
			queue, err := c.Call[*wire.QueueDeclareOK](&wire.QueueDeclare{Queue: name, Passive: true})
			if err != nil {
				return err
			}
			length += int64(queue.MessageCount)
		}
		if length == want {
			return nil
		}
		if time.Since(start) > quiet {
			return fmt.Errorf("%w: %d are left, not %d", ErrUnaccounted, length, want)
		}
	}
}
