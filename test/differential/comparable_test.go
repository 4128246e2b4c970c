//go:build integration

package differential

import (
	"slices"
	"strings"

	"postern/broker/amqp/wire"
	"postern/message"
)

// Beside what the generator says it leaves out, this is what random scripts stay
// away from. Each reason is a race inside RabbitMQ, or a difference on purpose that
// TestDifferencesOnPurpose pins down. The report counts them.
const (
	raceForPrefetch = "race: queues compete for a global prefetch"
	raceWithRequeue = "race: room in a global prefetch overtakes the requeue that made it"
	raceInCommit    = "race: a commit's acks overtake its rejections"
	raceWithClose   = "race: a channel closes while messages are on their way to it"
	raceForTags     = "race: the last tag of a multiple settlement depends on the order between consumers"
	raceToOneQueue  = "race: two senders reach one queue"

	differsInPrefetch   = "on purpose: prefetch applies to running consumers, and counts exactly"
	differsInSettling   = "on purpose: several consumers' deliveries are settled at once"
	differsInStaleTags  = "on purpose: a deleted queue's deliveries do not touch its successor"
	differsInFailing    = "on purpose: RabbitMQ would drop the connection with an internal error"
	differsInReplies    = "on purpose: a direct reply-to consumer is like any other"
	differsInQuorum     = "on purpose: a quorum queue can do all that a classic one can"
	differsInQuorumTurn = "on purpose: a message goes back to its old place in a quorum queue"
)

// objection returns why a step must be left out, or "".
func (m *model) objection(st step) string {
	ch := m.channel(st.place)
	if name := field(st.commands[0].method, "Queue"); name.IsValid() && name.IsZero() && strings.HasPrefix(ch.lastQueue, directReplyTo+".") {
		return differsInReplies
	}
	switch method := st.commands[0].method.(type) {
	case *wire.ExchangeDeclare:
		if m.exchanges[cleanName(method.Exchange)] != nil && hasDecimal(method.Arguments) {
			return differsInFailing
		}
	case *wire.BasicPublish:
		if m.deadLetterMayOvertake(method, st.commands[0].properties) {
			return raceToOneQueue
		}
	case *wire.BasicQos:
		return ch.objectionToQos(method)
	case *wire.BasicConsume:
		return ch.objectionToConsume(method, m.queue(st.place, method.Queue))
	case *wire.BasicGet:
		if q := m.queue(st.place, method.Queue); q != nil && q.quorum() && q.has("x-single-active-consumer") {
			return differsInQuorum
		}
	case *wire.QueueDelete:
		if q := m.queue(st.place, method.Queue); q != nil && q.quorum() && (method.IfEmpty || method.IfUnused) {
			return differsInQuorum
		}
	case *wire.QueueDeclare:
		if strings.HasPrefix(method.Queue, directReplyTo+".") && (ch.awaitsReplies() || !slices.Contains(m.replyTo, method.Queue)) {
			return differsInReplies
		}
		if kind, given := method.Arguments.Get("x-queue-type"); given && method.Queue == "" && kind != "classic" && kind != "quorum" ||
			m.queues[cleanName(method.Queue)] != nil && hasDecimal(method.Arguments) {
			return differsInFailing
		}
	case *wire.TxCommit:
		if slices.ContainsFunc(ch.reachable, func(q *queueModel) bool { return m.queues[q.name] != q }) {
			return differsInFailing
		}
		if len(ch.reachable) > 0 && slices.ContainsFunc(ch.unacked, func(d *delivery) bool { return d.verdict != undecided && isPartner(d.queue.name) }) {
			return raceToOneQueue
		}
		if m.ackMayOvertake(ch) {
			return raceInCommit
		}
		for _, v := range []verdict{acknowledge, requeue, reject} {
			held := slices.DeleteFunc(slices.Clone(ch.unacked), func(d *delivery) bool { return d.verdict != v })
			if reason := m.objectionToSettling(ch, held, v); reason != "" {
				return reason
			}
		}
	default:
		settled, v := ch.settledBy(method)
		if multiple := field(method, "Multiple"); multiple.IsValid() && multiple.Bool() && len(settled) > 0 &&
			field(method, "DeliveryTag").Uint() != 0 && settled[len(settled)-1].shuffled {
			return raceForTags
		}
		return m.objectionToSettling(ch, settled, v)
	}
	return ""
}

