package stomp

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
)

// A refusal becomes an ERROR frame, after which the connection is closed. Its
// summary is RabbitMQ's, where that has one.
type refusal struct {
	summary, detail string
	header          wire.Header // says what it is about, unless it has no name
}

func (r *refusal) Error() string { return r.summary + ": " + r.detail }

func refuse(summary, format string, args ...any) *refusal {
	return &refusal{summary: summary, detail: fmt.Sprintf(format, args...)}
}

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	e := broker.AsError(err)
	return &refusal{summary: strings.ToLower(e.Code.String()), detail: e.Error()}
}

func unreadable(err error) *refusal {
	if errors.Is(err, wire.ErrTooLarge) {
		return refuse("Frame too large", "%v", err)
	}
	return refuse("Malformed frame", "The frame is %v", err)
}

// blame makes an error of a frame's handling name the frame's receipt.
func blame(frame *wire.Frame, err error) error {
	if err == nil || errors.Is(err, errGoodbye) || errors.Is(err, net.ErrClosed) {
		return err
	}
	r := asRefusal(err)
	if id, ok := frame.Lookup("receipt"); ok && r.header.Name == "" {
		r.header = wire.Header{Name: "receipt-id", Value: strings.Clone(id)}
	}
	return r
}
