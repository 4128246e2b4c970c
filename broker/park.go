package broker

import (
	"go.uber.org/zap"

	"postern/message"
)

// ParkedQueue is where a vhost keeps what was accepted and cannot be passed on.
const ParkedQueue = "postern.parked"

var parkedQueueSpec = QueueSpec{Name: ParkedQueue, Durable: true}

// Why a message is parked, as its x-parked-reason header says it.
const (
	ParkedForMissingExchange = "exchange_not_found"
	ParkedForNoRoute         = "no_route"
	ParkedForFullQueue       = "queue_full"
)

// A Parking is a message that an internal client cannot pass on.
type Parking struct {
	// Message has the exchange and key that it was meant for.
	Message message.Message
	// Tag is the delivery that brought it, or 0 if it came from elsewhere.
	Tag uint64
	// Reason is a word for programs, and Detail a sentence for people.
	Reason, Detail string
}

// Park moves messages to [ParkedQueue], acknowledging their deliveries in the
// same step, and returns when that is durable.
func (ch *Channel) Park(parkings ...Parking) error {
	return ch.do(func() (bool, error) {
		for _, p := range parkings {
			var from string
			if i, ok := ch.unacked.find(p.Tag); ok {
				from = ch.unacked.deliveries[i].level.queue.Name
			}
			if p.Tag != 0 {
				if err := ch.settle(p.Tag, false, acknowledge); err != nil {
					return false, err
				}
			}
			d := draftOf(withDestiny(p.Message, destiny{}))
			d.setHeader("x-parked-detail", p.Detail)
			ch.vhost.park(d, p.Reason, from)
		}
		return true, nil
	})
}

// park keeps a message that cannot go to its exchange and key. The queue is the
// one that it last waited in, if any.
func (v *vhost) park(d draft, reason, queue string) {
	b := v.broker
	parked := v.queues[ParkedQueue]
	if parked == nil {
		parked = v.createQueue(parkedQueueSpec, nil)
	}
	if messages, _ := parked.length(); messages == 0 {
		b.log.Warn("messages cannot be passed on, and are being kept in "+ParkedQueue,
			zap.String("vhost", v.name), zap.String("reason", reason), zap.String("exchange", d.Exchange))
	}
	d.setHeader("x-parked-reason", reason)
	d.setHeader("x-parked-exchange", d.Exchange)
	d.setHeader("x-parked-routing-key", d.RoutingKey)
	d.setHeader("x-parked-time", message.Timestamp(b.now/1000))
	if queue != "" {
		d.setHeader("x-parked-queue", queue)
	}
	if d.Present&message.HasExpiration != 0 {
		d.setHeader("x-parked-expiration", d.Expiration)
		d.dropExpiration()
	}
	b.place(&parcel{message: d.message(), route: parked.route[:], persistent: true})
}
