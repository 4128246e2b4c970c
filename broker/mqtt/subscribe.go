package mqtt

import (
	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/mqtt/wire"
	"postern/message"
)

func (c *connection) subscribe(request wire.Filters) error {
	identifier, _ := request.Properties.Number(wire.SubscriptionIdentifier)
	var outcomes outcomes
	var wantRetained []*subscription
	for filter, options := range request.All() {
		sub, old := newSubscription(filter, options, identifier), c.session.subscriptions[filter]
		err := c.add(old, sub)
		if err := c.note(&outcomes, wire.Reason(options.QoS()), err); err != nil {
			return err
		}
		if err == nil && sub.share == "" && !options.Has(wire.NoRetained) && (old == nil || !options.Has(wire.RetainedOnlyIfNew)) {
			wantRetained = append(wantRetained, sub)
		}
	}
	err := c.answer(wire.TypeSuback, request.ID, &outcomes)
	for i := 0; i < len(wantRetained) && err == nil; i++ {
		err = c.sendRetained(wantRetained[i])
	}
	return err
}

func (c *connection) unsubscribe(request wire.Filters) error {
	var outcomes outcomes
	for filter := range request.All() {
		reason, err := wire.NoSubscriptionExisted, error(nil)
		if sub := c.session.subscriptions[filter]; sub != nil {
			reason, err = wire.Success, c.remove(sub)
		}
		if err := c.note(&outcomes, reason, err); err != nil {
			return err
		}
	}
	return c.answer(wire.TypeUnsuback, request.ID, &outcomes)
}

// outcomes are what became of the filters of one packet.
type outcomes struct {
	reasons []wire.Reason
	problem string // about the first that failed
}

// note returns an error only if the connection cannot go on.
func (c *connection) note(o *outcomes, success wire.Reason, err error) error {
	if err == nil {
		o.reasons = append(o.reasons, success)
		return nil
	}
	if closed := c.channel.Err(); closed != nil {
		return closed
	}
	refusal := refusalOf(err)
	if o.reasons = append(o.reasons, refusal.Reason); o.problem == "" {
		o.problem = refusal.Text
		c.log().Warn("refused an MQTT subscription", zap.Error(err))
	}
	return nil
}

func (c *connection) answer(t wire.Type, id uint16, o *outcomes) error {
	if !c.wantsProblems {
		o.problem = ""
	}
	packet := c.out.explained(o.problem, func(properties wire.Properties) []byte {
		return wire.AppendOutcomes(nil, c.version, t, id, properties, o.reasons)
	})
	if packet == nil {
		return wire.PacketTooLarge.Errorf("the %v would be over the client's maximum packet size", t)
	}
	if c.session.Durable {
		if err := c.session.realm.annex.Save(); err != nil {
			return err
		}
	}
	c.link.Reply(func(dst []byte) []byte { return c.out.appendUnlessClosed(dst, packet) })
	return nil
}

// add starts a subscription, in the place of old unless that is nil. Its record
// comes first, so that a crash leaves no binding that the session does not know.
func (c *connection) add(old, sub *subscription) error {
	s := c.session
	switch {
	case len(sub.Key) > message.MaxName || len(sub.filter) > 2*message.MaxName:
		return wire.TopicFilterInvalid.Errorf("the filter %.40q... is too long for a binding key of %d bytes", sub.filter, message.MaxName)
	case old == nil && len(s.subscriptions) >= c.server.MaxSubscriptions:
		return wire.QuotaExceeded.Errorf("the session has its limit of %d subscriptions", c.server.MaxSubscriptions)
	}
	if err := c.replace(old, sub); err != nil {
		return err
	}
	if err := c.bind(sub, old == nil); err != nil {
		_ = c.replace(sub, old) // It fails only on a closed channel, as binding did then.
		return err
	}
	if old != nil && sub.share == "" && old.kind() != sub.kind() {
		return c.unbind(old.Key, old.kind())
	}
	return nil
}

func (c *connection) remove(sub *subscription) error {
	var err error
	if sub.share != "" {
		err = c.channel.Cancel(sub.share)
	} else if err = c.unbind(sub.Key, lossyQueue); err == nil {
		err = c.unbind(sub.Key, reliableQueue) // A crash in add can leave it bound to both.
	}
	if err != nil {
		return err
	}
	c.link.Reply(func(dst []byte) []byte { return dst }) // What is on its way still has its options.
	return c.replace(sub, nil)
}

// replace changes all records of a subscription. It takes nil for either.
func (c *connection) replace(old, sub *subscription) error {
	s := c.session
	var record broker.Value
	if sub != nil {
		record = s.value(filterKey+sub.filter, sub.encode())
	} else {
		record = s.value(filterKey+old.filter, nil)
	}
	if s.Durable {
		if _, err := c.channel.AckAndSet(nil, []broker.Value{record}, false); err != nil {
			return err
		}
	}
	if sub != nil {
		s.add(sub)
	} else {
		s.remove(old)
	}
	c.match(old, sub)
	return nil
}

// match tells the output of a change.
func (c *connection) match(old, sub *subscription) {
	if sub != nil && sub.options.Has(wire.NoLocal) {
		c.noLocalID = c.out.clientID
	}
	c.link.Post(func(dst []byte) []byte {
		c.out.matcher.replace(old, sub)
		c.out.recordBegun()
		return dst
	})
}

// resubscribe binds a resumed session's subscriptions again, which also checks
// them against today's permissions.
func (c *connection) resubscribe() error {
	for _, sub := range c.session.subscriptions {
		c.match(nil, sub)
		err := c.bind(sub, true)
		if isRefusedAccess(err) {
			c.log().Warn("dropping an MQTT subscription that is no longer permitted", zap.Error(err))
			if err = nil; sub.share == "" {
				err = c.unbind(sub.Key, reliableQueue)
			}
			if err == nil {
				err = c.replace(sub, nil)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendRetained puts the retained messages in the subscription's queue, where
// they are paced, acknowledged and kept like any other.
func (c *connection) sendRetained(sub *subscription) (err error) {
	retained := &c.session.realm.retained
	deposit := func(copies []message.Message) error {
		for _, m := range copies {
			c.replayed += len(m.Wire())
		}
		return c.channel.Deposit(c.session.queueName(sub.kind()), copies)
	}
	for nodes := retained.matches(sub); len(nodes) > 0 && err == nil; {
		if c.replayed > maxHeld { // Only then does a subscriber count as a publisher.
			if err := c.link.AwaitBroker(c.server.broker, nil); err != nil {
				return err
			}
		}
		nodes, err = retained.replay(nodes, sub, deposit)
	}
	return err
}
