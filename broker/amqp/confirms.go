package amqp

import (
	"slices"

	"postern/broker"
	"postern/broker/amqp/wire"
)

// A confirm answers the tags after from, up to and including to, once its commit
// is durable.
type confirm struct {
	commit   *broker.Commit // nil if there is nothing to wait for
	channel  uint16
	from, to uint64
	rejected []uint64
}

func (c *confirm) due() bool {
	if c.commit == nil {
		return true
	}
	select {
	case <-c.commit.Done():
		return true
	default:
		return false
	}
}

// report has a receipt's returns sent at once, and its confirms when they are due.
func (o *output) report(ch *channel, receipt broker.Receipt) {
	confirming := ch.confirming && receipt.Published > 0
	if !confirming && len(receipt.Failures) == 0 {
		return
	}
	next := confirm{commit: receipt.Commit, channel: ch.id, from: ch.published, to: ch.published + uint64(receipt.Published)}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, failure := range receipt.Failures {
		if m := failure.Message; failure.Unroutable {
			o.pending = wire.AppendMethod(o.pending, ch.id, &wire.BasicReturn{
				ReplyCode: uint16(broker.NoRoute), ReplyText: broker.NoRoute.String(), Exchange: m.Exchange(), RoutingKey: m.RoutingKey(),
			})
			o.pending = wire.AppendContent(o.pending, ch.id, m, o.frameMax)
		}
		if failure.Rejected {
			next.rejected = append(next.rejected, next.from+1+uint64(failure.Index))
		}
	}
	if confirming {
		ch.published = next.to
		o.addConfirm(next)
	}
	o.releaseConfirms()
	if len(o.pending) > 0 || len(o.confirms) == 1 { // Otherwise it is waiting for an earlier commit.
		o.rouse()
	}
}

// addConfirm joins neighbours, so that a commit costs a channel one ack.
func (o *output) addConfirm(next confirm) {
	if n := len(o.confirms); n > 0 {
		if last := &o.confirms[n-1]; last.channel == next.channel && (next.commit == last.commit || next.commit == nil) {
			last.to, last.rejected = next.to, append(last.rejected, next.rejected...)
			return
		}
	}
	o.confirms = append(o.confirms, next)
}

// nextCommit returns what the first confirm waits for. The caller holds mu and
// has released those that were due.
func (o *output) nextCommit() <-chan struct{} {
	if len(o.confirms) == 0 || o.confirms[0].commit == nil {
		return nil
	}
	return o.confirms[0].commit.Done()
}

// releaseConfirms encodes those that are due. The caller holds mu.
func (o *output) releaseConfirms() {
	released := 0
	for ; released < len(o.confirms) && o.confirms[released].due(); released++ {
		c := &o.confirms[released]
		if c.commit.Wait() != nil {
			// The outcome is unknown, and AMQP can say that only by silence.
			o.confirms = nil
			o.hangUp()
			return
		}
		for _, tag := range c.rejected {
			o.appendAck(c.channel, c.from, tag-1)
			o.pending = wire.AppendMethod(o.pending, c.channel, &wire.BasicNack{DeliveryTag: tag})
			c.from = tag
		}
		o.appendAck(c.channel, c.from, c.to)
	}
	o.confirms = slices.Delete(o.confirms, 0, released)
}

func (o *output) appendAck(channel uint16, from, to uint64) {
	if to > from {
		o.pending = wire.AppendAck(o.pending, channel, to, to > from+1)
	}
}

// awaitConfirms returns when the next reply will follow every confirm.
func (o *output) awaitConfirms() {
	o.mu.Lock()
	waiting := slices.Clone(o.confirms)
	o.mu.Unlock()
	for _, c := range waiting {
		_ = c.commit.Wait() // Releasing them deals with a failure.
	}
}

// dropConfirms forgets a channel's confirms, or with 0 all. The caller holds mu.
func (o *output) dropConfirms(channel uint16) {
	o.confirms = slices.DeleteFunc(o.confirms, func(c confirm) bool { return channel == 0 || c.channel == channel })
	o.rouse()
}
