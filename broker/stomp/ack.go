package stomp

import (
	"strconv"
	"strings"

	"postern/broker/stomp/wire"
)

// idSeparator divides a message's id: consumer tag, session and delivery tag.
const idSeparator = "@@"

// settle carries out an ACK or a NACK.
func (s *session) settle(frame *wire.Frame) error {
	header := "message-id"
	if s.out.version == wire.V12 {
		header = "id"
	}
	id, ok := frame.Lookup(header)
	if !ok {
		return refuse("Missing header", "%q must include the %q header", frame.Command, header)
	}
	rest, digits, _ := strings.CutLast(id, idSeparator)
	consumerTag, session, _ := strings.CutLast(rest, idSeparator)
	tag, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || tag == 0 || session != s.out.session {
		return refuse("Invalid header", "%q must include a valid %q header, from a MESSAGE of this session", frame.Command, header)
	}
	sub := s.subscriptions[consumerTag]
	cumulative := sub != nil && sub.cumulative
	if frame.Command == "ACK" {
		s.channel.Ack(tag, cumulative)
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.channel.Reject(tag, cumulative, !strings.EqualFold(frame.Get("requeue"), "false"))
}
