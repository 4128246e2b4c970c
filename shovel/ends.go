package shovel

import (
	"context"
	"errors"

	"postern/broker"
	"postern/message"
	"postern/pool"
)

// A source is a consumer of one queue. After any error it is closed, which
// returns what it has not acknowledged to the queue.
type source interface {
	// receive waits for a message, and adds as many as are at hand and fit.
	receive(ctx context.Context, into *intake) error
	// ack may wait for flush.
	ack(tag uint64, andEarlier bool)
	flush() error
	// park keeps messages durably, and then acknowledges them.
	park(parkings []broker.Parking) error
	// err is nil while it can still acknowledge.
	err() error
	close()
}

var errCancelled = errors.New("the consumer was cancelled, as when its queue is deleted")

// ended returns why a source has no more, once what it delivered has been passed on.
func ended(from source, taken *intake) error {
	if err := from.err(); err != nil || len(taken.deliveries) > 0 {
		return err
	}
	return errCancelled
}

// A sink outlives its connections.
type sink interface {
	// connect is cheap while the sink is connected.
	connect(ctx context.Context) error
	// send sets each Outcome. It gives up soon after ctx ends.
	send(ctx context.Context, batch []pool.Publishing)
	// reset makes the next connect start afresh, perhaps at another URI.
	reset()
	close()
}

// Limits of what a shovel holds at a time.
const (
	maxBatch      = 2048
	maxBatchBytes = 4 << 20
)

type delivery struct {
	message   message.Message
	tag       uint64
	mandatory bool
	tries     int // how often it was refused
}

// An intake collects one batch of deliveries.
type intake struct {
	deliveries []delivery
	limit      int
	bytes      int
}

func (in *intake) add(m message.Message, tag uint64) {
	in.deliveries = append(in.deliveries, delivery{message: m, tag: tag})
	in.bytes += len(m.Wire())
}

func (in *intake) full() bool { return len(in.deliveries) >= in.limit || in.bytes >= maxBatchBytes }
