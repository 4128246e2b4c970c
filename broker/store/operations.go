package store

import (
	"bytes"
	"encoding/binary"
)

// The payload of a commit is a series of operations: a code, then its fields.
const (
	opCreateLane   = 1 // lane, name
	opDropLane     = 2 // lane
	opEnqueue      = 3 // time, message, lane, sequence number
	opEnqueueAgain = 4 // lane, sequence number: the last message, for one more lane
	opSettle       = 5 // lane, first number, length; count and bytes of the persistent
	opSetValue     = 6 // key, value, expiry in Unix milliseconds or 0
	opDeleteValue  = 7 // key
)

// A settlement removes a span of a lane, in which tally was persistent.
type settlement struct {
	span
	tally
}

func (s *Store) logCreateLane(l *Lane) {
	s.pending.Bytes = appendBytes(appendNumbers(s.pending.Bytes, opCreateLane, l.id), l.name)
}

func (s *Store) logDropLane(l *Lane) {
	s.pending.Bytes = appendNumbers(s.pending.Bytes, opDropLane, l.id)
}

func (s *Store) logEnqueue(l *Lane, e *Entry, again bool) {
	p, wire := &s.pending, e.Message.Wire()
	switch {
	case again:
		p.Bytes = append(p.Bytes, opEnqueueAgain)
	case int64(len(wire)) < s.options.BlockSize/64:
		p.Bytes = appendBytes(binary.AppendUvarint(append(p.Bytes, opEnqueue), uint64(e.Time)), wire)
	default:
		p.Bytes = appendNumbers(p.Bytes, opEnqueue, uint64(e.Time), uint64(len(wire)))
		p.Insert(len(p.Bytes), wire)
	}
	p.Bytes = binary.AppendUvarint(binary.AppendUvarint(p.Bytes, l.id), e.Seq)
}

// logSettle makes one operation of a run of neighbours.
func (s *Store) logSettle(l *Lane, next settlement) {
	switch {
	case !l.durable:
		return
	case l.settling.count == 0:
		s.settling = append(s.settling, l)
	case l.settling.to == next.from:
		l.settling.to = next.to
		l.settling.add(next.tally)
		return
	default:
		s.logSettling(l)
	}
	l.settling = next
}

func (s *Store) logSettling(l *Lane) {
	if run := l.settling; run.count > 0 {
		s.pending.Bytes = appendNumbers(s.pending.Bytes, opSettle, l.id, run.from, run.to-run.from, uint64(run.count), uint64(run.bytes))
		l.settling = settlement{}
	}
}

// logGaps settles all that lies between a lane's blocks. A restart then knows
// that the transient messages there are gone too, and looks for none of them.
func (s *Store) logGaps(l *Lane) {
	var from uint64
	settleUpTo := func(to uint64) {
		if l.durable && to > from {
			s.pending.Bytes = appendNumbers(s.pending.Bytes, opSettle, l.id, from, to-from, 0, 0)
		}
	}
	for _, b := range l.blocks {
		settleUpTo(b.live[0].from)
		from = b.live.end()
	}
	settleUpTo(l.next)
}

func appendSetValue(dst []byte, key string, v value) []byte {
	dst = appendBytes(appendBytes(append(dst, opSetValue), key), v.data)
	return appendNumbers(dst, uint64(v.expires))
}

func appendDeleteValue(dst []byte, key string) []byte {
	return appendBytes(append(dst, opDeleteValue), key)
}

// replay applies the operations of one record, keeping none of its memory.
func (s *Store) replay(payload []byte) error {
	d := &decoder{rest: payload}
	var entry Entry
	for d.more() {
		start := d.rest
		switch op := d.number(); op {
		case opCreateLane:
			s.addLane(d.number(), string(d.bytes()), true)
		case opEnqueue:
			entry.Time = int64(d.number())
			if entry.Message = d.message(bytes.Clone(d.bytes())); d.err == nil {
				entry.Ref = Ref{BodySize: uint32(len(entry.Message.Body())), Persistent: true}
			}
			fallthrough
		case opEnqueueAgain, opSettle, opDropLane:
			s.replayOnLane(op, d, &entry)
		case opSetValue:
			s.values.set(string(d.bytes()), value{bytes.Clone(d.bytes()), int64(d.number())})
			s.values.changes = append(s.values.changes, start[:len(start)-len(d.rest)]...)
		case opDeleteValue:
			s.values.delete(string(d.bytes()))
			s.values.changes = append(s.values.changes, start[:len(start)-len(d.rest)]...)
		default:
			d.fail()
		}
	}
	return d.err
}

func (s *Store) replayOnLane(op uint64, d *decoder, entry *Entry) {
	id := d.number()
	lane := s.lanes[id]
	if lane == nil && s.tolerate != nil {
		lane = s.addLane(id, "", true) // Its name was lost with an earlier commit.
	}
	switch {
	case lane == nil:
		d.fail()
	case op == opDropLane:
		lane.drop()
	case op == opSettle:
		from := d.number()
		if to := from + d.number(); to > from {
			lane.remove(span{from, to})
		}
		lane.persistent.subtract(tally{int64(d.number()), int64(d.number())})
	default:
		if entry.Seq = d.number(); !entry.Persistent || entry.Seq < lane.next || entry.Seq+1 == 0 {
			d.fail()
			return
		}
		lane.append(entry)
	}
}
