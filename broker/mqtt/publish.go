package mqtt

import (
	"cmp"
	"slices"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/mqtt/wire"
	"postern/message"
)

// A publisher is the part of a connection that takes messages in.
type publisher struct {
	translator translator
	aliases    [][]byte // topics, by alias less 1
	noLocalID  []byte   // the client id, once it has asked for No Local

	received map[uint16]struct{} // QoS 2 messages that were taken and are not released
	staged   int                 // messages since the last flush
	answers  []answer            // that wait for it
}

// An answer is an acknowledgement that the receipt may still change.
type answer struct {
	wire.Ack
	message int // which of the staged ones it answers, from 1; 0 if none
}

var errRejected = wire.QuotaExceeded.Errorf("a full queue refused the message")

func (c *connection) publish(packet wire.Packet) error {
	var p wire.Publish
	if err := packet.Publish(c.version, &p); err != nil {
		return err
	}
	if len(p.Properties) > 0 {
		if err := c.resolveAlias(&p); err != nil {
			return err
		}
	}
	ack := wire.Ack{Type: wire.TypePuback, ID: p.ID}
	if p.QoS == 2 {
		ack.Type = wire.TypePubrec
		if _, repeated := c.received[p.ID]; repeated {
			return c.repeat(ack, packet)
		}
		if c.version == wire.V5 && len(c.received) >= receiveMaximum {
			return wire.ReceiveMaximumExceeded.Errorf("%d messages of QoS 2 wait for their PUBREL", receiveMaximum)
		}
	}
	if err := c.link.Admit(c.server.broker, c.flush, nil); err != nil {
		return err
	}
	m, err := c.translate(&p)
	switch {
	case err != nil:
	case p.Retain:
		err = c.publishRetained(&p, m, ack)
	default:
		err = c.stage(&p, m, ack)
	}
	if err != nil {
		return c.decline(&p, ack, err)
	}
	return nil
}

// repeat answers a QoS 2 message that was taken before, unless the first one
// turns out to be refused.
func (c *connection) repeat(ack wire.Ack, packet wire.Packet) error {
	if c.staged > 0 {
		if err := c.flushPublishes(); err != nil {
			return err
		}
		return c.publish(packet)
	}
	c.answers = append(c.answers, answer{Ack: ack})
	return nil
}

// decline answers a refused message, or returns why the connection must end:
// only version 5 can say no.
func (c *connection) decline(p *wire.Publish, ack wire.Ack, err error) error {
	ack.Reason = refusalOf(err).Reason
	if c.version < wire.V5 || p.QoS == 0 || !slices.Contains([]wire.Reason{wire.NotAuthorized, wire.TopicNameInvalid, wire.QuotaExceeded}, ack.Reason) {
		return err
	}
	c.log().Warn("refused an MQTT message", zap.Error(err))
	c.answers = append(c.answers, answer{Ack: ack})
	return nil
}

func (c *connection) resolveAlias(p *wire.Publish) error {
	alias, present := p.Properties.Number(wire.TopicAlias)
	switch {
	case !present:
		return nil
	case alias == 0 || alias > maxAliases:
		return wire.TopicAliasInvalid.Errorf("a topic alias must be from 1 to %d", maxAliases)
	case c.aliases == nil:
		c.aliases = make([][]byte, maxAliases)
	}
	topic := &c.aliases[alias-1]
	if len(p.Topic) > 0 { // Of one that is too long, enough is kept for it to be refused.
		*topic = append((*topic)[:0], p.Topic[:min(len(p.Topic), message.MaxName+1)]...)
	} else if p.Topic = *topic; len(p.Topic) == 0 {
		return wire.ProtocolError.Errorf("the topic alias %d has not been set", alias)
	}
	return nil
}

func (c *connection) translate(p *wire.Publish) (message.Message, error) {
	if err := c.server.broker.CheckSize(uint64(len(p.Payload))); err != nil {
		return message.Message{}, wire.PacketTooLarge.Errorf("%s", broker.AsError(err).Text)
	}
	return c.translator.message(p, c.noLocalID)
}

func (c *connection) stage(p *wire.Publish, m message.Message, ack wire.Ack) (err error) {
	mandatory := p.QoS > 0 && c.version == wire.V5
	if p.QoS < 2 {
		err = c.channel.Publish(m, mandatory)
	} else if err = c.channel.PublishOnce(m, mandatory, c.proof(p.ID, nothing)); err == nil {
		c.noteReceived(p.ID)
	}
	if err != nil {
		return err
	}
	if c.staged++; p.QoS > 0 {
		c.answers = append(c.answers, answer{ack, c.staged})
	}
	return nil
}

func (c *connection) publishRetained(p *wire.Publish, m message.Message, ack wire.Ack) error {
	retained := &c.session.realm.retained
	retained.Lock()
	defer retained.Unlock()
	var err error
	if p.QoS > 0 { // QoS 0 promises nothing, so it is still passed on.
		err = retained.checkRoom(c.channel, m)
	}
	if err == nil {
		err = c.stage(p, m, ack)
	}
	if err != nil {
		return cmp.Or(c.flushPublishes(), err) // Making room may have staged changes.
	}
	return retained.keep(c.channel, m, c.flushPublishes)
}

func (c *connection) noteReceived(id uint16) {
	if c.received == nil {
		c.received = map[uint16]struct{}{}
	}
	c.received[id] = struct{}{}
}

// proof returns the record of a QoS 2 message, or nil if the session keeps none.
func (c *connection) proof(id uint16, data []byte) *broker.Value {
	if !c.session.Durable {
		return nil
	}
	return &broker.Value{Group: c.out.group, Key: packetKey(receivedKey, id), Data: data}
}

func (c *connection) recallReceived(values map[string][]byte) {
	for key := range values {
		if id, found := packetIDOf(receivedKey, key); found {
			c.noteReceived(id)
		}
	}
}

// release handles a PUBREL. The PUBCOMP waits until the record is gone for good,
// or after a crash a new message with this id would pass for a repeat.
func (c *connection) release(id uint16) {
	ack := wire.Ack{Type: wire.TypePubcomp, ID: id}
	if _, known := c.received[id]; !known {
		ack.Reason = wire.PacketIdentifierNotFound
	} else if delete(c.received, id); c.session.Durable {
		c.channel.Set(*c.proof(id, nil))
	}
	c.answers = append(c.answers, answer{Ack: ack})
}

// flushPublishes has the answers sent, in order, once what they promise is durable.
func (c *connection) flushPublishes() error {
	receipt, err := c.channel.Flush()
	answers := c.answers
	if c.answers, c.staged = answers[:0], 0; err != nil {
		return err
	}
	next := 0
	for _, failure := range receipt.Failures {
		for next < len(answers) && answers[next].message <= failure.Index {
			next++
		}
		if next == len(answers) || answers[next].message != failure.Index+1 {
			continue // It was of QoS 0.
		}
		a := &answers[next]
		if a.Reason = wire.NoMatchingSubscribers; !failure.Rejected {
			continue
		}
		if a.Reason = errRejected.Reason; a.Type == wire.TypePubrec {
			delete(c.received, a.ID)
		}
		if c.version < wire.V5 {
			answers, err = answers[:next], errRejected
		}
	}
	if len(answers) > 0 {
		c.link.Confirm(receipt.Commit, func(dst []byte) []byte {
			for i := 0; i < len(answers) && !c.out.closed; i++ {
				dst = answers[i].Append(dst, c.version)
			}
			return dst
		})
	}
	return err
}
