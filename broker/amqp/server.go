// Package amqp is the broker's AMQP 0-9-1 front end. It turns frames into calls
// on a broker channel and events into frames, and has no rules of its own about
// queues, routing or permissions.
//
// A connection has two goroutines. The reader handles all the frames of one
// read, then flushes them to the broker as one batch. The writer sends whatever
// has gathered since its last write in one call.
package amqp

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/broker"
)

// Config configures a [Server].
type Config struct {
	Logger *zap.Logger
}

// A Server serves AMQP connections to one broker.
type Server struct {
	broker  *broker.Broker
	log     *zap.Logger
	running sync.WaitGroup // counts the connections

	mu          sync.Mutex // guards the rest
	listeners   []net.Listener
	connections map[*connection]struct{}
	stopping    bool
}

// NewServer returns a server that listens nowhere yet.
func NewServer(b *broker.Broker, config Config) *Server {
	return &Server{broker: b, log: cmp.Or(config.Logger, zap.NewNop()), connections: map[*connection]struct{}{}}
}

// Serve accepts connections until the listener is closed, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	stopping := s.stopping
	s.mu.Unlock()
	if stopping {
		return listener.Close()
	}
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			// Most likely there are no descriptors left, which passes.
			s.log.Warn("cannot accept an AMQP connection", zap.Error(err))
			time.Sleep(100 * time.Millisecond)
		default:
			s.ServeConn(socket)
		}
	}
}

// ServeConn serves one connection, in the background.
func (s *Server) ServeConn(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		_ = socket.Close()
		return
	}
	c := newConnection(s, socket)
	s.connections[c] = struct{}{}
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, c)
	})
}

// Shutdown stops listening and asks every client to leave. When they have, or
// have been cut off because ctx ended, it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping = true
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for c := range s.connections {
		c.evict(broker.ErrShutdown)
	}
	s.mu.Unlock()

	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for c := range s.connections {
			_ = c.socket.Close()
		}
	})()
	s.running.Wait()
	return nil
}
