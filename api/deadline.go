package api

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

// A lazyListener's connections put off setting their deadlines. net/http moves
// them five times a request, and each move of a real one changes a runtime timer.
type lazyListener struct{ net.Listener }

func (l lazyListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if _, secure := connection.(*tls.Conn); secure || err != nil {
		return connection, err // net/http knows TLS by its type
	}
	lazy := &lazyConn{Conn: connection}
	lazy.read.apply, lazy.write.apply = connection.SetReadDeadline, connection.SetWriteDeadline
	return lazy, nil
}

type lazyConn struct {
	net.Conn
	read, write lazyDeadline
}

func (c *lazyConn) SetReadDeadline(t time.Time) error  { return c.read.set(t) }
func (c *lazyConn) SetWriteDeadline(t time.Time) error { return c.write.set(t) }
func (c *lazyConn) SetDeadline(t time.Time) error      { return errors.Join(c.read.set(t), c.write.set(t)) }

// NetConn lets package listen find its own connection.
func (c *lazyConn) NetConn() net.Conn { return c.Conn }

// CloseWrite lets net/http get an answer across before it drops unread content.
func (c *lazyConn) CloseWrite() error {
	if halves, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *lazyConn) Close() error {
	c.read.stop()
	c.write.stop()
	return c.Conn.Close()
}

// A lazyDeadline reaches the socket only once it has passed. Its alarm is never
// moved later: it rings early, finds the deadline further on, and is set again.
type lazyDeadline struct {
	apply func(time.Time) error

	mutex   sync.Mutex // guards the rest
	wanted  time.Time  // zero for none
	alarm   *time.Timer
	ringsAt time.Time // zero if the alarm is not set
	applied bool      // the socket holds a deadline
	stopped bool
}

func (d *lazyDeadline) set(t time.Time) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.wanted = t
	return d.reconcile()
}

func (d *lazyDeadline) ring() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.ringsAt = time.Time{}
	_ = d.reconcile() // it fails only on a closed connection
}

func (d *lazyDeadline) reconcile() error {
	if d.stopped {
		return net.ErrClosed
	}
	if !d.wanted.IsZero() && (d.ringsAt.IsZero() || d.wanted.Before(d.ringsAt)) {
		left := time.Until(d.wanted)
		if left <= 0 {
			d.applied = true
			return d.apply(d.wanted)
		}
		if d.ringsAt = d.wanted; d.alarm == nil {
			d.alarm = time.AfterFunc(left, d.ring)
		} else {
			d.alarm.Reset(left)
		}
	}
	if d.applied {
		d.applied = false
		return d.apply(time.Time{})
	}
	return nil
}

func (d *lazyDeadline) stop() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.stopped = true; d.alarm != nil {
		d.alarm.Stop()
	}
}
