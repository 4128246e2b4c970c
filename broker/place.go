package broker

import (
	"postern/broker/store"
	"postern/message"
)

// A parcel is a message with what it takes to put it in queues.
type parcel struct {
	message    message.Message
	exchange   *exchange // that a client published it to, or nil
	route      []destination
	priority   uint8
	persistent bool
	mandatory  bool
	withheld   bool // from consumers, until it is durable
	proved     bool // and until a value that is set with it is, even in a transient queue
}

// A placement is what became of a parcel.
type placement struct {
	routed   bool // a queue took it or refused it, or it waits to be routed
	rejected bool // a full queue refused it
	logged   bool // it is safe only after the next commit
}

// place puts a message in the queues on its route, logging its body once.
func (b *Broker) place(p *parcel) (result placement) {
	const transient, persistent = 0, 1
	lanes := &b.lanes
	var refusedBy []*queue
	var oneByOne bool
	for _, to := range p.route {
		q := to.queue
		if q == nil {
			result.routed = true
			result.logged = to.exchange.delay(*p) || result.logged
			continue
		}
		if q.deleted {
			continue
		}
		result.routed = true
		if q.rules.limited || q.rules.maxPriority > 0 {
			if oneByOne = true; q.refuses(p) {
				refusedBy = append(refusedBy, q)
				continue
			}
		}
		if lane := q.accept(p.priority); p.persistent || q.quorum {
			lanes[persistent] = append(lanes[persistent], lane)
		} else {
			lanes[transient] = append(lanes[transient], lane)
		}
	}
	for mode := range lanes {
		if len(lanes[mode]) > 0 {
			result.logged = b.enqueue(p, b.now, mode == persistent, lanes[mode]...) || result.logged
			lanes[mode] = lanes[mode][:0]
		}
	}
	if oneByOne {
		runRoute(p.route)
	}
	for _, q := range refusedBy {
		if result.rejected = true; q.rules.overflow == rejectPublishDLX {
			q.turnAway(p)
		}
	}
	return result
}

// runRoute has a batch fare as its messages would one by one, which matters with
// limits and priorities. All queues deliver before any dead-letters into another.
func runRoute(route []destination) {
	for _, phase := range [...]func(*queue){(*queue).offerWaiting, (*queue).run} {
		for _, to := range route {
			if to.queue != nil {
				phase(to.queue)
			}
		}
	}
}

func (b *Broker) enqueue(p *parcel, time int64, persistent bool, lanes ...*store.Lane) (logged bool) {
	if logged = b.store.Enqueue(p.message, time, persistent, lanes...); logged && p.withheld || p.proved {
		for _, lane := range lanes {
			lane.Withhold()
		}
	}
	return logged
}

// parcelFor routes a message that the broker itself sends on.
func (b *Broker) parcelFor(x *exchange, m message.Message, persistent bool) parcel {
	summary := summarize(m)
	return parcel{
		message:    m,
		route:      keep(b.router.route(x, m, summary.Headers)),
		priority:   summary.Priority,
		persistent: persistent || summary.DeliveryMode == message.Persistent,
	}
}
