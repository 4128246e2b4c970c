package broker

import (
	"strconv"

	"postern/broker/store"
	"postern/message"
)

// A quorum queue counts how often each message came back, across restarts too.

type deliveryKey struct {
	priority uint8
	seq      uint64
}

type deliveryCount struct {
	count    int64
	inFlight bool
}

func (q *queue) deliveryCountKey(key deliveryKey) string {
	return catalogKey(deliveryCountRecord, q.vhost.name, q.Name, strconv.Itoa(int(key.priority)), strconv.FormatUint(key.seq, 10))
}

func (q *queue) setDeliveryCount(key deliveryKey, count deliveryCount) {
	if q.deliveryCounts == nil {
		q.deliveryCounts = map[deliveryKey]deliveryCount{}
	}
	q.deliveryCounts[key] = count
}

// countDelivery notes that a message came back, and returns how often it has.
func (q *queue) countDelivery(l *level, ref store.Ref) int64 {
	key := deliveryKey{l.priority, ref.Seq}
	count := q.deliveryCounts[key].count + 1
	q.setDeliveryCount(key, deliveryCount{count: count})
	q.vhost.broker.save(q.deliveryCountKey(key), record{
		"vhost": q.vhost.name, "queue": q.Name, "priority": int64(key.priority), "seq": int64(key.seq), "count": count,
	}.encode())
	return count
}

func (v *vhost) restoreDeliveryCount(r record) error {
	q, err := v.queueOf(r)
	if err != nil {
		return err
	}
	q.setDeliveryCount(deliveryKey{uint8(r.number("priority")), uint64(r.number("seq"))}, deliveryCount{count: r.number("count")})
	return nil
}

// withDeliveryCount returns the message as a consumer is about to get it.
func (q *queue) withDeliveryCount(l *level, e *store.Entry) message.Message {
	key := deliveryKey{l.priority, e.Seq}
	known, ok := q.deliveryCounts[key]
	if !ok {
		return e.Message
	}
	q.deliveryCounts[key] = deliveryCount{known.count, true}
	d := draftOf(e.Message)
	d.setHeader("x-delivery-count", known.count)
	return d.message()
}

func (q *queue) forgetDeliveryCount(key deliveryKey) {
	if _, ok := q.deliveryCounts[key]; ok {
		delete(q.deliveryCounts, key)
		q.vhost.broker.store.Delete(q.deliveryCountKey(key))
	}
}

func (q *queue) forgetDeliveryCounts(inFlightToo bool) {
	for key, known := range q.deliveryCounts {
		if inFlightToo || !known.inFlight {
			q.forgetDeliveryCount(key)
		}
	}
}
