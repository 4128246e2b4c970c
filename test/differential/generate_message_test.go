//go:build integration

package differential

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"postern/broker/amqp/wire"
	"postern/message"
)

func (g *generator) publishMethod(place) wire.Method {
	m := &wire.BasicPublish{RoutingKey: g.queueAsKey(), Mandatory: g.chance(30), Immediate: g.errs() && g.chance(5)}
	switch binding := pick(g, g.bindings...); {
	case len(g.replyTo) > 0 && g.chance(40):
		// Postern returns a mandatory reply to a caller who has left, on purpose.
		m.RoutingKey, m.Mandatory = pick(g, g.replyTo...), false
	case g.errs() && g.chance(50):
		m.Exchange, m.RoutingKey = g.someExchange(), pick(g, routingKeys...)
	case binding != nil && (g.routing && g.chance(70) || g.chance(25)):
		source := field(binding, "Source")
		if !source.IsValid() {
			source = field(binding, "Exchange")
		}
		if x := g.exchanges[source.String()]; x != nil && !x.Internal || slices.Contains(builtIn, source.String()) || g.errs() {
			m.Exchange, m.RoutingKey = source.String(), pick(g, pick(g, routingKeys...), field(binding, "RoutingKey").String())
		}
	}
	return m
}

func (g *generator) queueAsKey() string {
	if g.chance(5) {
		return "missing"
	}
	return pick(g, slices.DeleteFunc(sortedKeys(g.queues), isPartner)...)
}

func (g *generator) withContent(p place, m *wire.BasicPublish) command {
	g.published++
	c := command{method: m, body: fmt.Sprintf("%03d", g.published) + strings.Repeat(".", pick(g, 0, 0, 0, 5, 12))}
	if g.chance(2) {
		c.body += strings.Repeat("large", frameMax/2)
	} else if !g.quorum && g.chance(2) {
		c.body = ""
	}
	properties := &c.properties
	properties.DeliveryMode = pick[uint8](g, 0, 0, 1, 2)
	properties.Headers = g.headers(m.Exchange)
	// On RabbitMQ, a quorum queue gives normal messages a share beside high ones.
	if g.priorities && g.chance(70) {
		if properties.Priority = pick[uint8](g, 0, 1, 2, 3, 4); !g.quorum && g.chance(20) {
			properties.Priority = 200
		}
		properties.Present |= message.HasPriority
	}
	if g.expiry && g.chance(25) {
		// RabbitMQ can miss the expiry of a priority or quorum queue's first message.
		if properties.Expiration = strconv.Itoa(longTime); !g.priorities && !g.quorum {
			properties.Expiration = strconv.Itoa(pick(g, 0, longTime))
		}
	}
	if g.rpc && (g.channel(p).awaitsReplies() && g.chance(60) || g.errs()) {
		properties.ReplyTo = directReplyTo
	}
	if g.chance(8) {
		if properties.UserID = g.realm.owner; p.connection == limitedConnection {
			properties.UserID = g.realm.limited
		}
	}
	if g.chance(6) {
		g.addPlainProperties(properties)
	}
	for g.errs() && g.chance(50) {
		g.spoilProperties(properties)
	}
	return c
}

func (g *generator) addPlainProperties(p *message.Properties) {
	for _, text := range []*string{&p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.MessageID, &p.Type, &p.AppID, &p.ClusterID} {
		*text = pick(g, "", "text", "é\x00\xff")
	}
	if p.ReplyTo == "" {
		p.ReplyTo = pick(g, "", "replies")
	}
	p.Timestamp, p.DeliveryMode = pick[message.Timestamp](g, 0, 1_700_000_000, math.MaxUint64), pick[uint8](g, 0, 1, 2, 3)
	p.Present |= pick(g, 0, message.HasHeaders, message.HasContentType|message.HasTimestamp|message.HasDeliveryMode)
}

func (g *generator) spoilProperties(p *message.Properties) {
	switch g.IntN(3) {
	case 0:
		p.UserID = pick(g, "", "somebody")
		p.Present |= message.HasUserID
	case 1:
		p.Expiration = pick(g, "", "soon", "-1", "1.5", "10 s", " 1", "315360000001", "99999999999999999999")
		p.Present |= message.HasExpiration
	case 2:
		p.Headers = p.Headers.With(pick(g, "CC", "BCC"), pick[any](g, "q1", int32(1), nil, message.Table{}))
	}
}

func (g *generator) headers(exchange string) (headers message.Table) {
	if exchange != "" && g.chance(50) {
		headers = g.matchableHeaders()
	}
	for g.chance(10) {
		headers = headers.With(pick(g, "z", "m", "x-custom", ""), g.anyValue(2))
	}
	for g.extraKeys && g.chance(35) {
		keys := []any{}
		for g.chance(65) {
			keys = append(keys, pick[any](g, g.queueAsKey(), g.queueAsKey(), pick(g, routingKeys...), pick(g, routingKeys...), int32(1)))
		}
		headers = headers.With(pick(g, "CC", "BCC"), keys)
	}
	// A client that publishes a dead letter again sends these along.
	if g.deadLetters != noDeadLetters && g.chance(4) {
		death := table("count", int64(7), "reason", "expired", "queue", "q0")
		headers = append(headers, table("x-death", []any{death}, "x-first-death-queue", "elsewhere")...)
	}
	return headers
}

func (g *generator) matchableHeaders() (headers message.Table) {
	for _, name := range []string{"h", "g", "x-h"} {
		if g.chance(45) {
			headers = headers.With(name, pick[any](g, "1", "1", "1", g.integer(1), g.integer(1), 1.0, []byte("1"), true, nil))
		}
	}
	return headers
}

// integer returns n in any type that holds it.
func (g *generator) integer(n int) any {
	for {
		value := pick[any](g, int8(n), uint8(n), int16(n), uint16(n), int32(n), uint32(n), int64(n))
		if held, _ := message.Integer(value); held == int64(n) {
			return value
		}
	}
}

func (g *generator) anyValue(depth int) any {
	if depth > 0 && g.chance(25) {
		return pick[any](g, []any{g.anyValue(depth - 1), g.anyValue(depth - 1)}, table("z", g.anyValue(depth-1), "a", g.anyValue(depth-1)))
	}
	return pick[any](g, true, int8(-8), uint8(200), int16(-300), uint16(60000), int32(-70000), uint32(4e9), int64(math.MinInt64),
		float32(1.5), -2.25, message.Decimal{Scale: 2, Value: 314}, message.Timestamp(1e9), "text", "", []byte{0, 255}, nil)
}
