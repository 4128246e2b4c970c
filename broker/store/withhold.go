package store

import "math"

// A withholding says from which sequence number a lane's messages wait for each
// of the two commits that can be under way.
type withholding struct{ forming, writing uint64 }

const noneWithheld = math.MaxUint64

// Withhold keeps the message that was just enqueued, and those after it, from
// Head until the transaction is durable. OnLoad is called then. Whoever takes the
// message can so be sure that no crash will undo its enqueueing.
func (l *Lane) Withhold() {
	if l.withheld.forming == noneWithheld {
		l.withheld.forming = l.next - 1
		l.store.withholding = append(l.store.withholding, l)
		l.store.requestCommit()
	}
}

func (l *Lane) withholds(e *Entry) bool { return e.Seq >= min(l.withheld.forming, l.withheld.writing) }

// takeWithholding returns the lanes that wait for the commit that is starting.
func (s *Store) takeWithholding() []*Lane {
	lanes := s.withholding
	s.withholding = nil
	for _, l := range lanes {
		l.withheld = withholding{forming: noneWithheld, writing: l.withheld.forming}
	}
	return lanes
}

// release returns what to call once the transaction has ended.
func release(lanes []*Lane) (calls []func()) {
	for _, l := range lanes {
		if l.withheld.writing = noneWithheld; l.OnLoad != nil {
			calls = append(calls, l.OnLoad)
		}
	}
	return calls
}
