package stomp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/broker/stomp/wire"
	"postern/message"
)

// propertiesOf returns bytes that are good until the next call.
func (s *session) propertiesOf(frame *wire.Frame) (message.RawProperties, error) {
	p := message.Properties{Headers: s.headers[:0]}
	for i, h := range frame.Headers {
		if slices.ContainsFunc(frame.Headers[:i], func(earlier wire.Header) bool { return earlier.Name == h.Name }) {
			continue
		}
		if err := s.setProperty(&p, h); err != nil {
			return nil, err
		}
	}
	raw, err := p.Append(s.properties[:0])
	clear(p.Headers) // They point into the read buffer.
	if s.headers = p.Headers; err != nil {
		return nil, refuse("Invalid header", "%v", err)
	}
	s.properties = raw
	return raw, nil
}

func (s *session) setProperty(p *message.Properties, h wire.Header) (err error) {
	var n int64
	switch h.Name {
	case "destination", "content-length", "receipt", "transaction":
	case "message-id":
		return refuse("Invalid header", "'message-id' is not allowed on 'SEND'; use 'amqp-message-id'")
	case "persistent":
		if isTrue(h.Value) {
			p.DeliveryMode = message.Persistent
		}
	case "priority":
		n, err = number(h, 8)
		p.Priority, p.Present = uint8(n), p.Present|message.HasPriority
	case "timestamp":
		n, err = number(h, 63)
		p.Timestamp = message.Timestamp(n)
	case "reply-to":
		if p.ReplyTo = h.Value; s.replyQueues[h.Value] != "" {
			p.ReplyTo = s.replyQueues[h.Value]
		}
	default:
		if text := textProperty(p, h.Name); text != nil {
			*text = h.Value
		} else {
			p.Headers = append(p.Headers, message.Field{Name: h.Name, Value: h.Value})
		}
	}
	return err
}

var textProperties = [...]string{"content-type", "content-encoding", "correlation-id", "expiration", "amqp-message-id", "type", "user-id", "app-id"}

func textProperty(p *message.Properties, name string) *string {
	if i := slices.Index(textProperties[:], name); i >= 0 {
		return [...]*string{&p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.Expiration, &p.MessageID, &p.Type, &p.UserID, &p.AppID}[i]
	}
	return nil
}

func (e *encoder) appendProperties(dst []byte, raw message.RawProperties) []byte {
	v := e.version
	p, _ := raw.Decode() // They were checked when the message was published.
	if p.DeliveryMode == message.Persistent {
		dst = append(dst, "persistent:true\n"...)
	}
	if p.Present&^message.HasDeliveryMode == 0 {
		return dst
	}
	if p.Present&message.HasPriority != 0 {
		dst = v.AppendHeader(dst, "priority", strconv.Itoa(int(p.Priority)))
	}
	if p.Present&message.HasTimestamp != 0 {
		dst = v.AppendHeader(dst, "timestamp", strconv.FormatUint(uint64(p.Timestamp), 10))
	}
	if strings.HasPrefix(p.ReplyTo, "/") {
		dst = v.AppendHeader(dst, "reply-to", p.ReplyTo)
	} else if p.ReplyTo != "" {
		dst = v.AppendHeader(dst, "reply-to", prefixReply, p.ReplyTo)
	}
	for _, name := range textProperties {
		if value := *textProperty(&p, name); value != "" {
			dst = v.AppendHeader(dst, name, value)
		}
	}
	for _, field := range p.Headers {
		// Many clients believe the last of a repeated header.
		if text, ok := headerText(field.Value); ok && !isReserved(field.Name) {
			dst = v.AppendHeader(dst, field.Name, text)
		}
	}
	return dst
}

// isReserved reports whether a name is one of a MESSAGE frame's own.
func isReserved(name string) bool {
	switch name {
	case "subscription", "destination", "message-id", "ack", "redelivered", "content-length", "user-id":
		return true
	}
	return false
}

// headerText has no text for tables, arrays and raw bytes.
func headerText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case nil, message.Table, []any, []byte, message.Decimal:
		return "", false
	default:
		return fmt.Sprint(value), true
	}
}
