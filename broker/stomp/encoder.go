package stomp

import (
	"strconv"
	"strings"
	"unsafe"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/stomp/wire"
)

const versions = "1.0,1.1,1.2"

// An encoder writes the server's frames.
type encoder struct {
	link    *frontend.Link
	version wire.Version
	session string
}

// AppendHeartbeat implements [frontend.Encoder].
func (*encoder) AppendHeartbeat(dst []byte) []byte { return append(dst, '\n') }

// AppendEvent implements [frontend.Encoder].
func (e *encoder) AppendEvent(dst []byte, event *broker.Event) []byte {
	switch event.Kind {
	case broker.Delivered:
		return e.appendMessage(dst, event)
	case broker.Cancelled:
		e.link.HangUpSoon()
		r := refuse("Server cancelled subscription", "The subscription's queue is gone, or may no longer be read")
		r.header = wire.Header{Name: "subscription", Value: event.Consumer.Tag()[len(tagOfID):]}
		return e.appendError(dst, r)
	case broker.ChannelClosed:
		e.link.HangUpSoon()
		return e.appendError(dst, asRefusal(event.Channel.Err()))
	default:
		return e.appendError(dst, asRefusal(e.link.Session().Err()))
	}
}

func (e *encoder) appendError(dst []byte, r *refusal) []byte {
	dst = e.version.AppendHeader(wire.AppendCommand(dst, "ERROR"), "message", r.summary)
	dst = append(dst, "content-type:text/plain\nversion:"+versions+"\n"...)
	if r.header.Name != "" {
		dst = e.version.AppendHeader(dst, r.header.Name, r.header.Value)
	}
	return wire.AppendBody(dst, []byte(r.detail))
}

func (e *encoder) appendReceipt(dst []byte, id string) []byte {
	return wire.AppendBody(e.version.AppendHeader(wire.AppendCommand(dst, "RECEIPT"), "receipt-id", id), nil)
}

func (e *encoder) appendMessage(dst []byte, event *broker.Event) []byte {
	v, tag := e.version, event.Consumer.Tag()
	dst = wire.AppendCommand(dst, "MESSAGE")
	if id, ok := strings.CutPrefix(tag, tagOfID); ok {
		dst = v.AppendHeader(dst, "subscription", id)
	}
	dst = e.appendDestination(dst, event.Message)
	digits := strconv.AppendUint(make([]byte, 0, 20), event.Tag, 10)
	idStart := len(dst) + len("message-id")
	dst = v.AppendHeader(dst, "message-id", tag, idSeparator, e.session, idSeparator, unsafe.String(&digits[0], len(digits)))
	if id := dst[idStart:]; v == wire.V12 && !event.Consumer.NoAck() {
		dst = append(append(dst, "ack"...), id...)
	}
	dst = v.AppendHeader(dst, "redelivered", strconv.FormatBool(event.Redelivered))
	return wire.AppendBody(e.appendProperties(dst, event.Message.Properties()), event.Message.Body())
}
