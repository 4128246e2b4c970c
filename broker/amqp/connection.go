package amqp

import (
	"errors"
	"io"
	"net"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/amqp/wire"
	"postern/broker/frontend"
)

// silentIntervals of the heartbeat mean that a client is gone.
const silentIntervals = 3

// errGoodbye ends a connection whose closing handshake is complete.
var errGoodbye = errors.New("closed in good order")

// A connection belongs to its reader goroutine, except for out.
type connection struct {
	broker *broker.Broker
	socket net.Conn
	reader *wire.Reader
	out    *output

	channelMax uint16
	heartbeat  time.Duration
	channels   map[uint16]*channel
	recent     *channel   // spares a run of frames the lookup
	staged     []*channel // have work to flush
	assembling int        // bytes of messages that are not complete
}

func newConnection(b *broker.Broker, link *frontend.Link) *connection {
	return &connection{
		broker: b, socket: link.Socket, reader: wire.NewReader(link), out: &output{Link: link}, channels: map[uint16]*channel{},
	}
}

func (c *connection) serve() {
	err := c.handshake()
	if err == nil {
		c.out.Start(c.out, c.heartbeat)
		err = c.readFrames()
	}
	// Whatever the end, what arrived whole before it counts.
	_ = c.flush()
	session := c.out.Session()
	wasOpen := session == nil || session.Close()

	e, toBeTold := errors.AsType[*exception](err)
	switch {
	case toBeTold && wasOpen:
		c.out.Log().Warn("closing an AMQP connection", zap.Stringer("method", e.method), zap.Error(e))
		c.out.AwaitConfirms()
		c.out.reply(0, e.closing(0))
		fallthrough
	case toBeTold:
		c.awaitCloseOK()
	case !errors.Is(err, errGoodbye) && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed):
		c.out.Log().Info("lost an AMQP connection", zap.Error(err))
	}
}

// awaitCloseOK reads on, so that the client gets the reason and not a reset.
func (c *connection) awaitCloseOK() {
	c.out.HangUpSoon()
	for {
		frame, err := c.nextFrame()
		if _, unparsable := errors.AsType[*exception](err); unparsable {
			c.out.Linger()
		}
		if err != nil {
			return
		}
		if frame.Type != wire.FrameMethod {
			continue
		}
		switch wire.PeekID(frame.Payload) {
		case wire.IDConnectionClose:
			c.sayCloseOK()
			return
		case wire.IDConnectionCloseOK:
			return
		}
	}
}

func (c *connection) sayCloseOK() {
	c.out.AwaitConfirms()
	c.out.reply(0, &wire.ConnectionCloseOK{})
	c.out.Drain()
}

func (c *connection) readFrames() error {
	for {
		frame, ok, err := c.reader.Next()
		switch {
		case ok:
			if err = c.handle(frame); c.assembling == 0 {
				c.out.Finished()
			}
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
	if err := c.out.BeforeRead(silentIntervals*c.heartbeat, c.assembling+c.reader.Unfinished()); err != nil {
		return err
	}
	err := c.reader.Fill()
	if errors.Is(err, frontend.ErrStalled) {
		return blameID(0, err)
	}
	return err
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
	case frame.Type < wire.FrameMethod || frame.Type > wire.FrameBody:
		return checkHeartbeat(frame)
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

// checkHeartbeat takes any frame that is neither a method nor content.
func checkHeartbeat(frame wire.Frame) error {
	switch {
	case frame.Type != wire.FrameHeartbeat || len(frame.Payload) > 0:
		return &exception{cause: broker.FrameError.Errorf("unknown frame: type %d with %d bytes", frame.Type, len(frame.Payload))}
	case frame.Channel != 0:
		return &exception{cause: broker.UnexpectedFrame.Errorf("heartbeat on channel %d, not on channel 0", frame.Channel)}
	}
	return nil
}

// decode also flushes, so that the method sees all that came before it.
func (c *connection) decode(frame wire.Frame) (wire.Method, error) {
	method, err := wire.Decode(frame.Payload)
	if err != nil {
		return nil, malformedMethod(frame.Payload, err)
	}
	return method, c.flush()
}

func (c *connection) call(method wire.Method) error {
	switch method.(type) {
	case *wire.ConnectionClose:
		c.out.Session().Close()
		c.sayCloseOK()
		return errGoodbye
	case *wire.ConnectionCloseOK:
		if c.out.Session().Err() != nil { // The broker has asked the client to leave.
			return errGoodbye
		}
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
	case len(c.channels) >= int(c.channelMax): // As in RabbitMQ, it limits their count and not their numbers.
		return &exception{cause: broker.NotAllowed.Errorf(
			"number of channels opened (%d) has reached the negotiated channel_max (%d)", len(c.channels), c.channelMax)}
	}
	opened, err := c.out.Session().OpenChannel(id)
	if err != nil {
		return blame(method, err)
	}
	c.channels[id] = &channel{Channel: opened, id: id, connection: c}
	c.out.reply(id, &wire.ChannelOpenOK{})
	return nil
}

// admit holds a publisher back until the broker has room.
func (c *connection) admit() error {
	var announced bool
	err := c.out.Admit(c.broker, c.flush, func(reason string) {
		if announced = c.out.capabilities.blocked; announced {
			c.out.reply(0, &wire.ConnectionBlocked{Reason: reason})
		}
	})
	if announced {
		c.out.reply(0, &wire.ConnectionUnblocked{})
	}
	return err
}
