package broker

// A verdict is what a client says of a delivery.
type verdict uint8

const (
	acknowledge verdict = iota
	requeue
	reject
)

// Ack stages the acknowledgement of a delivery for Flush. With multiple, it
// covers all up to that one, or with tag 0 all that there are.
func (ch *Channel) Ack(tag uint64, multiple bool) {
	ch.staged = append(ch.staged, stagedStep{tag: tag, multiple: multiple})
}

// Reject gives deliveries back, chosen as for Ack. Unless they are requeued,
// they are dead-lettered or dropped.
func (ch *Channel) Reject(tag uint64, multiple, requeued bool) error {
	return ch.do(func() (bool, error) {
		if requeued {
			return false, ch.settle(tag, multiple, requeue)
		}
		return false, ch.settle(tag, multiple, reject)
	})
}

// Pause stops deliveries until Recover. With it a front end can pass on all the
// deliveries that Recover voids, then its answer, and only then the new ones.
func (ch *Channel) Pause() {
	ch.broker.begin()
	defer ch.broker.end()
	ch.sharedRoom = 0
}

// Recover requeues every unacknowledged delivery.
func (ch *Channel) Recover() error {
	return ch.do(func() (bool, error) {
		ch.settleAll(requeue)
		ch.reopen()
		return false, nil
	})
}

func (ch *Channel) settle(tag uint64, multiple bool, v verdict) error {
	l := &ch.unacked
	from, to := l.first, len(l.deliveries)
	var only *Consumer
	if tag != 0 || !multiple {
		i, ok := l.find(tag)
		if !ok {
			return PreconditionFailed.Errorf("unknown delivery tag %d", tag)
		}
		if to = i + 1; !multiple {
			from = i
		} else if c := l.deliveries[i].consumer; c != nil && c.settlesAlone {
			only = c
		}
	}
	if t := ch.transaction; t != nil {
		l.remove(from, to, only, func(d *delivery) { t.deliveries, t.verdicts = append(t.deliveries, *d), append(t.verdicts, v) })
		return nil
	}
	l.remove(from, to, only, func(d *delivery) { ch.carryOut(d, v) })
	return nil
}

func (ch *Channel) settleAll(v verdict) {
	ch.unacked.remove(0, len(ch.unacked.deliveries), nil, func(d *delivery) { ch.carryOut(d, v) })
}

func (ch *Channel) carryOut(d *delivery, v verdict) {
	q := d.level.queue
	q.unacked--
	switch v {
	case acknowledge:
		q.settle(d.level, d.ref)
		ch.count(q, CountAcknowledged)
	case requeue:
		q.requeue(d.level, d.ref)
	case reject:
		q.doom(d.level, d.ref, diedRejected)
	}
	if c := d.consumer; c != nil {
		c.unacked--
		ch.consumerUnacked--
		if c.outranked {
			q.elect()
		} else if !c.inTurn {
			c.resume()
		}
		if len(ch.stalled) > 0 {
			ch.stalled = resumeAll(ch.stalled)
		}
	}
}

// remind closes a channel that has kept a delivery for too long.
func (ch *Channel) remind() {
	if ch.connection.client.Internal {
		return // A shovel keeps its messages for as long as an outage lasts.
	}
	held := [][]delivery{ch.unacked.deliveries}
	if ch.transaction != nil {
		held = append(held, ch.transaction.deliveries)
	}
	var oldest *delivery
	for _, deliveries := range held {
		for i := range deliveries {
			if d := &deliveries[i]; d.level != nil && (oldest == nil || d.deadline < oldest.deadline) {
				oldest = d
			}
		}
	}
	switch {
	case oldest == nil:
	case oldest.deadline > ch.broker.now:
		ch.broker.remindBy(&ch.timeout, oldest.deadline, ch)
	default:
		ch.close(PreconditionFailed.Errorf("delivery acknowledgement on channel %d timed out. Timeout value used: %d ms. "+
			"This timeout value can be configured, see consumers doc guide to learn more", ch.id, oldest.level.queue.rules.consumerTimeout))
		ch.connection.post(Event{Kind: ChannelClosed, Channel: ch})
	}
}
