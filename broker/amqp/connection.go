package amqp

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/amqp/wire"
)

const (
	// closeTimeout is how long a client has to answer connection.close.
	closeTimeout = 3 * time.Second
	// silentIntervals of the heartbeat mean that a client is gone.
	silentIntervals = 3
)

// errGoodbye ends a connection whose closing handshake is complete.
var errGoodbye = errors.New("closed in good order")

// A connection belongs to its reader goroutine, except for out and session.
type connection struct {
	server  *Server
	socket  net.Conn
	reader  *wire.Reader
	out     *output
	session atomic.Pointer[broker.Connection] // nil during the handshake

	channelMax uint16
	heartbeat  time.Duration
	channels   map[uint16]*channel
	recent     *channel   // spares a run of frames the lookup
	staged     []*channel // have work to flush
	admitted   bool       // the broker had room for this read's publishes
	assembling int        // bytes of messages that are not complete
}

func newConnection(s *Server, socket net.Conn) *connection {
	return &connection{server: s, socket: socket, reader: wire.NewReader(socket), out: newOutput(socket), channels: map[uint16]*channel{}}
}

func (c *connection) log() *zap.Logger {
	return c.server.log.With(zap.Stringer("client", c.socket.RemoteAddr()))
}

// evict may be called from any goroutine.
func (c *connection) evict(reason *broker.Error) {
	if session := c.session.Load(); session != nil {
		session.Evict(reason)
	} else {
		_ = c.socket.Close()
	}
}

func (c *connection) serve() {
	defer c.out.hangUp()
	err := c.handshake()
	if err == nil {
		go c.out.run(c.heartbeat)
		err = c.readFrames()
	}
	// Whatever the end, what arrived whole before it counts.
	_ = c.flush()
	session := c.session.Load()
	wasOpen := session == nil || session.Close()

	e, toBeTold := errors.AsType[*exception](err)
	switch {
	case toBeTold && wasOpen:
		c.log().Warn("closing an AMQP connection", zap.Stringer("method", e.method), zap.Error(e))
		c.out.awaitConfirms()
		c.out.reply(0, e.closing(0))
		fallthrough
	case toBeTold:
		c.awaitCloseOK()
	case !errors.Is(err, errGoodbye) && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed):
		c.log().Info("lost an AMQP connection", zap.Error(err))
	}
}

// awaitCloseOK reads on, so that the client gets the reason and not a reset.
func (c *connection) awaitCloseOK() {
	c.out.hangUpSoon()
	for {
		frame, err := c.nextFrame()
		if _, unparsable := errors.AsType[*exception](err); unparsable {
			_, _ = io.Copy(io.Discard, c.socket)
		}
		if err != nil {
			return
		}
		if frame.Type != wire.FrameMethod {
			continue
		}
		switch wire.PeekID(frame.Payload) {
		case wire.IDConnectionClose:
			c.out.replyAndDrain(&wire.ConnectionCloseOK{})
			return
		case wire.IDConnectionCloseOK:
			return
		}
	}
}

func (c *connection) readFrames() error {
	for {
		frame, ok, err := c.reader.Next()
		switch {
		case ok:
			err = c.handle(frame)
		case err != nil:
			err = malformed(err)
		default:
			err = c.nextRead()
		}
		if err != nil {
			return err
		}
	}
}

// nextRead finishes one read's batch and waits for the next.
func (c *connection) nextRead() error {
	if err := c.flush(); err != nil {
		return err
	}
	c.out.awaitRoom()
	c.admitted = false
	var deadline time.Time
	if c.heartbeat > 0 {
		deadline = time.Now().Add(silentIntervals * c.heartbeat)
	}
	if err := c.socket.SetReadDeadline(deadline); err != nil {
		return err
	}
	return c.reader.Fill()
}

// flush hands all that is staged to the broker.
func (c *connection) flush() error {
	staged := c.staged
	c.staged = c.staged[:0]
	for _, ch := range staged {
		if err := ch.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) handle(frame wire.Frame) error {
	ch := c.recent
	if ch == nil || ch.id != frame.Channel {
		ch = c.channels[frame.Channel]
		c.recent = ch
	}
	switch {
	case frame.Type == wire.FrameHeartbeat && frame.Channel == 0:
		return nil
	case frame.Type < wire.FrameMethod || frame.Type > wire.FrameBody:
		return &exception{cause: broker.FrameError.Errorf("unknown frame type %d on channel %d", frame.Type, frame.Channel)}
	case ch != nil:
		return ch.handle(frame)
	case frame.Type != wire.FrameMethod && frame.Channel == 0:
		return &exception{cause: broker.UnexpectedFrame.Errorf("content on channel 0")}
	case frame.Type != wire.FrameMethod:
		return &exception{cause: broker.UnexpectedFrame.Errorf("expected method frame, got non method frame instead")}
	}
	method, err := c.decode(frame)
	switch {
	case err != nil:
		return err
	case frame.Channel == 0:
		return c.call(method)
	}
	return c.openChannel(frame.Channel, method)
}

// decode also flushes, so that the method sees all that came before it.
func (c *connection) decode(frame wire.Frame) (wire.Method, error) {
	method, err := wire.Decode(frame.Payload)
	if err != nil {
		return nil, blameID(wire.PeekID(frame.Payload), broker.FrameError.Errorf("%v", err))
	}
	return method, c.flush()
}

func (c *connection) call(method wire.Method) error {
	switch method.(type) {
	case *wire.ConnectionClose:
		c.session.Load().Close()
		c.out.awaitConfirms()
		c.out.replyAndDrain(&wire.ConnectionCloseOK{})
		return errGoodbye
	case *wire.ConnectionCloseOK:
		return errGoodbye
	case *wire.ConnectionUpdateSecret:
		// A password is checked only at login, so there is no secret to renew.
		c.out.reply(0, &wire.ConnectionUpdateSecretOK{})
		return nil
	}
	return blame(method, broker.ChannelError.Errorf("unexpected method in connection state running"))
}

func (c *connection) openChannel(id uint16, method wire.Method) error {
	switch {
	case method.ID() == wire.IDChannelCloseOK:
		return nil // Both sides closed the channel at once.
	case method.ID() != wire.IDChannelOpen:
		return blame(method, broker.ChannelError.Errorf("expected 'channel.open'"))
	case id > c.channelMax:
		return blame(method, broker.NotAllowed.Errorf("channel number %d is higher than the negotiated channel_max (%d)", id, c.channelMax))
	}
	opened, err := c.session.Load().OpenChannel(id)
	if err != nil {
		return blame(method, err)
	}
	c.channels[id] = &channel{Channel: opened, id: id, connection: c}
	c.out.reply(id, &wire.ChannelOpenOK{})
	return nil
}

// admit holds a publisher back, by not reading, until the broker has room.
func (c *connection) admit() error {
	b := c.server.broker
	var announced bool
	for relief := b.Congested(); relief != nil; relief = b.Congested() {
		if err := c.flush(); err != nil {
			return err
		}
		if reason, blocked := b.Blocked(); blocked && !announced && c.out.capabilities.blocked {
			announced = true
			c.out.reply(0, &wire.ConnectionBlocked{Reason: reason})
		}
		select {
		case <-relief:
		case <-c.out.closed:
			return net.ErrClosed
		}
	}
	if announced {
		c.out.reply(0, &wire.ConnectionUnblocked{})
	}
	c.admitted = true
	return nil
}
