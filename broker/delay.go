package broker

import (
	"strconv"

	"postern/message"
)

const (
	headerDelay = "x-delay"
	// annotationDelayedIn names the exchange that routes a message when it is
	// due, if that is not the one it was published to.
	annotationDelayedIn = "delayed-in"
	// annotationMandatory has a message parked if it then reaches no queue.
	annotationMandatory = "mandatory"
)

// delayOf returns the milliseconds in x-delay. Like RabbitMQ's plugin it takes
// any kind of number, or digits.
func delayOf(headers message.RawTable) (delay int64) {
	value, _ := headers.Get(headerDelay)
	switch v := value.(type) {
	case float32:
		delay = int64(min(v, maxTTL))
	case float64:
		delay = int64(min(v, maxTTL))
	case string:
		delay, _ = strconv.ParseInt(v, 10, 64)
	default:
		delay, _ = message.Integer(v)
	}
	return min(delay, maxTTL)
}

// delay holds a message that reached a delayed-message exchange.
func (x *exchange) delay(p *parcel) (logged bool) {
	b, delay := x.vhost.broker, delayOf(summarize(p.message).Headers)
	d := draftOf(p.message)
	d.setHeader(headerDelay, -delay) // As the plugin does, so it is delayed only once.
	if x.Name != d.exchange {
		d.annotations = d.annotations.With(annotationDelayedIn, x.Name)
	}
	if p.mandatory {
		d.annotations = d.annotations.With(annotationMandatory, true)
	}
	return x.vhost.schedule.add(d.message(), b.now+delay, b.now/tickMilliseconds, p.persistent)
}

// release routes a message that is due, or parks it.
func (v *vhost) release(m message.Message, persistent bool) {
	exchange := m.Exchange()
	delayedIn, forwarded := m.Annotations().Get(annotationDelayedIn)
	_, mandatory := m.Annotations().Get(annotationMandatory)
	if forwarded {
		exchange = as[string](delayedIn)
	}
	if forwarded || mandatory {
		parts := m.Parts()
		annotations, _ := parts.Annotations.Decode()
		parts.Annotations = encodeTable(annotations.Without(annotationDelayedIn, annotationMandatory))
		m = message.New(parts)
	}

	reason := parkedForMissingExchange
	if x := v.exchanges[exchange]; x != nil {
		p := v.broker.parcelFor(x, m, persistent, true)
		switch result := v.broker.place(&p); {
		case result.rejected:
			reason = parkedForFullQueue
		case !result.routed && mandatory:
			reason = parkedForNoRoute
		default:
			return
		}
	}
	d := draftOf(m)
	d.exchange = exchange
	v.park(d, reason, "")
}
