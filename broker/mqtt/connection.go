package mqtt

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/mqtt/wire"
	"postern/internal/stream"
)

var pingresp = wire.AppendEmpty(nil, wire.TypePingresp)

// errGoodbye ends a connection whose client has sent DISCONNECT.
var errGoodbye = errors.New("closed in good order")

// A connection belongs to its reader goroutine, except for out.
type connection struct {
	server    *server
	link      *frontend.Link
	input     stream.Buffer
	out       *output
	maxPacket int

	// These are set during the handshake.
	version       wire.Version
	keepAlive     time.Duration
	wantsProblems bool
	user          string
	channel       *broker.Channel
	session       *session
	resumed       bool // the session is older than the connection
	accepted      bool // the session has this connection's will and expiry

	lossyOpen, reliableOpen bool // the session's queues that are being consumed
	replayed                int  // bytes of retained messages that were copied to them
	publisher
	acks []wire.Ack // of deliveries, in this read
}

func newConnection(s *server, link *frontend.Link) *connection {
	return &connection{
		server: s, link: link, out: &output{link: link, maxPacket: wire.MaxRemaining},
		maxPacket: min(s.broker.MaxMessageSize()+maxProperties+1024, wire.MaxRemaining),
	}
}

func (c *connection) log() *zap.Logger {
	return c.link.Log().With(zap.ByteString("client_id", c.out.clientID))
}

func (c *connection) serve() {
	err := c.handshake()
	started := err == nil
	if started {
		err = c.readPackets()
		_ = c.flush() // Whatever the end, what arrived whole before it counts.
	}
	wasOpen := c.link.Session() == nil || c.link.Session().Close()
	if s := c.session; s != nil {
		if c.accepted {
			s.leave(c.out.finalFrontier()...)
		}
		s.release()
	}

	c.link.HangUpSoon()
	switch {
	case isRefusal(err) && !started:
		c.log().Warn("refused an MQTT connection", zap.Error(err))
		c.refuse(refusalOf(err))
	case isRefusal(err) && wasOpen:
		c.log().Warn("closing an MQTT connection", zap.Error(err))
		c.link.Confirm(nil, func(dst []byte) []byte { return c.out.appendGoodbye(dst, err) })
	case wasOpen && !errors.Is(err, errGoodbye) && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed):
		c.log().Info("lost an MQTT connection", zap.Error(err))
	}
	if c.link.Drain(); isRefusal(err) {
		c.link.Linger()
	}
}

func (c *connection) readPackets() error {
	for {
		packet, size, err := wire.Cut(c.input.Unparsed(), c.maxPacket)
		if size > 0 {
			c.input.Consume(size)
			c.link.Finished()
			err = c.handle(packet)
		} else if err == nil {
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
	err := c.link.BeforeRead(c.keepAlive*3/2, c.input.Unfinished(c.maxPacket))
	if err == nil {
		err = c.input.Fill(c.link, c.maxPacket)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSilent
	}
	return err
}

// flush hands all that this read has brought so far to the broker.
func (c *connection) flush() error {
	if len(c.acks) > 0 {
		c.link.Post(func(dst []byte) []byte { return c.out.acknowledge(dst, c.acks) })
		c.acks = c.acks[:0]
	}
	return c.flushPublishes()
}

func (c *connection) handle(packet wire.Packet) error {
	switch packet.Type {
	case wire.TypePublish:
		return c.publish(packet)
	case wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp:
		ack, err := packet.Ack(c.version)
		if err == nil && ack.Type == wire.TypePubrel {
			c.release(ack.ID)
		} else if err == nil {
			c.acks = append(c.acks, ack)
		}
		return err
	}
	if err := c.flush(); err != nil {
		return err
	}
	switch packet.Type {
	case wire.TypeSubscribe, wire.TypeUnsubscribe:
		request, err := packet.Filters(c.version)
		if err != nil {
			return err
		}
		if packet.Type == wire.TypeSubscribe {
			return c.subscribe(request)
		}
		return c.unsubscribe(request)
	case wire.TypePingreq:
		err := packet.Ping(c.version)
		if err == nil {
			c.link.Post(func(dst []byte) []byte { return c.out.appendUnlessClosed(dst, pingresp) })
		}
		return err
	case wire.TypeDisconnect:
		return c.disconnect(packet)
	}
	return wire.ProtocolError.Errorf("a connected client cannot send %v", packet.Type)
}

func (c *connection) disconnect(packet wire.Packet) error {
	reason, properties, err := packet.Disconnect(c.version)
	if err != nil {
		return err
	}
	s := c.session
	if expiry, changed := properties.Number(wire.SessionExpiry); changed && s.Expiry == 0 && expiry > 0 {
		return wire.ProtocolError.Errorf("a session that was to end with its connection cannot be kept")
	} else if changed {
		s.Expiry = expiry
	}
	if reason == wire.Success {
		s.Will = nil
	}
	return errGoodbye
}
