package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
)

const (
	consumerTag = "postern-consume"
	prefetch    = 64
)

// A Subscription says what to consume, and for how long.
type Subscription struct {
	Queue string
	// Declare creates the queue, durable, if there is none.
	Declare bool
	// Count is how many messages to take. Zero is no limit.
	Count uint
	// Idle is how long to wait for each message. Zero is no limit.
	Idle   time.Duration
	Format Format
}

// Consume writes messages to out, and acknowledges each once it is written. It
// returns nil when ctx ends, or when the subscription has run its course.
func Consume(ctx context.Context, target Target, s Subscription, out io.Writer) (err error) {
	if s.Queue == "" || len(s.Queue) > message.MaxName {
		return fmt.Errorf("a queue's name must be 1 to %d bytes long", message.MaxName)
	}
	conn, err := connect(ctx, target)
	if err != nil {
		return err
	}
	// The answer to the close shows that the server has every acknowledgement.
	defer func() { err = cmp.Or(err, conn.CloseDeadline(time.Now().Add(networkTimeout))) }()
	if s.Declare {
		if err := declare(conn, s.Queue); err != nil {
			return explain(err)
		}
	}
	channel, err := conn.Channel()
	if err != nil {
		return explain(err)
	}
	return explain(s.run(ctx, channel, out))
}

func connect(ctx context.Context, target Target) (*amqp.Connection, error) {
	e, err := target.resolve("amqp")
	if err != nil {
		return nil, err
	}
	conn, err := amqp.DialConfig(e.url.String(), amqp.Config{
		SASL:            []amqp.Authentication{&amqp.PlainAuth{Username: e.user, Password: e.password}},
		Vhost:           target.VHost,
		TLSClientConfig: e.tls,
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := e.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return socket, socket.SetDeadline(time.Now().Add(networkTimeout)) // the library clears it
		},
	})
	refusal, refused := errors.AsType[*amqp.Error](err)
	switch {
	case !refused:
		return conn, err
	case errors.Is(err, amqp.ErrCredentials):
		return nil, fmt.Errorf("the login of user %q was refused; check --user and --password", e.user)
	case errors.Is(err, amqp.ErrVhost) || refusal.Code == amqp.NotAllowed:
		return nil, fmt.Errorf("%s; check --vhost, and that user %q may use it", refusal.Reason, e.user)
	case refusal.Server:
		return nil, explain(err)
	}
	return nil, fmt.Errorf("%s; check that --url names an AMQP port, with amqps:// for TLS", refusal.Reason)
}

// declare leaves a queue that exists as it is, whatever its arguments.
func declare(conn *amqp.Connection, queue string) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	if _, err = channel.QueueDeclarePassive(queue, true, false, false, false, nil); !isNotFound(err) {
		return err
	}
	if channel, err = conn.Channel(); err == nil {
		_, err = channel.QueueDeclare(queue, true, false, false, false, nil)
	}
	return err
}

func (s Subscription) run(ctx context.Context, channel *amqp.Channel, out io.Writer) error {
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	// With a count, hold one message at a time and cancel before the last
	// acknowledgement, so that no other is taken and marked as redelivered.
	window := prefetch
	if s.Count > 0 {
		window = 1
	}
	if err := channel.Qos(window, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(s.Queue, consumerTag, false, false, false, false, nil)
	if isNotFound(err) {
		return fmt.Errorf("%w; check the name, or create it with --declare", explain(err))
	} else if err != nil {
		return err
	}
	for taken := uint(0); s.Count == 0 || taken < s.Count; taken++ {
		var idle <-chan time.Time
		if s.Idle > 0 {
			idle = time.After(s.Idle)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-idle:
			if s.Count > 0 {
				return fmt.Errorf("got %d of %d messages, then none for %v", taken, s.Count, s.Idle)
			}
			return nil
		case delivery, open := <-deliveries:
			if !open {
				return whyEnded(closed)
			}
			if err := s.Format(out, &delivery); err != nil {
				return fmt.Errorf("%w; the message stays in the queue", err)
			}
			if taken+1 == s.Count {
				err = channel.Cancel(consumerTag, false)
			}
			if err := cmp.Or(err, delivery.Ack(false)); err != nil {
				return err
			}
		}
	}
	return nil
}

func whyEnded(closed <-chan *amqp.Error) error {
	select {
	case err := <-closed:
		if err != nil {
			return fmt.Errorf("disconnected: %s", err.Reason)
		}
	default:
	}
	return errors.New("the server cancelled the consumer, as it does when the queue is deleted")
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == amqp.NotFound
}

// explain reduces an error of the library to the server's own words.
func explain(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok {
		return errors.New(refusal.Reason)
	}
	return err
}
