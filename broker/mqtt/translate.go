package mqtt

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"postern/broker/mqtt/wire"
	"postern/message"
)

const (
	headerResponseTopic = "x-reply-to-topic"
	headerCorrelation   = "x-correlation-id"

	// maxProperties keeps a message's properties within AMQP's usual frame.
	maxProperties = 120 << 10
	// maxTTL is the longest expiration that the broker takes, in seconds.
	maxTTL = 315_360_000
)

// modes are the properties of a message that has no others, by QoS.
var modes = [...]message.RawProperties{modeOnly(message.Transient), modeOnly(message.Persistent), modeOnly(message.Persistent)}

func modeOnly(mode uint8) message.RawProperties {
	raw, _ := (&message.Properties{DeliveryMode: mode}).Append(nil)
	return raw
}

// A translator makes messages of PUBLISH packets. It holds only scratch space.
type translator struct {
	topic, key []byte // the last ones, which often repeat

	properties, forwarded, annotations []byte
}

// message takes a publisher's client id only if No Local may need it.
func (t *translator) message(p *wire.Publish, publisher []byte) (m message.Message, err error) {
	if !bytes.Equal(t.topic, p.Topic) {
		t.topic = append(t.topic[:0], p.Topic[:min(len(p.Topic), message.MaxName+1)]...)
		t.key = appendKey(t.key[:0], t.topic)
	}
	if len(t.key) > message.MaxName {
		return m, wire.TopicNameInvalid.Errorf("the topic %.40q... is too long for a routing key of %d bytes", t.topic, message.MaxName)
	}
	properties, n := modes[p.QoS], notes{exactlyOnce: p.QoS == 2, retain: p.Retain, publisher: publisher}
	if len(p.Properties) > 0 {
		if properties, err = t.translateProperties(p, &n); err != nil {
			return m, err
		}
	}
	t.annotations = n.appendTo(t.annotations[:0])
	return message.New(message.Parts{
		Exchange: exchange, RoutingKey: string(t.key), Properties: properties, Annotations: t.annotations, Body: p.Payload,
	}), nil
}

// translateProperties returns what other protocols see, and notes the originals.
func (t *translator) translateProperties(p *wire.Publish, n *notes) (_ message.RawProperties, err error) {
	if len(p.Properties) > maxProperties {
		return nil, errPropertiesTooLarge
	}
	amqp := message.Properties{DeliveryMode: min(p.QoS+1, message.Persistent)}
	n.properties = t.forwarded[:0]
	for property := range p.Properties.All() {
		switch data := property.Data; property.ID {
		case wire.TopicAlias, wire.WillDelay:
			continue
		case wire.SubscriptionIdentifier:
			return nil, wire.ProtocolError.Errorf("a client's PUBLISH has a subscription identifier")
		case wire.MessageExpiry:
			if amqp.Expiration = expiration(property.Number); property.Number > maxTTL {
				n.expiry = property.Number
			}
			continue
		case wire.ContentType:
			if len(data) <= message.MaxName {
				amqp.ContentType = string(data)
			}
		case wire.ResponseTopic:
			amqp.Headers = append(amqp.Headers, message.Field{Name: headerResponseTopic, Value: string(appendKey(nil, data))})
		case wire.CorrelationData:
			if len(data) <= message.MaxName && wire.IsText(data) {
				amqp.CorrelationID = string(data)
			} else {
				amqp.Headers = append(amqp.Headers, message.Field{Name: headerCorrelation, Value: data})
			}
		case wire.UserProperty:
			if name := string(property.Name); len(name) <= message.MaxName && !slices.Contains(reservedHeaders, name) {
				amqp.Headers = append(amqp.Headers, message.Field{Name: name, Value: string(data)})
			}
		}
		n.properties = n.properties.With(property)
	}
	if len(amqp.Headers) > 1 { // Of several with one name, the first counts.
		amqp.Headers = slices.CompactFunc(amqp.Headers.Sorted(), func(a, b message.Field) bool { return a.Name == b.Name })
	}
	t.forwarded = n.properties
	if t.properties, err = amqp.Append(t.properties[:0]); len(t.properties) > maxProperties {
		return nil, errPropertiesTooLarge
	}
	return t.properties, err
}

var (
	// reservedHeaders mean something else in AMQP than a user property could.
	reservedHeaders = []string{"CC", "BCC", headerResponseTopic, headerCorrelation}

	errPropertiesTooLarge = wire.QuotaExceeded.Errorf("a message's properties are over the limit of %d KiB", maxProperties>>10)
)

func expiration(seconds uint32) string {
	return strconv.FormatInt(int64(min(seconds, maxTTL))*1000, 10)
}

// lifetime returns the seconds that a message had to live when it was enqueued.
func lifetime(summary *message.Summary, n *notes) (seconds uint32, expires bool) {
	if summary.Present&message.HasExpiration == 0 {
		return 0, false
	}
	milliseconds, _ := strconv.ParseInt(summary.Expiration, 10, 64)
	return max(uint32((milliseconds+999)/1000), n.expiry), true
}

// appendProperties appends those of a message that another protocol published,
// leaving out what MQTT cannot express.
func appendProperties(dst wire.Properties, m message.Message) wire.Properties {
	if !m.Properties().Has(message.HasContentType | message.HasCorrelationID | message.HasHeaders) {
		return dst
	}
	amqp, _ := m.Properties().Decode()
	if contentType := []byte(amqp.ContentType); len(contentType) > 0 && wire.IsText(contentType) {
		dst = dst.With(wire.Property{ID: wire.ContentType, Data: contentType})
	}
	correlation := []byte(amqp.CorrelationID)
	if len(correlation) == 0 {
		value, _ := amqp.Headers.Get(headerCorrelation)
		correlation, _ = headerText(value)
	}
	if len(correlation) > 0 && len(correlation) <= wire.MaxString {
		dst = dst.With(wire.Property{ID: wire.CorrelationData, Data: correlation})
	}
	value, _ := amqp.Headers.Get(headerResponseTopic)
	if key, _ := headerText(value); len(key) > 0 && len(key) <= message.MaxName {
		dst = dst.With(wire.Property{ID: wire.ResponseTopic, Data: appendTopic(nil, string(key))})
	}
	for _, header := range amqp.Headers {
		name := []byte(header.Name)
		if text, ok := headerText(header.Value); ok && wire.IsText(name) && wire.IsText(text) && !slices.Contains(reservedHeaders, header.Name) {
			dst = dst.With(wire.Property{ID: wire.UserProperty, Name: name, Data: text})
		}
	}
	return dst
}

func headerText(value any) (text []byte, ok bool) {
	switch v := value.(type) {
	case nil:
		return nil, true
	case []byte:
		return v, true
	case message.Decimal:
		return strconv.AppendFloat(nil, float64(v.Value)/math.Pow10(int(v.Scale)), 'f', int(v.Scale), 64), true
	case message.Table, []any:
		return nil, false
	}
	return fmt.Append(nil, value), true
}
