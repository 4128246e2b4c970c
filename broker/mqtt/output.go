package mqtt

import (
	"cmp"
	"time"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/mqtt/wire"
	"postern/message"
)

// An output encodes all that goes to one client. After the handshake, it is
// guarded by the link's lock.
type output struct {
	link    *frontend.Link
	channel *broker.Channel

	// These are set during the handshake.
	version    wire.Version
	clientID   []byte
	maxPacket  int
	maxAliases int

	matcher    matcher
	aliases    map[string]uint32 // by topic
	properties wire.Properties   // scratch space
	closed     bool              // nothing more may be sent
	flights
}

// A delivery is a message that the broker has handed over, or a PUBLISH of an
// earlier connection.
type delivery struct {
	message     message.Message
	tag         uint64        // 0 if the broker expects no ack
	share       *subscription // if it came through a shared one
	sequence    uint32
	waited      uint32    // seconds
	redelivered bool      // it may have been sent before
	begun       bool      // it was, with QoS 1
	since       time.Time // when it began to wait here, if it did
	recalled    *recalled // set alone, for the second kind
}

func (o *output) configure(request *wire.Connect) {
	const window, windowBefore5 = 1024, 128
	receiveMaximum, _ := request.Properties.Number(wire.ReceiveMaximum)
	maxPacket, _ := request.Properties.Number(wire.MaximumPacketSize)
	aliases, _ := request.Properties.Number(wire.TopicAliasMaximum)
	o.version, o.maxAliases = request.Version, int(min(aliases, maxAliases))
	o.maxPacket = int(min(cmp.Or(maxPacket, wire.MaxRemaining), wire.MaxRemaining))
	if o.window = int(min(cmp.Or(receiveMaximum, window), window)); o.version < wire.V5 {
		o.window = windowBefore5
	}
}

// AppendEvent implements [frontend.Encoder].
func (o *output) AppendEvent(dst []byte, e *broker.Event) []byte {
	var reason error
	switch {
	case o.closed:
		return dst
	case e.Kind == broker.Delivered:
		return o.deliver(dst, e)
	case e.Kind == broker.Cancelled:
		o.link.Session().Evict(broker.ConnectionForced.Errorf("a queue of the MQTT session was deleted"))
		return dst
	case e.Kind == broker.ChannelClosed:
		reason = e.Channel.Err()
	default:
		reason = o.link.Session().Err()
	}
	go func() { // No client answers this, so there is nothing to wait for.
		o.link.HangUpSoon()
		o.link.Drain()
		o.link.HangUp()
	}()
	return o.appendGoodbye(dst, reason)
}

// AppendHeartbeat implements [frontend.Encoder]. In MQTT only clients send them.
func (*output) AppendHeartbeat(dst []byte) []byte { return dst }

// after posts something later, unless the connection has ended by then.
func (o *output) after(delay time.Duration, notice frontend.Appender) {
	time.AfterFunc(delay, func() {
		o.link.Post(func(dst []byte) []byte {
			if o.channel.Err() != nil {
				return dst
			}
			return notice(dst)
		})
	})
}

func (o *output) appendUnlessClosed(dst, packet []byte) []byte {
	if o.closed {
		return dst
	}
	return append(dst, packet...)
}

func (o *output) appendGoodbye(dst []byte, reason error) []byte {
	if o.closed {
		return dst
	}
	o.closed = true
	refusal := refusalOf(reason)
	return append(dst, o.explained(refusal.Text, func(properties wire.Properties) []byte {
		return wire.AppendDisconnect(nil, o.version, refusal.Reason, properties)
	})...)
}

func (o *output) deliver(dst []byte, e *broker.Event) []byte {
	d := delivery{message: e.Message, tag: e.Tag, sequence: e.Sequence, waited: e.Waited, redelivered: e.Redelivered}
	switch queue := e.Consumer.Tag(); queue {
	case lossyQueue:
		d.tag = 0
	case reliableQueue:
		d.redelivered = d.redelivered && o.frontier.mayHaveSent(d.sequence)
		d.begun = d.redelivered && o.frontier.hasBegun(d.sequence)
	default:
		d.share = o.matcher.shared[queue]
	}
	if d.tag != 0 && o.channel.Err() != nil {
		return dst // It is back in its queue.
	}
	if o.awaited > 0 && d.tag != 0 && d.share == nil {
		return o.interleave(dst, d)
	}
	if len(o.waiting) == 0 || d.tag == 0 {
		if dst, done := o.send(dst, &d); done {
			return dst
		}
	}
	o.postpone(len(o.waiting), d)
	return dst
}

// send appends a delivery or drops it, and reports false if it has to wait.
func (o *output) send(dst []byte, d *delivery) (_ []byte, done bool) {
	var p wire.Publish
	if !o.compose(d, &p) || p.Size(o.version) > o.maxPacket {
		o.settle(d.tag)
		return dst, true
	}
	if p.QoS == 0 {
		o.settle(d.tag)
	} else if !o.launch(d, &p) {
		return dst, false
	}
	if o.maxAliases > 0 {
		o.abbreviate(&p)
	}
	return p.Append(dst, o.version), true
}
