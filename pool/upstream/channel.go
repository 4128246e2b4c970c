package upstream

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/pool"
)

// A Channel is in confirm mode, and is a [pool.Channel].
type Channel struct {
	conn    *Conn
	channel *amqp.Channel
	// returns is drained at every step of a publish, since a full one would stall
	// the whole connection. A return is in it before its message is confirmed.
	returns chan amqp.Return
	closure chan *amqp.Error
	closed  error // what closure held

	timer     *time.Timer
	abandoned bool // an answer may still come for a caller who has left
	flight    flight
	// exchanges are those that have taken a batch's message on this channel.
	exchanges map[string]struct{}
}

// OpenChannel implements [pool.Connection]. The channel is a [*Channel].
func (c *Conn) OpenChannel(ctx context.Context) (pool.Channel, error) {
	channel, err := c.openChannel(ctx)
	if err != nil {
		return nil, err
	}
	return channel, nil
}

func (c *Conn) openChannel(ctx context.Context) (*Channel, error) {
	channel := &Channel{conn: c}
	if err := channel.open(ctx); err != nil {
		return nil, err
	}
	channel.timer = time.NewTimer(patience)
	return channel, nil
}

// open takes a new channel of the library, at first or after a refusal closed the last.
func (c *Channel) open(ctx context.Context) error {
	if err := c.conn.Err(); err != nil {
		return err
	}
	channel, err := c.conn.OpenRaw(ctx, func(channel *amqp.Channel) error { return channel.Confirm(false) })
	if err != nil {
		return c.conn.unavailable(err)
	}
	c.channel, c.closed = channel, nil
	c.returns = channel.NotifyReturn(make(chan amqp.Return, 8))
	c.closure = channel.NotifyClose(make(chan *amqp.Error, 1))
	return nil
}

// Usable implements [pool.Channel].
func (c *Channel) Usable() bool { return !c.abandoned && !c.channel.IsClosed() }

// Close says goodbye in the background.
func (c *Channel) Close() {
	c.forsake()
	go c.channel.Close()
}

func (c *Channel) forsake() {
	c.timer.Stop()
	if c.abandoned {
		go func() {
			for range c.returns { // Late returns are of no use, but must not pile up.
			}
		}()
	}
}

// whyClosed returns the error that closed the channel, or nil if none is known.
// The library hands it over before it fails the confirms that are outstanding.
func (c *Channel) whyClosed() error {
	select {
	case exception := <-c.closure:
		if exception != nil {
			c.closed = exception
		}
	default:
	}
	return c.closed
}

// wait reports whether done was closed by the deadline. Meanwhile it collects
// returns, and casts suspicion on a node that is slow.
func (c *Channel) wait(done <-chan struct{}, deadline time.Time) bool {
	select {
	case <-done:
		return true
	default:
	}
	c.timer.Reset(min(patience, time.Until(deadline)))
	for returns := c.returns; ; {
		select {
		case <-done:
			return true
		case returned, open := <-returns:
			if open {
				c.flight.noteReturn(&returned)
			} else {
				returns = nil
			}
		case <-c.timer.C:
			c.conn.node.suspect()
			left := time.Until(deadline)
			if left <= 0 {
				return false
			}
			c.timer.Reset(min(patience, left))
		}
	}
}

func (c *Channel) collectReturns() {
	for len(c.returns) > 0 {
		returned := <-c.returns
		c.flight.noteReturn(&returned)
	}
}
