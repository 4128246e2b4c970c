package shovel

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"postern/message"
)

// overrides are the properties that a shovel sets in every message.
type overrides []func(*message.Properties)

// override returns a reader that adds to o. The flag keeps a zero value on the wire.
func override[T any](o *overrides, flag message.Flags, read func(*T) reader, field func(*message.Properties) *T) reader {
	return func(data json.RawMessage) error {
		var value T
		*o = append(*o, func(p *message.Properties) { *field(p), p.Present = value, p.Present|flag })
		return read(&value)(data)
	}
}

func (o *overrides) read(value json.RawMessage) error {
	type properties = message.Properties
	mode := func(into *uint8) reader { return integer(into, message.Transient, message.Persistent) }
	priority := func(into *uint8) reader { return integer(into, 0, math.MaxUint8) }
	timestamp := func(into *message.Timestamp) reader { return integer(into, 0, math.MaxInt64) }
	values, err := object(value)
	if err != nil {
		return err
	}
	err = readAll(values, map[string]reader{
		"content_type":     override(o, message.HasContentType, name, func(p *properties) *string { return &p.ContentType }),
		"content_encoding": override(o, message.HasContentEncoding, name, func(p *properties) *string { return &p.ContentEncoding }),
		"delivery_mode":    override(o, message.HasDeliveryMode, mode, func(p *properties) *uint8 { return &p.DeliveryMode }),
		"priority":         override(o, message.HasPriority, priority, func(p *properties) *uint8 { return &p.Priority }),
		"correlation_id":   override(o, message.HasCorrelationID, name, func(p *properties) *string { return &p.CorrelationID }),
		"reply_to":         override(o, message.HasReplyTo, name, func(p *properties) *string { return &p.ReplyTo }),
		"expiration":       override(o, message.HasExpiration, expiration, func(p *properties) *string { return &p.Expiration }),
		"message_id":       override(o, message.HasMessageID, name, func(p *properties) *string { return &p.MessageID }),
		"timestamp":        override(o, message.HasTimestamp, timestamp, func(p *properties) *message.Timestamp { return &p.Timestamp }),
		"type":             override(o, message.HasType, name, func(p *properties) *string { return &p.Type }),
		"user_id":          override(o, message.HasUserID, name, func(p *properties) *string { return &p.UserID }),
		"app_id":           override(o, message.HasAppID, name, func(p *properties) *string { return &p.AppID }),
		"cluster_id":       override(o, message.HasClusterID, name, func(p *properties) *string { return &p.ClusterID }),
	})
	if err != nil {
		return fmt.Errorf("is wrong: %w", err)
	}
	return nil
}

func expiration(into *string) reader {
	return func(value json.RawMessage) error {
		err := name(into)(value)
		if _, notDigits := strconv.ParseUint(*into, 10, 63); err != nil || notDigits != nil {
			return errors.New(`must be milliseconds in a string, such as "60000"`)
		}
		return nil
	}
}
