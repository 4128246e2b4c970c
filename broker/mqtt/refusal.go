package mqtt

import (
	"errors"
	"strings"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/mqtt/wire"
)

var (
	errTakenOver = broker.ConnectionForced.Errorf("another connection has this MQTT client id")
	errSilent    = wire.KeepAliveTimeout.Errorf("nothing came for one and a half times the keep alive")
)

// refusalOf returns what to tell a client of an error.
func refusalOf(err error) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	e, reason := broker.AsError(err), wire.UnspecifiedError
	switch {
	case e == errTakenOver:
		reason = wire.SessionTakenOver
	case e == broker.ErrShutdown:
		reason = wire.ServerShuttingDown
	case errors.Is(e, broker.ErrLimit) || e == frontend.ErrStalled:
		reason = wire.QuotaExceeded
	case e.Code == broker.AccessRefused || e.Code == broker.NotAllowed:
		reason = wire.NotAuthorized
	case e.Code == broker.ConnectionForced:
		reason = wire.AdministrativeAction
	}
	return &wire.Error{Reason: reason, Text: e.Text}
}

// isRefusal tells the errors that a client can still be told from those of its socket.
func isRefusal(err error) bool {
	_, ours := errors.AsType[*wire.Error](err)
	_, brokers := errors.AsType[*broker.Error](err)
	return ours || brokers
}

func isRefusedAccess(err error) bool {
	return err != nil && broker.AsError(err).Code == broker.AccessRefused
}

// explained returns a packet with a reason string or, if the client takes none
// so large, without. It returns nil if even that is too large.
func (o *output) explained(text string, encode func(wire.Properties) []byte) []byte {
	const maxText = 1024
	if data := []byte(strings.ToValidUTF8(text[:min(len(text), maxText)], "")); len(data) > 0 && wire.IsText(data) {
		if packet := encode(wire.Properties{}.With(wire.Property{ID: wire.ReasonString, Data: data})); len(packet) <= o.maxPacket {
			return packet
		}
	}
	if packet := encode(nil); len(packet) <= o.maxPacket {
		return packet
	}
	return nil
}
