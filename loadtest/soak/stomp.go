//go:build linux

package main

import (
	"cmp"
	"context"
	"iter"
	"strconv"

	"postern/broker/stomp/wire"
	"postern/loadtest/internal/bare"
)

type stompBroker struct {
	name  string
	dial  dial
	queue string
}

func (b stompBroker) connect(ctx context.Context) (*bare.STOMP, error) {
	conn, err := b.dial(ctx)
	if err != nil {
		return nil, err
	}
	return bare.ConnectSTOMP(conn, "/", "guest", "guest")
}

func (b stompBroker) send(ctx context.Context, batches iter.Seq[[][]byte]) error {
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	for batch := range batches {
		for _, body := range batch {
			if err := c.Send(bare.Frame("SEND", body, "destination", "/topic/"+topic, "persistent", "true", "receipt", "r")); err != nil {
				return err
			}
		}
		for range batch {
			if _, err := c.Expect("RECEIPT"); err != nil {
				return err
			}
		}
	}
	return c.Send(bare.Frame("DISCONNECT", nil))
}

func (b stompBroker) receive(ctx context.Context, handle handler) error {
	return b.consume(ctx, "/amq/queue/"+b.queue, handle)
}

func (b stompBroker) visit(ctx context.Context, handle handler) error {
	return b.consume(ctx, "/topic/"+topic, handle)
}

func (b stompBroker) consume(ctx context.Context, destination string, handle handler) error {
	c, err := b.connect(ctx)
	if err == nil {
		err = c.Send(bare.Frame("SUBSCRIBE", nil, "destination", destination, "id", "0", "ack", "client-individual", "prefetch-count", strconv.Itoa(prefetch)))
	}
	for err == nil {
		var frame *wire.Frame
		if frame, err = c.Expect("MESSAGE"); err == nil {
			err = cmp.Or(handle(frame.Body, frame.Get("redelivered") == "true"), c.Send(bare.Frame("ACK", nil, "id", frame.Get("ack"))))
		}
	}
	return err
}
