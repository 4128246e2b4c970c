package mqtt

import "sync/atomic"

// A frontier is the place in a session's queue from which nothing has been sent.
// The queue marks as redelivered all that a connection was handed, but what only
// waited there for room in the window must not go out as a duplicate.
//
// It is kept in memory alone, so after a restart it is unknown until a new message
// comes. It is atomic as a connection may still be writing when the next begins.
type frontier struct{ place atomic.Uint64 } // frontierKnown and a sequence number, or 0

const frontierKnown = 1 << 32

// mayHaveSent must see each message that the queue hands over.
func (f *frontier) mayHaveSent(sequence uint32, redelivered bool) bool {
	if !redelivered && f.place.Load() == 0 {
		f.place.Store(frontierKnown | uint64(sequence))
	}
	return redelivered && !f.hasAhead(sequence)
}

func (f *frontier) noteSent(sequence uint32) {
	if f.hasAhead(sequence) {
		f.place.Store(frontierKnown | uint64(sequence+1))
	}
}

// hasAhead allows for sequence numbers that wrap.
func (f *frontier) hasAhead(sequence uint32) bool {
	place := f.place.Load()
	return place != 0 && int32(sequence-uint32(place)) >= 0
}

func (f *frontier) forget() { f.place.Store(0) }
