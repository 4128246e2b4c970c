package management

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"unicode/utf8"

	"postern/broker/definitions"
	"postern/message"
)

// properties are a message's, as RabbitMQ's API writes them in JSON.
type properties struct{ message.Properties }

type textProperty struct {
	name  string
	flag  message.Flags
	value *string
}

func (p *properties) texts() []textProperty {
	return []textProperty{
		{"content_type", message.HasContentType, &p.ContentType},
		{"content_encoding", message.HasContentEncoding, &p.ContentEncoding},
		{"correlation_id", message.HasCorrelationID, &p.CorrelationID},
		{"reply_to", message.HasReplyTo, &p.ReplyTo},
		{"expiration", message.HasExpiration, &p.Expiration},
		{"message_id", message.HasMessageID, &p.MessageID},
		{"type", message.HasType, &p.Type},
		{"user_id", message.HasUserID, &p.UserID},
		{"app_id", message.HasAppID, &p.AppID},
		{"cluster_id", message.HasClusterID, &p.ClusterID},
	}
}

// UnmarshalJSON passes over names that are no property, as RabbitMQ does.
func (p *properties) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if !isNothing(data) && json.Unmarshal(data, &given) != nil {
		return fmt.Errorf("properties must be an object, such as %s", `{"delivery_mode":2}`)
	}
	// take reads one property, if it is there. The first fault is the one to report.
	var fault error
	take := func(name string, flag message.Flags, into any, kind string) {
		if value := given[name]; value != nil && string(value) != "null" && fault == nil {
			if p.Present |= flag; json.Unmarshal(value, into) != nil {
				fault = fmt.Errorf("the property %s must be %s", name, kind)
			}
		}
	}
	integer := func(name string, flag message.Flags, most number) (n number) {
		if take(name, flag, &n, "a whole number"); n < 0 || n > most {
			fault = fmt.Errorf("the property %s must be from 0 to %d", name, most)
		}
		return n
	}
	for _, text := range p.texts() {
		take(text.name, text.flag, text.value, "a string")
	}
	var headers table
	take("headers", message.HasHeaders, &headers, "an object, with names of at most 255 bytes, numbers that fit 64 bits, and nested at most 32 deep")
	p.Headers = headers.Table
	p.DeliveryMode = uint8(integer("delivery_mode", message.HasDeliveryMode, math.MaxUint8))
	p.Priority = uint8(integer("priority", message.HasPriority, math.MaxUint8))
	p.Timestamp = message.Timestamp(integer("timestamp", message.HasTimestamp, math.MaxInt64))
	return fault
}

func describeProperties(raw message.RawProperties) object {
	decoded, _ := raw.Decode() // The broker admits none that do not decode.
	p, o := properties{decoded}, object{}
	add := func(name string, flag message.Flags, value any) {
		if raw.Has(flag) {
			o = append(o, member{name, value})
		}
	}
	for _, text := range p.texts() {
		add(text.name, text.flag, *text.value)
	}
	add("delivery_mode", message.HasDeliveryMode, int(p.DeliveryMode))
	add("priority", message.HasPriority, int(p.Priority))
	add("timestamp", message.HasTimestamp, uint64(p.Timestamp))
	add("headers", message.HasHeaders, definitions.PlainTable(p.Headers))
	return o
}

// describeMessage gives at most truncate bytes of the body, as text if it may and can.
func describeMessage(m message.Message, truncate int, mayBeText bool) object {
	body := m.Body()
	shown := body[:min(truncate, len(body))]
	whole := shown // up to the last whole character
	for len(whole) > 0 && len(whole) < len(body) && !utf8.RuneStart(body[len(whole)]) && len(shown)-len(whole) < utf8.UTFMax-1 {
		whole = whole[:len(whole)-1]
	}
	o := object{
		{"exchange", m.Exchange()}, {"routing_key", m.RoutingKey()}, {"properties", describeProperties(m.Properties())},
		{"payload_bytes", len(body)},
	}
	if mayBeText && utf8.Valid(whole) {
		return append(o, member{"payload_encoding", "string"}, member{"payload", string(whole)})
	}
	return append(o, member{"payload_encoding", "base64"}, member{"payload", base64.StdEncoding.EncodeToString(shown)})
}