func hasDecimal(arguments message.Table) bool {
	return slices.ContainsFunc(arguments, func(f message.Field) bool {
		_, is := f.Value.(message.Decimal)
		return is
	})
}

// deadLetterMayOvertake reports whether a message could reach a quorum queue both
// by itself and through a death on arrival elsewhere. RabbitMQ hands a message to
// its classic queues first, so the dead letter often wins.
func (m *model) deadLetterMayOvertake(publish *wire.BasicPublish, p message.Properties) bool {
	if publish.Exchange == "" && lookUp(p.Headers, "CC") == nil && lookUp(p.Headers, "BCC") == nil {
		return false
	}
	for _, q := range m.queues {
		target, _ := lookUp(q.Arguments, "x-dead-letter-routing-key").(string)
		if isPartner(q.name) || isPartner(target) || !(&delivery{queue: q, expired: p.Expiration == "0"}).mayBeDeadLettered() {
			continue
		}
		for _, other := range m.queues {
			if other != q && other.quorum() {
				return true
			}
		}
	}
	return false
}

// ackMayOvertake reports whether it matters that RabbitMQ's queues may put acks first.
func (m *model) ackMayOvertake(ch *channelModel) bool {
	for _, ack := range ch.unacked {
		for _, other := range ch.unacked {
			if ack.verdict == acknowledge && other.verdict > acknowledge && ack.queue == other.queue && m.consumers(ack.queue) > 0 {
				return true
			}
		}
	}
	return false
}

func (ch *channelModel) objectionToQos(qos *wire.BasicQos) string {
	switch {
	case !qos.Global && len(ch.consumers) > 0 && qos.PrefetchCount != ch.prefetch:
		return differsInPrefetch
	case !qos.Global || qos.PrefetchCount == 0:
		return ""
	case slices.ContainsFunc(ch.unacked, func(d *delivery) bool { return d.consumer == nil || d.verdict != undecided }):
		return differsInPrefetch
	}
	return ch.objectionToGlobalPrefetch(nil)
}

func (ch *channelModel) objectionToGlobalPrefetch(only *queueModel) string {
	for _, tag := range sortedKeys(ch.consumers) {
		switch q := ch.consumers[tag].queue; {
		case q == nil:
		case q.quorum():
			return differsInQuorum
		case only != nil && q != only:
			return raceForPrefetch
		default:
			only = q
		}
	}
	return ""
}

func (ch *channelModel) objectionToConsume(consume *wire.BasicConsume, q *queueModel) string {
	switch existing := ch.consumers[consume.ConsumerTag]; {
	case existing != nil && existing.queue == nil:
		return differsInReplies
	case q == nil:
		return ""
	case slices.ContainsFunc(ch.unacked, func(d *delivery) bool {
		return d.consumer != nil && d.consumer.cancelled && d.consumer.tag == consume.ConsumerTag
	}):
		return differsInPrefetch
	case q.quorum() && ch.global > 0:
		return differsInQuorum
	case q.quorum() && consume.NoAck && ch.prefetch > 0:
		return differsInPrefetch
	case ch.global > 0:
		return ch.objectionToGlobalPrefetch(q)
	}
	return ""
}

func (m *model) objectionToSettling(ch *channelModel, settled []*delivery, v verdict) string {
	for i, d := range settled {
		if successor := m.queues[d.queue.name]; successor != nil && successor != d.queue {
			return differsInStaleTags
		}
		if ch.global > 0 && v == requeue && d.consumer != nil && (d.queue.ready > 0 || m.consumers(d.queue) > 1) {
			return raceWithRequeue
		}
		for _, other := range settled[:i] {
			switch {
			case v != acknowledge && d.queue != other.queue && (d.queue.has("x-dead-letter-exchange") || other.queue.has("x-dead-letter-exchange")):
				return raceToOneQueue
			case d.queue != other.queue, d.consumer != nil && d.consumer == other.consumer:
			case v == acknowledge && (d.consumer == nil || other.consumer == nil):
			case m.consumers(d.queue) > 0 || v != acknowledge && d.queue.has("x-dead-letter-exchange"):
				return differsInSettling
			}
		}
	}
	return ""
}

