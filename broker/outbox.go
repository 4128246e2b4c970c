package broker

import (
	"postern/broker/auth"
	"postern/message"
)

// OutboxQueue holds a vhost's messages for another broker, each with the exchange
// and key that it is meant for. It is durable and expires nothing. Only an
// internal client can name it, and nothing is routed to it.
const OutboxQueue = "amq.postern.outbox"

func (v *vhost) outbox() *queue {
	if q := v.queues[OutboxQueue]; q != nil {
		return q
	}
	return v.addQueue(QueueSpec{Name: OutboxQueue, Durable: true}, nil, true)
}

// OutboxLengths returns how many messages are in each vhost's outbox, those on
// their way included. It leaves out the empty ones.
func (b *Broker) OutboxLengths() map[string]int {
	b.begin()
	defer b.end()
	lengths := map[string]int{}
	for name, v := range b.vhosts {
		if q := v.queues[OutboxQueue]; q != nil {
			if d := q.depth(); d.Ready+d.Unacked > 0 {
				lengths[name] = d.Ready + d.Unacked
			}
		}
	}
	return lengths
}

func (q *queue) isOutbox() bool { return q.hidden && q.Name == OutboxQueue }

// permitForwarding stands in for the other broker's check, which will see only
// the outbox's login. It needs no transaction.
func (c *Connection) permitForwarding(m message.Message, headers message.RawTable) error {
	r := c.vhost.exchangeResource(m.Exchange())
	if err := c.permit(auth.Write, r); err != nil {
		return err
	}
	return c.permitKeys(r, m, headers)
}
