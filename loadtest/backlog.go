package loadtest

import (
	"context"
	"errors"
	"time"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
	"postern/message"
)

// Backlog fills one queue on Options.AMQP, and times only what is then done to it.
type Backlog struct {
	Messages
	QueueType string
	Length    int64
	// Action is one of:
	//	"prefetch": a consumer with a prefetch of 1 acknowledges each message
	//	"get": each message is fetched with basic.get and acknowledged
	//	"requeue": a channel that holds all the messages closes
	//	"expiry": all expire at once, as the one message before them is taken
	Action string
}

// Run implements [Workload].
func (w Backlog) Run(ctx context.Context, o Options) (Result, error) {
	err := errors.Join(o.validate(), w.validate(), within("the length", w.Length, 1, 1e7),
		oneOf("the action", w.Action, "prefetch", "get", "requeue", "expiry"))
	if err != nil {
		return Result{}, err
	}
	return Queues{Count: 1, Type: w.QueueType, Exchange: "default"}.with(o.AMQP, func(queues *queueSet) (Result, error) {
		c, err := open(queues.uri)
		if err != nil {
			return Result{}, err
		}
		defer c.Drop()
		if err := w.fill(c, queues); err != nil {
			return Result{}, err
		}
		operation, each, err := w.prepare(c, queues)
		if err != nil {
			return Result{}, err
		}
		o.Count = min(o.Count, w.Length/each)
		result, err := measure(ctx, o, []sender{inRequests(each, operation, c.Drop)}, nil)
		if err != nil {
			return result, err
		}
		if result.Left = w.Length; w.Action != "requeue" {
			result.Left -= result.Done
		}
		return result, errors.Join(c.Reopen(), queues.awaitLength(c, result.Left, pollInterval))
	})
}

// fill returns once the messages are confirmed.
func (w Backlog) fill(c *bare.AMQP, queues *queueSet) error {
	var properties message.Properties
	var frames []byte
	length := w.Length
	if w.Action == "expiry" {
		frames, properties.Expiration = c.AppendPublish(nil, "", queues.names[0], message.New(message.Parts{})), "1"
		length++
	}
	m, err := w.make(properties)
	if err := errors.Join(err, c.CallAll(&wire.TxSelect{})); err != nil {
		return err
	}
	for left := w.Length; left > 0; frames = frames[:0] {
		for ; left > 0 && len(frames) < 4*batchBytes; left-- {
			frames = c.AppendPublish(frames, "", queues.names[0], m)
		}
		if _, err := c.CallAfter[*wire.TxCommitOK](frames, &wire.TxCommit{}); err != nil {
			return err
		}
	}
	return errors.Join(c.Reopen(), queues.awaitLength(c, length, pollInterval))
}

// prepare returns the operation to repeat, and how many messages it handles.
func (w Backlog) prepare(c *bare.AMQP, queues *queueSet) (operation func() error, each int64, err error) {
	queue := queues.names[0]
	var tag uint64
	ack := func(err error) error {
		if tag++; err == nil {
			_, err = c.Write(wire.AppendAck(nil, bare.Channel, tag, false))
		}
		return err
	}
	get := func(noAck bool) error {
		_, err := c.Call[*wire.BasicGetOK](&wire.BasicGet{Queue: queue, NoAck: noAck})
		return err
	}
	receive := func() error { _, err := c.Next(); return err }
	switch w.Action {
	case "get":
		return func() error { return ack(get(false)) }, 1, nil
	case "prefetch":
		return func() error { return ack(receive()) }, 1, c.CallAll(&wire.BasicQos{PrefetchCount: 1}, &wire.BasicConsume{Queue: queue})
	case "expiry":
		time.Sleep(2 * time.Millisecond)
		return func() error { return errors.Join(get(true), queues.awaitLength(c, 0, 0)) }, w.Length, nil
	default:
		err = c.CallAll(&wire.BasicConsume{Queue: queue})
		for i := int64(0); i < w.Length && err == nil; i++ {
			err = receive()
		}
		return func() error { return errors.Join(c.Reopen(), queues.awaitLength(c, w.Length, 0)) }, w.Length, err
	}
}
