// Package local leads a pool's channels to the bundled broker, in this process.
// It uses no socket and no framing, and copies only a message that asks for a reply.
package local

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"postern/broker"
	"postern/pool"
)

type backend struct {
	broker      *broker.Broker
	destination pool.Destination
}

// New returns the way to a broker, which remains the caller's to close.
func New(b *broker.Broker) pool.Backend { return backend{b, pool.Bundled} }

// NewOutbox is like New, but each message goes to its vhost's [broker.OutboxQueue].
func NewOutbox(b *broker.Broker) pool.Backend { return backend{b, pool.Outbox} }

func (b backend) Destination() pool.Destination { return b.destination }

func (b backend) Ready() error {
	if b.broker.Err() != nil {
		return errDiskFailed
	}
	return checkBlocked(b.broker)
}

// The broker's own error names files, which is for its log and not for callers.
var errDiskFailed = fmt.Errorf("%w: the broker's disk has failed", pool.ErrUnavailable)

func checkBlocked(b *broker.Broker) error {
	if reason, blocked := b.Blocked(); blocked {
		return fmt.Errorf("%w: the broker is blocked (%s)", pool.ErrUnavailable, reason)
	}
	return nil
}

func (b backend) Dial(_ context.Context, login pool.Login) (pool.Connection, error) {
	// Read first, so that a change during the login is not missed.
	version := b.broker.AccessVersion()
	if b.broker.Authenticate(login.User, login.Password, login.Local) != nil {
		return nil, pool.ErrBadLogin
	}
	c := &connection{backend: b, login: login, mail: make(chan struct{}, 1)}
	admitted, err := b.broker.Connect(broker.Client{User: login.User, VHost: login.VHost, Protocol: "HTTP", Notify: c.notify})
	if err != nil {
		return nil, translate(err)
	}
	c.connection = admitted
	c.accessVersion.Store(version)
	return c, nil
}

type connection struct {
	backend       backend
	connection    *broker.Connection
	login         pool.Login
	accessVersion atomic.Uint64 // at which the login last held
	channels      atomic.Uint32
	mail          chan struct{} // the broker has events, or the connection has closed

	replyMutex sync.Mutex // guards replyTo, and is held while its consumer starts or ends
	replyTo    string
}

// Usable checks the password again after any change of a user. The broker checks
// permissions itself, on every publish.
func (c *connection) Usable() bool {
	b := c.backend.broker
	if version := b.AccessVersion(); version != c.accessVersion.Load() {
		if b.Authenticate(c.login.User, c.login.Password, c.login.Local) != nil {
			return false
		}
		c.accessVersion.Store(version)
	}
	return c.connection.Err() == nil
}

func (c *connection) OpenChannel(context.Context) (pool.Channel, error) {
	opened, err := c.openChannel()
	if err == nil {
		err = opened.EnableConfirms()
	}
	if err != nil {
		return nil, translate(err)
	}
	return &channel{broker: c.backend.broker, connection: c, channel: opened, outbox: c.backend.destination == pool.Outbox}, nil
}

func (c *connection) openChannel() (*broker.Channel, error) {
	// The id only labels the channel, so it may wrap.
	return c.connection.OpenChannel(uint16(c.channels.Add(1)))
}

func (c *connection) Close() {
	c.connection.Close()
	c.notify()
}

// translate names the refusal of something that was not carried out.
func translate(err error) error {
	refusal, cause := broker.AsError(err), pool.ErrUnavailable
	switch code := refusal.Code; {
	case errors.Is(err, broker.ErrNoVHost):
		cause = pool.ErrNoVHost
	case errors.Is(err, broker.ErrLimit): // there may be room later
	case code == broker.AccessRefused || code == broker.NotAllowed:
		cause = pool.ErrForbidden
	case code == broker.NotFound:
		cause = pool.ErrNoExchange
	case code == broker.PreconditionFailed || code == broker.FrameError:
		cause = pool.ErrInvalid
	case code == broker.InternalError:
		return errDiskFailed
	}
	return fmt.Errorf("%w: %s", cause, refusal.Text)
}
