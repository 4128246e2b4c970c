//go:build linux

package main

import (
	"context"
	"net"

	"github.com/coder/websocket"
)

// A dial makes a connection that is cut, with no goodbye, when the context ends.
type dial func(context.Context) (net.Conn, error)

func tcp(address string) dial {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

func webSocket(address, protocol string, kind websocket.MessageType) dial {
	return func(ctx context.Context) (net.Conn, error) {
		//nolint:bodyclose // The body is the connection.
		conn, _, err := websocket.Dial(ctx, "ws://"+address+"/ws", &websocket.DialOptions{Subprotocols: []string{protocol}})
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
		return websocket.NetConn(ctx, conn, kind), nil
	}
}
