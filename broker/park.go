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
	parkedForMissingExchange = "exchange_not_found"
	parkedForNoRoute         = "no_route"
	parkedForFullQueue       = "queue_full"
)

// park keeps a message that cannot go to its exchange and key. The queue is the
// one that it last waited in, if any.
func (v *vhost) park(d *draft, reason, queue string) {
	b := v.broker
	parked := v.queues[ParkedQueue]
	if parked == nil {
		parked = v.createQueue(parkedQueueSpec, nil)
	}
	if messages, _ := parked.length(); messages == 0 {
		b.log.Warn("messages cannot be passed on, and are being kept in "+ParkedQueue,
			zap.String("vhost", v.name), zap.String("reason", reason), zap.String("exchange", d.exchange))
	}
	d.setHeader("x-parked-reason", reason)
	d.setHeader("x-parked-exchange", d.exchange)
	d.setHeader("x-parked-routing-key", d.key)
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
