package mqtt

import (
	"cmp"
	"encoding/binary"
	"time"

	"postern/broker"
)

const (
	// paceInterval is how long a client's pace is measured for, and then trusted.
	paceInterval = 100 * time.Millisecond
	maxLead      = 4096
)

// A frontier is the place in a session's queue from which no message of QoS 1 has
// been sent. It decides DUP, which the queue cannot: that marks as redelivered
// what only waited for the window and, after a crash, everything.
//
// The session's record of it is a limit: nothing at or past that is written to
// the client. So that writes seldom wait for the disk, the limit is raised in
// advance, over the free part of the window and a lead. When the connection ends
// it is made exact; after a crash it stands in for the frontier.
//
//	begun <= next <= durable <= limit
type frontier struct {
	known   bool   // something was sent in this session
	next    uint32 // the frontier itself
	cleared uint32 // next, as of the last write
	// All that the queue still holds before begun was certainly sent, with QoS 1.
	// It is recorded too, at the latest when a subscription changes.
	begun uint32

	sending bool   // something was launched on this connection
	cursor  uint32 // follows the last such message
	written bool   // one of them has passed the gate

	limit   uint32
	raising *broker.Commit // makes limit durable
	durable uint32         // the limit that writes may rely on
}

// A pace is how quickly a client takes messages of QoS 1.
type pace struct {
	lead     int // how far it got beyond one window in the last paceInterval
	sent     int // since then
	watching bool
}

// precedes compares sequence numbers, which wrap.
func precedes(a, b uint32) bool { return int32(a-b) < 0 }

func (f *frontier) record(group string, limit uint32) broker.Value {
	data := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, limit), f.begun)
	return broker.Value{Group: group, Key: frontierKey, Data: data}
}

// recordedFrontier reads a session's record, and cuts it back to the end of its
// queue: a limit can lie beyond that, and a deleted queue starts again at 0.
func (s *session) recordedFrontier(values map[string][]byte) (f frontier, wasCut bool) {
	data := values[frontierKey]
	if data == nil {
		return f, false
	}
	place, end := binary.BigEndian.Uint32(data), s.realm.annex.NextSequence(s.queueName(reliableQueue))
	if wasCut = precedes(end, place); wasCut {
		place = end
	}
	if f = frontierAt(place); precedes(binary.BigEndian.Uint32(data[4:]), place) {
		f.begun = binary.BigEndian.Uint32(data[4:])
	}
	return f, wasCut
}

func frontierAt(place uint32) frontier {
	return frontier{known: true, next: place, cleared: place, begun: place, limit: place, durable: place}
}

func (f *frontier) hasBegun(sequence uint32) bool { return f.known && precedes(sequence, f.begun) }

func (f *frontier) mayHaveSent(sequence uint32) bool { return f.known && precedes(sequence, f.next) }

func (f *frontier) noteSent(sequence uint32, duplicate bool) {
	if !duplicate && (!f.known || precedes(sequence, f.next)) { // Any record is of other numbers.
		*f = frontierAt(sequence)
	}
	if f.sending, f.cursor = true, sequence+1; !duplicate {
		f.next = f.cursor
	}
}

// wantedLimit covers all that would be sent without waiting for the client.
func (o *output) wantedLimit() uint32 {
	f := &o.frontier
	if limit := f.cursor + uint32(max(o.window-o.underWay, 0)+o.pace.lead); precedes(f.next, limit) {
		return limit
	}
	return f.next
}

// coverWrite has the next write wait, if it must, for the records of all in it.
func (o *output) coverWrite() {
	o.tellBroker()
	f := &o.frontier
	if !f.sending || o.group == "" {
		return
	}
	wanted := o.wantedLimit()
	if precedes(f.limit, f.next) {
		o.failure = cmp.Or(o.failure, o.raiseLimit(wanted))
		o.gate = cmp.Or(f.raising, o.gate)
	}
	if precedes(f.durable, f.next) {
		f.durable, o.gate = f.limit, cmp.Or(o.gate, f.raising) // Any other gate is a later commit.
	}
	if f.durable == f.limit && precedes(f.limit, wanted-(wanted-f.next)/2) {
		_ = o.raiseLimit(wanted) // This write does not depend on it.
	}
	if o.failure == nil {
		if f.written, f.cleared = true, f.next; precedes(f.begun, f.cursor) {
			f.begun = f.cursor
		}
	}
	if o.pace.sent > o.window && !o.pace.watching {
		o.takePaceSoon()
	}
}

func (o *output) raiseLimit(limit uint32) error {
	commit, err := o.channel.AckAndSet(nil, []broker.Value{o.frontier.record(o.group, limit)}, true)
	if err == nil {
		o.frontier.limit, o.frontier.raising = limit, commit
	}
	return err
}

// takePaceSoon sets the lead, again and again until the client needs none. Then
// it takes back what was recorded for it.
func (o *output) takePaceSoon() {
	f, p := &o.frontier, &o.pace
	p.watching, p.sent = true, 0
	o.after(paceInterval, func(dst []byte) []byte {
		if p.lead = min(max(p.sent-o.window, 0), maxLead); p.lead > 0 {
			o.takePaceSoon()
			return dst
		}
		*p = pace{}
		if wanted := o.wantedLimit(); precedes(wanted, f.limit) {
			o.changes = append(o.changes, f.record(o.group, wanted))
			if f.limit = wanted; precedes(wanted, f.durable) {
				f.durable = wanted
			}
		}
		return dst
	})
}

// recordBegun keeps a change of subscriptions from applying to what was sent.
func (o *output) recordBegun() {
	if f := &o.frontier; f.sending && o.group != "" {
		o.coverWrite()
		o.changes = append(o.changes, f.record(o.group, f.limit))
		o.tellBroker()
	}
}

// finalFrontier returns the exact record, if it has moved. The channel must be
// closed, so that nothing more is launched.
func (o *output) finalFrontier() (record []broker.Value) {
	o.link.Post(func(dst []byte) []byte {
		if o.coverWrite(); o.frontier.written {
			record = append(record, o.frontier.record(o.group, o.frontier.cleared))
		}
		return dst
	})
	return record
}
