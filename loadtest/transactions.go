package loadtest

import (
	"bytes"
	"context"
	"errors"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
	"postern/message"
)

// Transactions publishes to Options.AMQP on one connection, and awaits each commit.
type Transactions struct {
	Messages
	Queues Queues // one queue, on the default exchange
	Each   int    // messages in a transaction
}

// Run implements [Workload].
func (w Transactions) Run(ctx context.Context, o Options) (Result, error) {
	m, err := w.make(message.Properties{})
	if err := errors.Join(err, o.validate(), w.validate(), within("the size of a transaction", w.Each, 1, 1e4)); err != nil {
		return Result{}, err
	}
	each := int64(w.Each)
	o.Count, o.Rate = (o.Count+each-1)/each, o.Rate/float64(each)
	return w.Queues.with(o.AMQP, func(queues *queueSet) (Result, error) {
		c, err := open(queues.uri, &wire.TxSelect{})
		if err != nil {
			return Result{}, err
		}
		defer func() { _ = c.Leave() }()
		frames := bytes.Repeat(c.AppendPublish(nil, "", queues.names[0], m), w.Each)
		frames = append(frames, bare.Encode(&wire.TxCommit{})...)
		commit := func() error { _, err := c.Ask(frames); return err }
		return measure(ctx, o, []sender{inRequests(each, commit, c.Drop)}, queues)
	})
}
