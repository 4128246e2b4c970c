package amqp

import (
	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/amqp/wire"
	"postern/message"
)

// maxAssembling is how many bytes of incomplete messages a connection may hold,
// beside those of the message that it is adding to.
const maxAssembling = 64 << 20

// A channelState says what kind of frame must come next.
type channelState uint8

const (
	wantMethod channelState = iota
	wantHeader
	wantBody
	wantCloseOK // all else is ignored
)

// A channel belongs to its connection's reader goroutine.
type channel struct {
	*broker.Channel
	id         uint16
	connection *connection
	state      channelState
	staged     bool // it is in the connection's list

	address   []byte // of the message that is arriving
	mandatory bool
	content   message.Builder
	held      int // its share of the connection's assembling

	confirming bool
	published  uint64 // the confirm tag of the last message that was flushed
}

func (ch *channel) handle(frame wire.Frame) error {
	switch {
	case ch.state == wantMethod && frame.Type == wire.FrameMethod:
		return ch.handleMethod(frame)
	case ch.state == wantHeader && frame.Type == wire.FrameHeader:
		return ch.handleHeader(frame.Payload)
	case ch.state == wantBody && frame.Type == wire.FrameBody:
		return ch.handleBody(frame.Payload)
	case ch.state == wantCloseOK:
		if frame.Type == wire.FrameMethod {
			ch.handleClosing(wire.PeekID(frame.Payload))
		}
		return nil
	case ch.state == wantMethod:
		return &exception{cause: broker.UnexpectedFrame.Errorf("expected method frame, got non method frame instead")}
	case ch.state == wantHeader:
		return blameID(wire.IDBasicPublish,
			broker.UnexpectedFrame.Errorf("expected content header for class 60, got non content header frame instead"))
	}
	return blameID(wire.IDBasicPublish, broker.UnexpectedFrame.Errorf("expected content body, got non content body frame instead"))
}

func (ch *channel) handleMethod(frame wire.Frame) error {
	switch id := wire.PeekID(frame.Payload); id {
	case wire.IDBasicPublish:
		return ch.handlePublish(frame.Payload)
	case wire.IDBasicAck:
		tag, multiple, err := wire.ParseAck(frame.Payload)
		if err != nil {
			return malformedMethod(frame.Payload, err)
		}
		ch.Ack(tag, multiple)
		ch.stage()
		return nil
	default:
		method, err := ch.connection.decode(frame)
		switch {
		case err != nil:
			return err
		case id == wire.IDChannelClose:
			ch.Close()
			ch.awaitConfirms()
			fallthrough
		case ch.Err() != nil: // The broker, or the flush, has closed the channel.
			ch.state = wantCloseOK
			ch.handleClosing(id)
			return nil //nolint:nilerr // The client has been told why.
		}
		if err := ch.call(method); err != nil {
			return ch.fail(blame(method, err))
		}
		return nil
	}
}

func (ch *channel) handleClosing(id wire.ID) {
	if id != wire.IDChannelClose && id != wire.IDChannelCloseOK {
		return
	}
	c := ch.connection
	delete(c.channels, ch.id)
	c.recent = nil
	if id == wire.IDChannelClose {
		c.out.reply(ch.id, &wire.ChannelCloseOK{})
	}
}

func (ch *channel) handlePublish(payload []byte) error {
	address, mandatory, immediate, err := wire.ParsePublish(payload)
	switch {
	case err != nil:
		return malformedMethod(payload, err)
	case immediate:
		return blameID(wire.IDBasicPublish, broker.NotImplemented.Errorf("immediate=true"))
	}
	ch.address, ch.mandatory, ch.state = append(ch.address[:0], address...), mandatory, wantHeader
	return ch.connection.admit()
}

func (ch *channel) handleHeader(payload []byte) error {
	size, properties, err := wire.ParseContentHeader(payload)
	if err != nil {
		return badHeader(payload, err)
	}
	if err := ch.connection.broker.CheckSize(size); err != nil {
		return ch.failPublish(err)
	}
	ch.content.Start(ch.address, properties, int(size))
	if ch.state = wantBody; size == 0 {
		return ch.publish()
	}
	return ch.hold()
}

func badHeader(payload []byte, err error) *exception {
	if class := wire.PeekID(payload).Class(); class != 0 && class != wire.IDBasicPublish.Class() {
		return blameID(wire.IDBasicPublish, broker.UnexpectedFrame.Errorf("expected content header for class 60, got one for class %d instead", class))
	}
	return malformed(err)
}

func (ch *channel) handleBody(payload []byte) error {
	if len(payload) > ch.content.Missing() {
		return blameID(wire.IDBasicPublish, broker.UnexpectedFrame.Errorf("the body is longer than its content header said"))
	}
	if ch.content.Append(payload); ch.content.Missing() > 0 {
		return ch.hold()
	}
	return ch.publish()
}

// hold bounds what a client can pin by starting messages on many channels.
func (ch *channel) hold() error {
	c := ch.connection
	c.assembling += ch.content.Size() - ch.held
	if ch.held = ch.content.Size(); c.assembling-ch.held > maxAssembling {
		return blameID(wire.IDBasicPublish,
			broker.ResourceError.Errorf("the connection has more than %d MiB of unfinished messages", maxAssembling>>20))
	}
	return nil
}

func (ch *channel) takeContent() message.Message {
	ch.connection.assembling -= ch.held
	ch.held = 0
	return ch.content.Finish()
}

func (ch *channel) publish() error {
	ch.state = wantMethod
	ch.connection.out.Finished()
	if err := ch.Publish(ch.takeContent(), ch.mandatory); err != nil {
		return ch.failPublish(err)
	}
	ch.stage()
	return nil
}

func (ch *channel) failPublish(cause error) error {
	if err := ch.connection.flush(); err != nil {
		return err
	}
	return ch.fail(blameID(wire.IDBasicPublish, cause))
}

func (ch *channel) stage() {
	if !ch.staged {
		ch.staged = true
		ch.connection.staged = append(ch.connection.staged, ch)
	}
}

func (ch *channel) flush() error {
	ch.staged = false
	receipt, err := ch.Flush()
	ch.connection.out.report(ch, receipt)
	if err != nil {
		return ch.fail(blameID(wire.IDBasicAck, err))
	}
	return nil
}

// fail closes the channel, or returns the exception if it ends the connection.
func (ch *channel) fail(e *exception) error {
	c := ch.connection
	if e.endsConnection() && ch.Err() == nil {
		return e
	}
	ch.takeContent()
	ch.state = wantCloseOK
	if ch.Close() {
		c.out.Log().Info("closing an AMQP channel", zap.Stringer("method", e.method), zap.Error(e))
		ch.awaitConfirms()
		c.out.reply(ch.id, e.closing(ch.id))
	}
	return nil
}

// awaitConfirms comes before closing, so that no outcome is left unknown.
func (ch *channel) awaitConfirms() {
	if ch.confirming {
		ch.connection.out.AwaitConfirms()
	}
}
