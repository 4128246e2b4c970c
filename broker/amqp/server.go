// Package amqp is the broker's AMQP 0-9-1 front end. It turns frames into calls
// on a broker channel and events into frames, and has no rules of its own about
// queues, routing or permissions.
package amqp

import (
	"cmp"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/frontend"
)

// Config configures a server.
type Config struct {
	Logger *zap.Logger
}

// A Server serves AMQP connections to one broker.
type Server = frontend.Server

// NewServer returns a server that listens nowhere yet.
func NewServer(b *broker.Broker, config Config) *Server {
	return frontend.NewServer(func(link *frontend.Link) { newConnection(b, link).serve() }, cmp.Or(config.Logger, zap.NewNop()))
}
