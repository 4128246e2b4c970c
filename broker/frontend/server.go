// Package frontend is what the broker's protocols share: accepting connections,
// and getting answers and events to a client in order and in few writes. It
// parses nothing.
//
// A connection has two goroutines. The reader handles all that one read brought,
// then flushes it to the broker as one batch. The writer sends whatever has
// gathered since its last write in one call.
package frontend

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/broker"
)

// A Server runs the connections of one protocol.
type Server struct {
	serve   func(*Link)
	log     *zap.Logger
	logins  logins
	running sync.WaitGroup // counts the links

	mu        sync.Mutex // guards the rest
	listeners []net.Listener
	links     map[*Link]struct{}
	stopping  bool
}

// NewServer returns a server that calls serve for each client, as its reader.
// When that returns, the socket and the broker connection are closed.
func NewServer(serve func(*Link), log *zap.Logger) *Server {
	return &Server{serve: serve, log: log, logins: newLogins(), links: map[*Link]struct{}{}}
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
			s.log.Warn("cannot accept a connection", zap.Stringer("address", listener.Addr()), zap.Error(err))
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
	l := newLink(socket, s)
	s.links[l] = struct{}{}
	s.running.Go(func() {
		s.serve(l)
		l.end()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.links, l)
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
	for l := range s.links {
		l.evict(broker.ErrShutdown)
	}
	s.mu.Unlock()

	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for l := range s.links {
			l.HangUp()
		}
	})()
	s.running.Wait()
	return nil
}
