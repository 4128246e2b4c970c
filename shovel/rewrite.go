package shovel

import (
	"time"

	"postern/broker"
	"postern/message"
)

// propertiesOf is for messages that a broker has checked.
func propertiesOf(m message.Message) message.Properties {
	p, _ := m.Properties().Decode()
	return p
}

// isMandatory reports whether a message must reach a queue. A dest-queue that has
// gone must always be noticed, so that it is declared again.
func (s *spec) isMandatory(m message.Message) bool {
	return s.mandatory || s.sink.queue != "" || broker.IsMandatory(m)
}

// rewrite returns a message as it is to be sent, which is mostly as it came.
func (s *spec) rewrite(m message.Message) message.Message {
	parts := m.Parts()
	if s.sink.queue != "" {
		parts.Exchange, parts.RoutingKey = "", s.sink.queue
	} else {
		parts.Exchange, parts.RoutingKey = valueOr(s.sink.exchange, parts.Exchange), valueOr(s.sink.key, parts.RoutingKey)
	}
	blindCopies := broker.BlindCopies(m)
	switch {
	case blindCopies != nil || s.forwardHeaders || s.timestampHeader || len(s.properties) > 0 || s.namesKey() && hasCopies(m):
		parts.Properties = s.rewriteProperties(m, blindCopies)
	case parts.Exchange == m.Exchange() && parts.RoutingKey == m.RoutingKey() && (len(parts.Annotations) == 0 || s.sink.kind != here):
		return m
	}
	parts.Annotations = nil
	return message.New(parts)
}

// namesKey reports whether the shovel replaces a message's routing keys. Those in
// CC must then go too, or they would take it where its publisher may not write,
// or back to its source.
func (s *spec) namesKey() bool { return s.sink.queue != "" || s.sink.key != nil }

func hasCopies(m message.Message) (found bool) {
	var summary message.Summary
	if m.Properties().Has(message.HasHeaders) && m.Properties().Summarize(&summary) == nil {
		_, found = summary.Headers.Get("CC")
	}
	return found
}

func valueOr(value *string, fallback string) string {
	if value == nil {
		return fallback
	}
	return *value
}

func (s *spec) rewriteProperties(m message.Message, blindCopies []any) message.RawProperties {
	p := propertiesOf(m)
	for _, set := range s.properties {
		set(&p)
	}
	if s.namesKey() {
		p.Headers = p.Headers.Without("CC")
	} else if blindCopies != nil && s.routesAfresh() {
		p.Headers = p.Headers.With("BCC", blindCopies)
	}
	if s.forwardHeaders {
		earlier, _ := p.Headers.Get("x-shovelled")
		hops, _ := earlier.([]any)
		p.Headers = p.Headers.With("x-shovelled", append([]any{s.hop()}, hops...))
	}
	if s.timestampHeader {
		p.Headers = p.Headers.With("x-shovelled-timestamp", time.Now().Unix())
	}
	raw, _ := p.Append(nil) // They were decoded, and what was added was checked.
	return raw
}

// routesAfresh is true if the source's messages are yet to be routed as their
// publishers meant, blind copies included.
func (s *spec) routesAfresh() bool {
	return (s.source.queue == broker.OutboxQueue || s.source.queue == broker.ParkedQueue) &&
		s.sink.kind != webhook && s.sink.exchange == nil
}

// hop is the shovel's entry in x-shovelled.
func (s *spec) hop() message.Table {
	hop := message.Table{
		{Name: "shovelled-by", Value: "postern"}, {Name: "shovel-type", Value: "dynamic"},
		{Name: "shovel-name", Value: s.name}, {Name: "shovel-vhost", Value: s.vhost},
	}
	return s.sink.describe(s.source.describe(hop, "src-"), "dest-")
}

func (e *end) describe(table message.Table, prefix string) message.Table {
	add := func(name string, value *string) {
		if value != nil {
			table = append(table, message.Field{Name: prefix + name, Value: *value})
		}
	}
	add("uri", &e.shown)
	if e.queue != "" {
		add("queue", &e.queue)
	}
	add("exchange", e.exchange)
	add("exchange-key", e.key)
	return table
}
