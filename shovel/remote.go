package shovel

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"

	"postern/pool/upstream"
)

// setupTimeout bounds a login and the declarations after it.
const setupTimeout = 30 * time.Second

// A link is the way to one end's cluster.
type link struct {
	end    *end
	logger *zap.Logger
	dialer *upstream.Dialer // nil until the first dial
}

func (l *link) dial(ctx context.Context) (_ *upstream.Conn, err error) {
	if l.dialer == nil {
		if l.dialer, err = upstream.NewDialer(l.end.uris, l.logger); err != nil {
			return nil, err
		}
	}
	return l.dialer.Dial(ctx, l.end.vhost)
}

func (l *link) close() {
	if l.dialer != nil {
		l.dialer.Close()
	}
}

// ensureQueue looks first, so that a queue that exists may be of any kind and
// needs no permission to configure. It returns the number of ready messages.
func (l *link) ensureQueue(ctx context.Context, conn *upstream.Conn) (length int, _ error) {
	declare := func(declare func(*amqp.Channel) (amqp.Queue, error)) (int, error) {
		var queue amqp.Queue
		channel, err := conn.OpenRaw(ctx, func(channel *amqp.Channel) (err error) {
			queue, err = declare(channel)
			return err
		})
		if err != nil {
			return 0, err
		}
		return queue.Messages, conn.Await(ctx, channel.Close)
	}
	e := l.end
	length, err := declare(func(channel *amqp.Channel) (amqp.Queue, error) {
		return channel.QueueDeclarePassive(e.queue, true, false, false, false, nil)
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.NotFound || e.predeclared {
		return length, err
	}
	return declare(func(channel *amqp.Channel) (amqp.Queue, error) {
		return channel.QueueDeclare(e.queue, true, false, false, false, upstream.ToTable(e.queueArguments))
	})
}
