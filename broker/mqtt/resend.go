package mqtt

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"postern/broker/mqtt/wire"
)

// A resumed session gets what it has not acknowledged in the order of the first
// time. What is of QoS 2 is recalled from its records at once, but what is of
// QoS 1 comes from its queue, later. So a record says where among those it was
// sent, and waits for its turn.

// turnTimeout ends the wait for messages that the queue has dropped meanwhile.
const turnTimeout = time.Second

// A recalled is a PUBLISH of QoS 2 from an earlier connection.
type recalled struct {
	id    uint16
	early bool   // messages that were sent before it may still come from the queue
	place uint32 // in the queue: those have lower sequence numbers
}

// appendPlace ends a delivery's record, unless no QoS 1 can have preceded it.
func (o *output) appendPlace(record []byte, d *delivery) []byte {
	switch {
	case !o.frontier.known:
		return record
	case d.share != nil:
		return binary.BigEndian.AppendUint32(record, o.frontier.next)
	}
	return binary.BigEndian.AppendUint32(record, d.sequence)
}

func splitRecord(record []byte) (packet wire.Packet, place []byte) {
	packet, size, _ := wire.Cut(record[serialSize:], len(record))
	return packet, record[serialSize+size:]
}

// recallFlights takes up what the session's last connection left, beside a queue
// of this many messages.
func (o *output) recallFlights(values map[string][]byte, queued int) {
	o.byID = map[uint16]flight{}
	for key, record := range values {
		if id, found := packetIDOf(sentKey, key); found {
			f := flight{awaits: wire.TypePubrec, record: record}
			if len(record) == serialSize {
				f.awaits = wire.TypePubcomp
			}
			o.byID[id], o.recorded, o.serial = f, o.recorded+len(record), max(o.serial, binary.BigEndian.Uint64(record))
			o.awaited = queued
		}
	}
}

// appendRecalled sends the recalled PUBRELs again, and lines up the PUBLISHes.
func (o *output) appendRecalled(dst []byte) []byte {
	bySerial := func(a, b uint16) int {
		return slices.Compare(o.byID[a].record[:serialSize], o.byID[b].record[:serialSize])
	}
	for _, id := range slices.SortedFunc(maps.Keys(o.byID), bySerial) {
		if o.byID[id].awaits == wire.TypePubcomp {
			o.markSent(id)
			dst = wire.Ack{Type: wire.TypePubrel, ID: id}.Append(dst, o.version)
			continue
		}
		r := &recalled{id: id}
		if _, place := splitRecord(o.byID[id].record); len(place) > 0 && o.awaited > 0 {
			r.early, r.place = true, binary.BigEndian.Uint32(place)
		}
		o.waiting = append(o.waiting, delivery{recalled: r})
	}
	if o.awaited > 0 {
		o.after(turnTimeout, o.giveUpAwaiting)
	}
	return o.sendWaiting(dst)
}

// interleave puts a delivery of the session's queue in line, ahead of the recalled
// that were first sent after it.
func (o *output) interleave(dst []byte, d delivery) []byte {
	at := slices.IndexFunc(o.waiting, func(w delivery) bool {
		return d.redelivered && w.recalled != nil && w.recalled.early && precedes(d.sequence, w.recalled.place)
	})
	if at < 0 {
		at = len(o.waiting)
	}
	o.postpone(at, d)
	o.awaited--
	stillEarly := false
	for _, w := range o.waiting {
		if r := w.recalled; r != nil {
			r.early = r.early && d.redelivered && precedes(d.sequence+1, r.place)
			stillEarly = stillEarly || r.early
		}
	}
	if !stillEarly {
		o.awaited = 0
	}
	return o.sendWaiting(dst)
}

func (o *output) giveUpAwaiting(dst []byte) []byte {
	if o.awaited > 0 && o.underWay >= o.window { // The queue is waiting for the client.
		o.after(turnTimeout, o.giveUpAwaiting)
		return dst
	}
	o.awaited = 0
	return o.sendWaiting(dst)
}

func (o *output) markSent(id uint16) {
	f := o.byID[id]
	f.sent = true
	o.byID[id] = f
	o.underWay++
}

// resend is send for a recalled PUBLISH. The client may have changed its version.
func (o *output) resend(dst []byte, r *recalled) (_ []byte, done bool) {
	f := o.byID[r.id]
	if f.awaits != wire.TypePubrec {
		return dst, true // The client has answered the first one meanwhile.
	}
	if o.underWay >= o.window || r.early && o.awaited > 0 {
		return dst, false
	}
	var p wire.Publish
	if packet, _ := splitRecord(f.record); packet.Publish(wire.V5, &p) != nil || p.Size(o.version) > o.maxPacket {
		o.finish(r.id, f)
		return dst, true
	}
	o.markSent(r.id)
	p.Duplicate = true
	return p.Append(dst, o.version), true
}