func (m *model) consumers(q *queueModel) (count int) {
	for _, ch := range m.channels {
		for _, c := range ch.consumers {
			if c.queue == q {
				count++
			}
		}
	}
	return count
}

func (ch *channelModel) consumes(q *queueModel) bool {
	for _, c := range ch.consumers {
		if c.queue == q {
			return true
		}
	}
	return false
}

// hindsight returns why a script must end before the step that Postern has just
// answered, or "". The model has not yet learnt from that step.
func (m *model) hindsight(st step, answers []answer) string {
	closed := m.closedBy(answers)
	own := m.channel(st.place)
	committing := st.commands[0].method.ID() == wire.IDTxCommit && own.inTx
	if len(closed) > 0 && (len(st.commands) > 1 || committing && len(own.consumers)+len(own.unacked) > 0) {
		return raceWithClose
	}
	for _, p := range closed {
		for _, d := range m.channels[p].unacked {
			for _, other := range closed {
				ch := m.channels[other]
				if other != p && (ch.consumes(d.queue) || m.consumers(d.queue) > 0 && ch.holds(d.queue)) ||
					d.mayBeDeadLettered() && m.usesAnotherQueue(ch, d.queue) {
					return raceWithClose
				}
			}
		}
	}
	return ""
}

// mayBeDeadLettered reports whether going back to its queue may be the end of it.
func (d *delivery) mayBeDeadLettered() bool {
	return d.queue.has("x-dead-letter-exchange") &&
		(d.expired || slices.ContainsFunc([]string{"x-message-ttl", "x-max-length", "x-max-length-bytes", "x-delivery-limit"}, d.queue.has))
}

func (m *model) usesAnotherQueue(ch *channelModel, q *queueModel) bool {
	for _, other := range m.queues {
		if other != q && (ch.holds(other) || ch.consumes(other)) {
			return true
		}
	}
	return false
}

func (ch *channelModel) holds(q *queueModel) bool {
	return slices.ContainsFunc(ch.unacked, func(d *delivery) bool { return d.queue == q })
}

// quorumOrderDiffers reports whether messages wait that came back to a quorum
// queue out of order, or from several consumers at once, in an order of their own.
func (m *model) quorumOrderDiffers(returnedBefore map[*queueModel]int) bool {
	for _, q := range m.queues {
		for i := max(1, returnedBefore[q]); i < len(q.returned); i++ {
			a, b := q.returned[i-1], q.returned[i]
			if a.body >= b.body || i > returnedBefore[q] && (a.consumer != b.consumer || a.consumer == nil) {
				return true
			}
		}
	}
	return false
}

// recountConsumers counts as RabbitMQ's quorum queues do. An unsettled get, and a
// cancelled consumer with unsettled deliveries, are each one more. One that waits
// behind a single active consumer is none.
func (m *model) recountConsumers(answers []answer) {
	for _, a := range answers {
		status, ok := a.method.(*wire.QueueDeclareOK)
		if !ok || m.queues[status.Queue] == nil || !m.queues[status.Queue].quorum() {
			continue
		}
		if lookUp(m.queues[status.Queue].Arguments, "x-single-active-consumer") == true {
			status.ConsumerCount = min(status.ConsumerCount, 1)
		}
		phantoms := map[any]bool{}
		for _, ch := range m.channels {
			for _, d := range ch.unacked {
				switch {
				case d.queue != m.queues[status.Queue]:
				case d.consumer == nil:
					phantoms[d] = true
				case d.consumer.cancelled:
					phantoms[d.consumer] = true
				}
			}
		}
		status.ConsumerCount += uint32(len(phantoms))
	}
}
