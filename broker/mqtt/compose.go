package mqtt

import (
	"bytes"
	"strings"
	"time"

	"postern/broker/mqtt/wire"
	"postern/message"
)

// compose fills in all but the packet id, and reports whether the client is to
// have the message.
func (o *output) compose(d *delivery, p *wire.Publish) bool {
	var summary message.Summary
	_ = d.message.Properties().Summarize(&summary) // The broker has checked them.
	n := notesOf(d.message)
	if summary.DeliveryMode == message.Persistent && d.tag != 0 {
		if p.QoS = 1; n.exactlyOnce {
			p.QoS = 2
		}
	}
	p.Properties = o.properties[:0]
	if !o.applySubscriptions(d, &n, p) {
		return false
	}
	p.Topic, p.Payload = o.matcher.topic, d.message.Body()
	if seconds, expires := lifetime(&summary, &n); expires {
		waited := d.waited
		if !d.since.IsZero() {
			if waited += uint32(time.Since(d.since) / time.Second); waited > d.waited && waited >= seconds {
				return false
			}
		}
		p.Properties = p.Properties.WithNumber(wire.MessageExpiry, seconds-min(waited, seconds))
	}
	if len(n.properties) > 0 {
		p.Properties = append(p.Properties, n.properties...)
	} else if o.version == wire.V5 {
		p.Properties = appendProperties(p.Properties, d.message)
	}
	o.properties = p.Properties
	return true
}

// applySubscriptions lowers the QoS to the highest that was granted, sets the
// flags and identifiers, and reports whether any subscription wants the message.
func (o *output) applySubscriptions(d *delivery, n *notes, p *wire.Publish) (wanted bool) {
	key := d.message.RoutingKey()
	o.matcher.look(key)
	var granted byte
	grant := func(qos byte, retain bool, identifier uint32) {
		if wanted, granted, p.Retain = true, max(granted, qos), p.Retain || retain; identifier != 0 {
			p.Properties = p.Properties.WithNumber(wire.SubscriptionIdentifier, identifier)
		}
	}
	own := len(n.publisher) > 0 && bytes.Equal(n.publisher, o.clientID)
	apply := func(sub *subscription) {
		if !hiddenFrom(sub.Key, key) && (!own || !sub.options.Has(wire.NoLocal)) {
			grant(sub.options.QoS(), n.retain && sub.options.Has(wire.RetainAsPublished), sub.identifier)
		}
	}
	switch {
	case d.share != nil:
		apply(d.share)
	case n.replayed:
		grant(n.qos, true, n.identifier)
	default:
		for _, match := range o.matcher.matches {
			apply(match.Destination)
		}
	}
	if d.begun && p.QoS > 0 && (wanted || !own && !strings.HasPrefix(key, "$")) {
		wanted, granted = true, 1 // It is completed, whatever the subscriptions are now.
	}
	p.QoS = min(p.QoS, granted)
	return wanted
}

// abbreviate gives the first topics an alias each, and then uses that.
func (o *output) abbreviate(p *wire.Publish) {
	const aliasSize = 3 + 2 // with a byte more for each length that it adds to
	alias, known := o.aliases[string(p.Topic)]
	switch {
	case p.Size(o.version)+aliasSize > o.maxPacket, !known && len(o.aliases) == o.maxAliases:
		return
	case known:
		p.Topic = nil
	default:
		if o.aliases == nil {
			o.aliases = map[string]uint32{}
		}
		alias = uint32(len(o.aliases) + 1)
		o.aliases[string(p.Topic)] = alias
	}
	p.Properties = p.Properties.WithNumber(wire.TopicAlias, alias)
	o.properties = p.Properties
}
