package amqp

import (
	"postern/broker"
	"postern/broker/amqp/wire"
)

// An exception is an error that the client is told about, by closing its
// channel or its connection. Any other error just ends the connection.
type exception struct {
	cause  *broker.Error
	method wire.ID // the one that failed, or 0
}

func (e *exception) Error() string { return e.cause.Error() }

// endsConnection is false for the codes that AMQP calls soft.
func (e *exception) endsConnection() bool {
	return e.cause.Code < broker.AccessRefused || e.cause.Code > broker.PreconditionFailed
}

func blame(method wire.Method, err error) *exception { return blameID(method.ID(), err) }

func blameID(method wire.ID, err error) *exception {
	return &exception{cause: broker.AsError(err), method: method}
}

func malformed(err error) *exception {
	return &exception{cause: broker.FrameError.Errorf("%v", err)}
}

func malformedMethod(payload []byte, err error) *exception {
	return blameID(wire.PeekID(payload), malformed(err).cause)
}

// closing returns the method that closes a channel, or with 0 the connection.
func (e *exception) closing(channel uint16) wire.Method {
	if channel == 0 {
		return &wire.ConnectionClose{ReplyCode: uint16(e.cause.Code), ReplyText: e.Error(), Cause: e.method}
	}
	return &wire.ChannelClose{ReplyCode: uint16(e.cause.Code), ReplyText: e.Error(), Cause: e.method}
}
