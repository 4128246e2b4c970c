//go:build linux

package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/jackc/puddle/v2"
	amqp "github.com/rabbitmq/amqp091-go"
)

// newPlainGateway publishes to the default exchange on a pool of confirm-mode
// channels, which share one connection.
func newPlainGateway(url string) (sink, error) {
	conn, err := amqp.Dial(url)
	if err != nil {
		return nil, err
	}
	pool, err := puddle.NewPool(&puddle.Config[*amqp.Channel]{
		MaxSize: 64,
		Constructor: func(context.Context) (*amqp.Channel, error) {
			channel, err := conn.Channel()
			if err != nil {
				return nil, err
			}
			return channel, channel.Confirm(false)
		},
		Destructor: func(channel *amqp.Channel) { channel.Close() },
	})
	return func(r *http.Request, body []byte) error {
		ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
		defer cancel()
		lease, err := pool.Acquire(ctx)
		if err != nil {
			return err
		}
		if err := publish(ctx, lease.Value(), r, body); err != nil {
			lease.Destroy()
			return err
		}
		lease.Release()
		return nil
	}, err
}

func publish(ctx context.Context, channel *amqp.Channel, r *http.Request, body []byte) error {
	message := amqp.Publishing{ContentType: r.Header.Get("Content-Type"), DeliveryMode: amqp.Persistent, Body: body}
	if r.URL.Query().Get("delivery_mode") == "1" {
		message.DeliveryMode = amqp.Transient
	}
	confirmation, err := channel.PublishWithDeferredConfirm("", chi.URLParam(r, "key"), false, false, message)
	if err != nil {
		return err
	}
	acked, err := confirmation.WaitContext(ctx)
	if err == nil && !acked {
		err = errors.New("the broker did not confirm the message")
	}
	return err
}
