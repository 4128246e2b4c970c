package client

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A Format writes one message out.
type Format func(io.Writer, *amqp.Delivery) error

// ParseFormat returns the format with this name.
func ParseFormat(name string) (Format, error) {
	switch name {
	case "lines":
		return writeLine, nil
	case "raw":
		return writeRaw, nil
	case "json":
		return writeJSON, nil
	}
	return nil, fmt.Errorf("unknown format %q; use lines, raw or json", name)
}

func writeRaw(w io.Writer, d *amqp.Delivery) error {
	_, err := w.Write(d.Body)
	return err
}

func writeLine(w io.Writer, d *amqp.Delivery) error {
	line := d.Body
	if len(line) == 0 || line[len(line)-1] != '\n' {
		line = append(line, '\n')
	}
	_, err := w.Write(line)
	return err
}

// writeJSON uses the gateway's names for the properties.
func writeJSON(w io.Writer, d *amqp.Delivery) error {
	object := struct {
		Exchange        string  `json:"exchange"`
		RoutingKey      string  `json:"routing_key"`
		Redelivered     bool    `json:"redelivered,omitzero"`
		AppID           string  `json:"app_id,omitzero"`
		ContentEncoding string  `json:"content_encoding,omitzero"`
		ContentType     string  `json:"content_type,omitzero"`
		CorrelationID   string  `json:"correlation_id,omitzero"`
		DeliveryMode    uint8   `json:"delivery_mode,omitzero"`
		Expiration      string  `json:"expiration,omitzero"`
		Headers         any     `json:"headers,omitzero"`
		MessageID       string  `json:"message_id,omitzero"`
		Priority        uint8   `json:"priority,omitzero"`
		ReplyTo         string  `json:"reply_to,omitzero"`
		Timestamp       any     `json:"timestamp,omitzero"`
		Type            string  `json:"type,omitzero"`
		UserID          string  `json:"user_id,omitzero"`
		Body            *string `json:"body,omitzero"`
		BodyBase64      []byte  `json:"body_base64,omitzero"`
	}{
		Exchange: d.Exchange, RoutingKey: d.RoutingKey, Redelivered: d.Redelivered, AppID: d.AppId,
		ContentEncoding: d.ContentEncoding, ContentType: d.ContentType, CorrelationID: d.CorrelationId,
		DeliveryMode: d.DeliveryMode, Expiration: d.Expiration, MessageID: d.MessageId, Priority: d.Priority,
		ReplyTo: d.ReplyTo, Type: d.Type, UserID: d.UserId,
	}
	if len(d.Headers) > 0 {
		object.Headers = encodable(d.Headers)
	}
	if !d.Timestamp.IsZero() {
		object.Timestamp = encodable(d.Timestamp)
	}
	if utf8.Valid(d.Body) {
		object.Body = new(string(d.Body))
	} else {
		object.BodyBase64 = d.Body
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// encodable replaces what encoding/json may refuse, so that no message can jam
// its queue: times become Unix seconds, and NaN and the infinities text.
func encodable(value any) any {
	switch v := value.(type) {
	case amqp.Table:
		for name, field := range v {
			v[name] = encodable(field)
		}
	case []any:
		for i, element := range v {
			v[i] = encodable(element)
		}
	case time.Time:
		return v.Unix()
	case float32, float64:
		if _, err := json.Marshal(v); err != nil {
			return fmt.Sprint(v)
		}
	}
	return value
}
