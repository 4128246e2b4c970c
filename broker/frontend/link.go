package frontend

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/internal/listen"
)

// closeTimeout is how long a client has to take in why it is being closed.
const closeTimeout = 3 * time.Second

// An Encoder puts what the broker has for a client into a protocol's bytes. Its
// methods are called one at a time, by either of the connection's goroutines,
// and never beside a function that was passed to the link.
type Encoder interface {
	AppendEvent(dst []byte, event *broker.Event) []byte
	AppendHeartbeat(dst []byte) []byte
}

// A Gatekeeper is an Encoder that keeps records of what it sends.
type Gatekeeper interface {
	// Gate is called before each write, which waits for the commit, if it is not
	// nil. After an error, or if the commit fails, the link hangs up instead.
	Gate() (*broker.Commit, error)
}

// A Link is one client's socket and its connection to the broker. The protocol
// reads and writes through the link.
type Link struct {
	Socket net.Conn

	server  *Server
	session atomic.Pointer[broker.Connection] // nil before Connect
	hangUp  sync.Once
	closed  chan struct{}
	intake
	output
}

func newLink(socket net.Conn, server *Server) *Link {
	return &Link{Socket: socket, server: server, closed: make(chan struct{}), wake: make(chan struct{}, 1)}
}

// Log returns a logger that names the client.
func (l *Link) Log() *zap.Logger {
	return l.server.log.With(zap.Stringer("client", l.Socket.RemoteAddr()))
}

// Connect admits the client to the broker. Events wait until Start.
func (l *Link) Connect(b *broker.Broker, client broker.Client) (*broker.Connection, error) {
	listen.Welcome(l.Socket)
	client.TLS = listen.IsTLS(l.Socket)
	client.Notify, client.Peer, client.Local = l.notify, l.Socket.RemoteAddr(), l.Socket.LocalAddr()
	session, err := b.Connect(client)
	l.session.Store(session)
	l.pot = b.Unfinished()
	return session, err
}

// Session returns the broker connection, or nil before Connect.
func (l *Link) Session() *broker.Connection { return l.session.Load() }

// Start starts the writer. With a heartbeat interval above 0, the client hears
// something at least that often.
func (l *Link) Start(encoder Encoder, heartbeat time.Duration) {
	l.encoder = encoder
	l.gatekeeper, _ = encoder.(Gatekeeper)
	go l.write(heartbeat)
}

// Admit is called before each message is staged, and asks the broker for room once
// in each read. If there is none, it calls flush and then waits as AwaitBroker does.
func (l *Link) Admit(b *broker.Broker, flush func() error, onBlocked func(reason string)) error {
	if l.admitted {
		return nil
	}
	if l.admitted = true; b.Congested() == nil {
		return nil
	}
	if err := flush(); err != nil {
		return err
	}
	return l.AwaitBroker(b, onBlocked)
}

// AwaitBroker holds a publisher back, by keeping its reader from reading, until
// the broker has room. If an alarm is the cause, onBlocked is told so once. It
// returns an error if the link closes first.
func (l *Link) AwaitBroker(b *broker.Broker, onBlocked func(reason string)) error {
	for relief := b.Congested(); relief != nil; relief = b.Congested() {
		if reason, blocked := b.Blocked(); blocked && onBlocked != nil {
			onBlocked(reason)
			onBlocked = nil
		}
		select {
		case <-relief:
		case <-l.closed:
			return net.ErrClosed
		}
	}
	return nil
}

// Linger discards what the client still sends, until it or HangUpSoon closes the
// socket. Closing with bytes unread would reset it, and lose the last answer.
func (l *Link) Linger() {
	if socket, ok := l.Socket.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, l.Socket)
	}
}

// HangUp closes the socket, which ends the reader and the writer.
func (l *Link) HangUp() {
	l.hangUp.Do(func() {
		close(l.closed)
		_ = l.Socket.Close()
	})
}

// HangUpSoon gives a client that is being told goodbye a moment to hear it.
func (l *Link) HangUpSoon() { time.AfterFunc(closeTimeout, l.HangUp) }

func (l *Link) evict(reason *broker.Error) {
	if session := l.Session(); session != nil {
		session.Evict(reason)
	} else {
		l.HangUp()
	}
}

func (l *Link) end() {
	l.release()
	if session := l.Session(); session != nil && session.Err() == nil {
		session.Close()
	}
	l.HangUp()
}
