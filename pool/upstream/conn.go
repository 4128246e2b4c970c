package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/pool"
)

var (
	errFrozen      = fmt.Errorf("%w; its node has stopped answering", pool.ErrRetired)
	errSlowAnswer  = fmt.Errorf("%w: the broker did not answer in time", pool.ErrUnavailable)
	errChannelGone = fmt.Errorf("%w: the channel has closed", pool.ErrUnavailable)
)

// A Conn is a connection to one node. It is a [pool.Connection].
type Conn struct {
	node       *node
	connection *amqp.Connection
	socket     *socket
	login      login
	disposable bool // nobody shares it

	// publishing makes one step of finding room in the socket and taking it. It
	// is never held across a wait.
	publishing sync.Mutex

	replies replies

	released context.Context // ends at Close, the connection's or the dialer's
	release  context.CancelFunc
	done     chan struct{} // closed once the connection has ended, for whatever reason
}

func newConn(n *node, connection *amqp.Connection, socket *socket, l login) (*Conn, error) {
	c := &Conn{node: n, connection: connection, socket: socket, login: l, done: make(chan struct{})}
	c.released, c.release = context.WithCancel(n.dialer.ctx)
	socket.keepVigil(&vigil{2 * connection.Config.Heartbeat, n.hear})
	blockings := connection.NotifyBlocked(make(chan amqp.Blocking, 8))
	if !n.dialer.spawn(func() { c.watch(blockings) }) {
		socket.abort()
		return nil, errClosed
	}
	return c, nil
}

// watch follows the connection to its end, which closes blockings. A blocked
// connection outlives its Close: nothing else can tell when the alarm is over.
func (c *Conn) watch(blockings <-chan amqp.Blocking) {
	d, blocked := c.node.dialer, false
	for leaving := false; ; {
		var leave <-chan struct{}
		switch {
		case leaving:
		case blocked:
			leave = d.ctx.Done()
		default:
			leave = c.released.Done()
		}
		select {
		case <-leave:
			leaving = true
			defer time.AfterFunc(closeTimeout, c.socket.abort).Stop()
			go c.connection.Close()
		case blocking, open := <-blockings:
			if blocking.Active != blocked {
				if blocked = blocking.Active; blocked {
					d.alarm.raise(blocking.Reason)
				} else {
					d.alarm.withdraw()
				}
				c.socket.setBlocked(blocked)
			}
			if !open {
				c.finish(leaving)
				return
			}
		}
	}
}

func (c *Conn) finish(expected bool) {
	if !expected {
		c.node.wakeMonitor()
	}
	c.release()
	<-c.socket.finished
	close(c.done)
}

// Err returns why nothing can be published now, or nil. The error wraps
// [pool.ErrRetired] if another node may do better, and always [pool.ErrUnavailable].
func (c *Conn) Err() error {
	switch {
	case c.connection.IsClosed():
		return pool.ErrRetired
	case c.node.frozen.Load():
		return errFrozen
	}
	return c.node.dialer.alarm.err()
}

// Usable reports whether [Conn.Err] is nil.
func (c *Conn) Usable() bool { return c.Err() == nil }

// Close says goodbye in the background.
func (c *Conn) Close() { c.release() }

// Await runs calls into the library, which ignores contexts, and stops waiting
// for them when ctx ends or the node is found frozen. They then run on until the
// connection closes, so their channel must be given up. An error of the calls
// themselves is returned as it is; any other wraps [pool.ErrUnavailable].
func (c *Conn) Await(ctx context.Context, calls func() error) error {
	result := make(chan error, 1)
	go func() { result <- calls() }()
	suspicion := time.NewTicker(patience)
	defer suspicion.Stop()
	for {
		verdict := c.node.dialer.verdicts.next()
		if c.node.frozen.Load() {
			return errFrozen
		}
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return errSlowAnswer
		case <-suspicion.C:
			c.node.suspect()
		case <-verdict:
		}
	}
}

// OpenRaw opens one of the library's own channels, as for consuming. The setup,
// unless it is nil, runs on it within the same wait. If the broker refuses that,
// the error wraps the broker's [amqp.Error]; any other wraps [pool.ErrUnavailable].
func (c *Conn) OpenRaw(ctx context.Context, setup func(*amqp.Channel) error) (*amqp.Channel, error) {
	opened := make(chan *amqp.Channel, 1)
	err := c.Await(ctx, func() error {
		defer close(opened)
		channel, err := c.connection.Channel()
		if err != nil {
			return err
		}
		defer func() { opened <- channel }()
		if setup == nil {
			return nil
		}
		return setup(channel)
	})
	if err == nil {
		return <-opened, nil
	}
	go func() {
		if channel := <-opened; channel != nil {
			channel.Close()
		}
	}()
	if channelRefusal(err) != nil {
		return nil, err
	}
	return nil, c.unavailable(err)
}

// unavailable names the failure of a command that published nothing.
func (c *Conn) unavailable(err error) error {
	switch {
	case !c.Usable():
		return c.Err()
	case errors.Is(err, pool.ErrUnavailable):
		return err
	case errors.Is(err, amqp.ErrChannelMax):
		return fmt.Errorf("%w: the broker allows only %d channels on a connection, and all are in use",
			pool.ErrUnavailable, c.connection.Config.ChannelMax)
	}
	return errChannelGone
}
