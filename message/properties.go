package message

import (
	"encoding/binary"
	"fmt"
)

// Delivery modes.
const (
	Transient  uint8 = 1
	Persistent uint8 = 2
)

// Flags say which properties a message has, as on the wire.
type Flags uint16

// One flag for each property, in wire order.
const (
	HasContentType Flags = 1 << (15 - iota)
	HasContentEncoding
	HasHeaders
	HasDeliveryMode
	HasPriority
	HasCorrelationID
	HasReplyTo
	HasExpiration
	HasMessageID
	HasTimestamp
	HasType
	HasUserID
	HasAppID
	HasClusterID
)

// Properties are AMQP's basic properties, decoded. A zero value is left out of
// the wire form unless Present has its flag.
type Properties struct {
	Present Flags

	ContentType     string
	ContentEncoding string
	Headers         Table
	DeliveryMode    uint8
	Priority        uint8
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Timestamp       Timestamp
	Type            string
	UserID          string
	AppID           string
	ClusterID       string
}

// Append appends the properties in wire form. It fails on a string over
// MaxName, or on headers that [Table.Append] refuses.
func (p *Properties) Append(dst []byte) (RawProperties, error) {
	w := propertyWriter{out: append(dst, 0, 0), flags: p.Present}
	w.text(HasContentType, "content_type", p.ContentType)
	w.text(HasContentEncoding, "content_encoding", p.ContentEncoding)
	if w.include(HasHeaders, len(p.Headers) > 0) {
		w.out, w.err = appendSized(w.out, p.Headers.Append)
	}
	w.octet(HasDeliveryMode, p.DeliveryMode)
	w.octet(HasPriority, p.Priority)
	w.text(HasCorrelationID, "correlation_id", p.CorrelationID)
	w.text(HasReplyTo, "reply_to", p.ReplyTo)
	w.text(HasExpiration, "expiration", p.Expiration)
	w.text(HasMessageID, "message_id", p.MessageID)
	if w.include(HasTimestamp, p.Timestamp != 0) {
		w.out = binary.BigEndian.AppendUint64(w.out, uint64(p.Timestamp))
	}
	w.text(HasType, "type", p.Type)
	w.text(HasUserID, "user_id", p.UserID)
	w.text(HasAppID, "app_id", p.AppID)
	w.text(HasClusterID, "cluster_id", p.ClusterID)
	if w.err != nil {
		return nil, w.err
	}
	binary.BigEndian.PutUint16(w.out[len(dst):], uint16(w.flags))
	return w.out, nil
}

type propertyWriter struct {
	out   []byte
	flags Flags
	err   error
}

func (w *propertyWriter) include(flag Flags, nonZero bool) bool {
	if nonZero {
		w.flags |= flag
	}
	return w.flags&flag != 0 && w.err == nil
}

func (w *propertyWriter) octet(flag Flags, value uint8) {
	if w.include(flag, value != 0) {
		w.out = append(w.out, value)
	}
}

func (w *propertyWriter) text(flag Flags, name, value string) {
	if !w.include(flag, value != "") {
		return
	}
	if len(value) > MaxName {
		w.err = fmt.Errorf("%s is %d bytes long; the limit is %d", name, len(value), MaxName)
		return
	}
	w.out = appendShort(w.out, value)
}
