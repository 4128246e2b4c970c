package upstream

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"

	"postern/internal/pause"
	"postern/pool"
)

const (
	sentinelTimeout = 5 * time.Second
	// maxRefusalPause spares the broker's log a login that keeps being refused.
	maxRefusalPause = time.Minute
)

// standSentinel keeps one connection that walks into any alarm first.
func (d *Dialer) standSentinel() {
	for failures, warned := 1, false; ; failures++ {
		patrols, err := d.patrol()
		if patrols > 0 {
			failures, warned = 1, false
		}
		limit := maxProbePause
		if !errors.Is(err, pool.ErrUnavailable) {
			if limit = maxRefusalPause; !warned {
				warned = true
				d.logger.Warn("the login in the upstream URL cannot watch for alarms; it needs to write to amq.default in the URL's vhost", zap.Error(err))
			}
		}
		if pause.For(d.ctx, pause.Backoff(failures, limit)) != nil {
			return
		}
	}
}

// patrol publishes each second, since RabbitMQ tells only a publisher that it is
// blocked. The transaction is rolled back, so no queue ever sees the message.
func (d *Dialer) patrol() (rounds int, err error) {
	// A blocked connection stays as the witness, and one is enough.
	if err := d.alarm.err(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(d.ctx, sentinelTimeout)
	defer cancel()
	conn, err := d.Dial(ctx, "")
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	channel, err := conn.OpenRaw(ctx, (*amqp.Channel).Tx)
	for ; err == nil; rounds++ {
		ctx, cancel := context.WithTimeout(d.ctx, sentinelTimeout)
		err = conn.Await(ctx, func() error {
			if err := channel.Publish("", "postern.sentinel", false, false, amqp.Publishing{}); err != nil {
				return err
			}
			return channel.TxRollback()
		})
		cancel()
		if err != nil || pause.For(d.ctx, patience) != nil {
			break
		}
	}
	if refusal := channelRefusal(err); refusal != nil {
		return rounds, refusal
	}
	return rounds, conn.unavailable(err)
}
