package broker

import (
	"cmp"
	"strconv"

	"postern/message"
)

const headerDelay = "x-delay"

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
func (x *exchange) delay(p parcel) (logged bool) {
	b, delay := x.vhost.broker, delayOf(summarize(p.message).Headers)
	d, then := draftOf(p.message), destiny{mandatory: p.mandatory}
	d.setHeader(headerDelay, -delay) // As the plugin does, so it is delayed only once.
	if x.Name != d.Exchange {
		then.exchange = x.Name
	}
	p.message = withDestiny(d.message(), then)
	return x.vhost.schedule.add(&p, b.now+delay, b.now/tickMilliseconds)
}

// release routes a message that is due, or parks it.
func (v *vhost) release(m message.Message, persistent bool) {
	then := destinyOf(m)
	if then.outbox {
		v.broker.place(&parcel{message: m, route: v.outbox().route[:], persistent: true})
		return
	}
	m = withDestiny(m, destiny{})
	exchange, reason := cmp.Or(then.exchange, m.Exchange()), ParkedForMissingExchange
	if x := v.exchanges[exchange]; x != nil {
		p := v.broker.parcelFor(x, m, persistent)
		p.mandatory = then.mandatory
		switch result := v.broker.place(&p); {
		case result.rejected:
			reason = ParkedForFullQueue
		case !result.routed && then.mandatory:
			reason = ParkedForNoRoute
		default:
			return
		}
	}
	d := draftOf(m)
	d.Exchange = exchange
	v.park(d, reason, "")
}
