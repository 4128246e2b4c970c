package mqtt

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"postern/broker"
	"postern/broker/mqtt/wire"
)

// How deliveries survive a reconnection, or a crash:
//
// One of QoS 1 stays unacknowledged in its queue until the PUBACK. If that is the
// session's own, its packet id follows from its place there, so it is the same
// each time without being recorded.
//
// One of QoS 2 leaves its queue in the step that records it, with its id, in the
// session; and that is durable before the PUBLISH is written. So neither a crash
// nor a shared subscription can give it out a second time. Likewise the PUBREL is
// written only when the record durably says not to send the PUBLISH again.
const (
	// sequenceIDs are the packet ids for the first kind. The rest are for all others.
	sequenceIDs = 1 << 15
	// maxHeld is how many bytes of messages may be recorded for one client, and how
	// many may wait for that, before the rest is left in its queues.
	maxHeld    = 1 << 20
	serialSize = 8
	placeSize  = 4
)

// flights are the deliveries that a client has not finished with.
type flights struct {
	window int    // how many may be under way
	group  string // of the session's values; empty if it keeps none

	frontier frontier
	pace     pace

	byID     map[uint16]flight
	underWay int
	recorded int    // bytes
	serial   uint64 // of the last record
	lastID   uint16

	waiting      []delivery // for room in the window
	waitingBytes int
	paused       bool
	awaited      int // at most this many of the queue's messages precede a recalled one

	// What the broker has yet to be told, and what the next write must wait for.
	acked      []uint64
	changes    []broker.Value
	mustCommit bool
	gate       *broker.Commit
	failure    error
}

type flight struct {
	awaits wire.Type
	sent   bool   // on this connection
	tag    uint64 // to acknowledge at the PUBACK
	record []byte // a serial number and, until the PUBREC, the PUBLISH in version 5 and its place
}

// launch gives a PUBLISH its packet id, or reports that there is no room.
func (o *output) launch(d *delivery, p *wire.Publish) bool {
	if o.underWay >= o.window || p.QoS == 2 && o.recorded >= maxHeld {
		return false
	}
	f := flight{awaits: wire.TypePuback, sent: true, tag: d.tag}
	if p.QoS == 1 && d.share == nil {
		p.ID, p.Duplicate = uint16(d.sequence%sequenceIDs)+1, d.redelivered
		if _, taken := o.byID[p.ID]; taken {
			return false
		}
		o.frontier.noteSent(d.sequence, p.Duplicate)
		o.pace.sent++
	} else {
		p.ID = o.freeID()
	}
	if p.QoS == 2 {
		o.settle(d.tag)
		if f.awaits, f.tag = wire.TypePubrec, 0; o.group != "" {
			o.record(p.ID, &f, o.appendPlace(p.Append(o.newRecord(p.Size(wire.V5)+placeSize), wire.V5), d))
		}
	}
	if o.byID == nil {
		o.byID = map[uint16]flight{}
	}
	o.byID[p.ID] = f
	o.underWay++
	return true
}

func (o *output) freeID() uint16 {
	for {
		o.lastID = max(o.lastID+1, sequenceIDs+1)
		if _, taken := o.byID[o.lastID]; !taken {
			return o.lastID
		}
	}
}

func (o *output) newRecord(room int) []byte {
	o.serial++
	return binary.BigEndian.AppendUint64(make([]byte, 0, serialSize+room), o.serial)
}

// record replaces a flight's record, or with nil deletes it.
func (o *output) record(id uint16, f *flight, record []byte) {
	o.recorded += len(record) - len(f.record)
	f.record, o.mustCommit = record, o.mustCommit || record != nil
	o.changes = append(o.changes, broker.Value{Group: o.group, Key: packetKey(sentKey, id), Data: record})
}

func (o *output) settle(tag uint64) {
	if tag != 0 {
		o.acked = append(o.acked, tag)
	}
}

func (o *output) finish(id uint16, f flight) {
	if o.settle(f.tag); f.record != nil {
		o.record(id, &f, nil)
	}
	if delete(o.byID, id); f.sent {
		o.underWay--
	}
}

// acknowledge takes in a client's answers, and appends what follows from them.
func (o *output) acknowledge(dst []byte, acks []wire.Ack) []byte {
	for _, ack := range acks {
		f, known := o.byID[ack.ID]
		release := wire.Ack{Type: wire.TypePubrel, ID: ack.ID}
		switch {
		case ack.Type != wire.TypePubrec || ack.Reason.Failed():
			if f.awaits == ack.Type {
				o.finish(ack.ID, f)
			}
			continue
		case !known || f.awaits == wire.TypePuback:
			release.Reason = wire.PacketIdentifierNotFound
		case f.awaits == wire.TypePubrec:
			if f.awaits = wire.TypePubcomp; f.record != nil {
				o.record(ack.ID, &f, o.newRecord(0))
			}
			o.byID[ack.ID] = f
		}
		if !o.closed {
			dst = release.Append(dst, o.version)
		}
	}
	dst = o.sendWaiting(dst)
	o.tellBroker() // Now, as the connection may end before the next write.
	return dst
}

func (o *output) postpone(at int, d delivery) {
	d.since = time.Now()
	o.waiting = slices.Insert(o.waiting, at, d)
	if o.waitingBytes += len(d.message.Wire()); o.waitingBytes > maxHeld && !o.paused {
		o.paused = true
		o.channel.Pause()
	}
}

func (o *output) sendWaiting(dst []byte) []byte {
	for len(o.waiting) > 0 && !o.closed {
		var done bool
		d := &o.waiting[0]
		if d.recalled != nil {
			dst, done = o.resend(dst, d.recalled)
		} else {
			dst, done = o.send(dst, d)
		}
		if !done {
			return dst
		}
		o.waitingBytes -= len(d.message.Wire())
		*d, o.waiting = delivery{}, o.waiting[1:]
	}
	if o.paused {
		o.paused = false
		_ = o.channel.SetPrefetch(o.window, false) // It fails only if the channel is closed.
	}
	return dst
}

func (o *output) tellBroker() {
	if len(o.acked)+len(o.changes) == 0 {
		return
	}
	commit, err := o.channel.AckAndSet(o.acked, o.changes, o.mustCommit)
	if o.mustCommit {
		o.gate, o.failure = cmp.Or(commit, o.gate), cmp.Or(o.failure, err)
	}
	clear(o.changes)
	o.acked, o.changes, o.mustCommit = o.acked[:0], o.changes[:0], false
}

// Gate implements [frontend.Gatekeeper].
func (o *output) Gate() (*broker.Commit, error) {
	o.coverWrite()
	gate := o.gate
	o.gate = nil
	return gate, o.failure
}
