package loadtest

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
)

// Churn makes and removes one kind of thing on Options.AMQP, waiting for each
// answer. An operation is both halves. Its queues are exclusive, as a client's
// short-lived ones are.
type Churn struct {
	Of      string // "connection", "channel", "queue" or "binding"
	Workers int    // connections
}

// Run implements [Workload].
func (w Churn) Run(ctx context.Context, o Options) (Result, error) {
	uri, err := parseAMQP(o.AMQP)
	err = errors.Join(err, o.validate(), within("the number of connections", w.Workers, 1, 1e4),
		oneOf("the kind of churn", w.Of, "connection", "channel", "queue", "binding"))
	if err != nil {
		return Result{}, err
	}
	var senders []sender
	for range w.Workers {
		if w.Of == "connection" {
			senders = append(senders, oneAtATime(func() error { return visit(uri) }, func() {})) // Each step has a deadline.
			continue
		}
		setup, cycle := w.methods(uniqueName())
		c, err := connect(uri)
		if err != nil {
			return Result{}, err
		}
		defer func() { _ = c.Leave() }()
		if err := c.CallAll(setup...); err != nil {
			return Result{}, err
		}
		senders = append(senders, oneAtATime(func() error { return c.CallAll(cycle...) }, c.Drop))
	}
	return measure(ctx, o, senders, nil)
}

func visit(uri amqp.URI) error {
	c, err := connect(uri)
	if err != nil {
		return err
	}
	return c.Leave()
}

func (w Churn) methods(name string) (setup, cycle []wire.Method) {
	open, declare := &wire.ChannelOpen{}, &wire.QueueDeclare{Queue: name, Exclusive: true}
	switch w.Of {
	case "channel":
		return nil, []wire.Method{open, &wire.ChannelClose{ReplyCode: 200}}
	case "queue":
		return []wire.Method{open}, []wire.Method{declare, &wire.QueueDelete{Queue: name}}
	default:
		return []wire.Method{open, declare}, []wire.Method{
			&wire.QueueBind{Queue: name, Exchange: "amq.direct", RoutingKey: name},
			&wire.QueueUnbind{Queue: name, Exchange: "amq.direct", RoutingKey: name},
		}
	}
}
