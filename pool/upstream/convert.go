package upstream

import (
	"fmt"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
)

// toPublishing returns a message's properties and body as the library wants
// them. The body is shared. Every header keeps its exact type. The library has no
// way to send their order, cluster_id, or a property that is present but empty.
func toPublishing(m message.Message) (amqp.Publishing, error) {
	p, err := m.Properties().Decode()
	if err != nil {
		return amqp.Publishing{}, err
	}
	publishing := amqp.Publishing{
		ContentType:     p.ContentType,
		ContentEncoding: p.ContentEncoding,
		DeliveryMode:    p.DeliveryMode,
		Priority:        p.Priority,
		CorrelationId:   p.CorrelationID,
		ReplyTo:         p.ReplyTo,
		Expiration:      p.Expiration,
		MessageId:       p.MessageID,
		Type:            p.Type,
		UserId:          p.UserID,
		AppId:           p.AppID,
		Body:            m.Body(),
	}
	if len(p.Headers) > 0 {
		publishing.Headers = ToTable(p.Headers)
	}
	if p.Present&message.HasTimestamp != 0 {
		publishing.Timestamp = time.Unix(int64(p.Timestamp), 0)
	}
	return publishing, nil
}

// FromDelivery copies a delivery into a message, with the exchange and key that
// it was published with. It fails on headers that nest deeper than [message.MaxDepth].
func FromDelivery(d *amqp.Delivery) (message.Message, error) {
	if len(d.Exchange) > message.MaxName || len(d.RoutingKey) > message.MaxName {
		return message.Message{}, fmt.Errorf("the exchange or routing key is longer than %d bytes", message.MaxName)
	}
	p := message.Properties{
		ContentType:     d.ContentType,
		ContentEncoding: d.ContentEncoding,
		Headers:         fromTable(d.Headers),
		DeliveryMode:    d.DeliveryMode,
		Priority:        d.Priority,
		CorrelationID:   d.CorrelationId,
		ReplyTo:         d.ReplyTo,
		Expiration:      d.Expiration,
		MessageID:       d.MessageId,
		Type:            d.Type,
		UserID:          d.UserId,
		AppID:           d.AppId,
	}
	if !d.Timestamp.IsZero() {
		p.Present, p.Timestamp = message.HasTimestamp, message.Timestamp(d.Timestamp.Unix())
	}
	properties, err := p.Append(nil)
	if err != nil {
		return message.Message{}, err
	}
	return message.New(message.Parts{Exchange: d.Exchange, RoutingKey: d.RoutingKey, Properties: properties, Body: d.Body}), nil
}

// ToTable converts a table. Of fields that share a name it keeps the first, as
// [message.Table.Get] does.
func ToTable(table message.Table) amqp.Table {
	converted := make(amqp.Table, len(table))
	for _, field := range slices.Backward(table) {
		converted[field.Name] = toValue(field.Value)
	}
	return converted
}

// fromTable converts a table that the library decoded, ordering it by name.
func fromTable(table amqp.Table) message.Table {
	converted := make(message.Table, 0, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		converted = append(converted, message.Field{Name: name, Value: fromValue(table[name])})
	}
	return converted
}

func toValue(value any) any {
	switch v := value.(type) {
	case message.Table:
		return ToTable(v)
	case []any:
		return convertEach(v, toValue)
	case message.Decimal:
		return amqp.Decimal{Scale: v.Scale, Value: int32(v.Value)}
	case message.Timestamp:
		return time.Unix(int64(v), 0)
	}
	return value
}

func fromValue(value any) any {
	switch v := value.(type) {
	case amqp.Table:
		return fromTable(v)
	case []any:
		return convertEach(v, fromValue)
	case amqp.Decimal:
		return message.Decimal{Scale: v.Scale, Value: uint32(v.Value)}
	case time.Time:
		return message.Timestamp(v.Unix())
	case []byte:
		return append([]byte{}, v...) // never nil, so that equal tables compare equal
	}
	return value
}

func convertEach(array []any, convert func(any) any) []any {
	converted := make([]any, len(array))
	for i, element := range array {
		converted[i] = convert(element)
	}
	return converted
}
