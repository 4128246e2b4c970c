//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net"
	"slices"
	"strconv"

	"postern/broker/stomp/wire"
)

type stompBroker struct {
	name  string
	dial  dial
	queue string
}

type stompClient struct {
	conn   net.Conn
	reader *wire.Reader
}

func (b stompBroker) connect(ctx context.Context) (*stompClient, error) {
	conn, err := b.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &stompClient{conn, wire.NewReader(conn)}
	c.reader.Version, c.reader.MaxBody = wire.V12, maxPacket
	if err := c.write("CONNECT", nil, "accept-version", "1.2", "host", "/", "login", "guest", "passcode", "guest"); err != nil {
		return nil, err
	}
	_, err = c.expect("CONNECTED")
	return c, err
}

// write takes the headers as names and values in turn.
func (c *stompClient) write(command string, body []byte, headers ...string) error {
	frame := wire.AppendCommand(nil, command)
	for header := range slices.Chunk(headers, 2) {
		frame = wire.V12.AppendHeader(frame, header[0], header[1])
	}
	_, err := c.conn.Write(wire.AppendBody(frame, body))
	return err
}

func (c *stompClient) expect(command string) (*wire.Frame, error) {
	for {
		frame, err := c.reader.Next()
		if frame != nil && frame.Command != command {
			return nil, fmt.Errorf("expected %s, and got %s %q", command, frame.Command, frame.Get("message"))
		}
		if frame != nil || err != nil {
			return frame, err
		}
		if err := c.reader.Fill(); err != nil {
			return nil, err
		}
	}
}

func (b stompBroker) send(ctx context.Context, batches iter.Seq[[][]byte]) error {
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	for batch := range batches {
		for _, body := range batch {
			if err := c.write("SEND", body, "destination", "/topic/"+topic, "persistent", "true", "receipt", "r"); err != nil {
				return err
			}
		}
		for range batch {
			if _, err := c.expect("RECEIPT"); err != nil {
				return err
			}
		}
	}
	return c.write("DISCONNECT", nil)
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
		err = c.write("SUBSCRIBE", nil, "destination", destination, "id", "0", "ack", "client-individual", "prefetch-count", strconv.Itoa(prefetch))
	}
	for err == nil {
		var frame *wire.Frame
		if frame, err = c.expect("MESSAGE"); err == nil {
			err = cmp.Or(handle(frame.Body, frame.Get("redelivered") == "true"), c.write("ACK", nil, "id", frame.Get("ack")))
		}
	}
	return err
}
