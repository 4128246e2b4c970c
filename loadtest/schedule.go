package loadtest

import "time"

// tick is the grain of a fixed rate. Go's timers are no finer on an idle thread.
const tick = time.Millisecond

// A schedule says when one sender's operations are due. Times count from the
// start of the run.
//
// At a fixed rate, latency counts from when an operation was due, so a server
// that stalls is charged for all that it held up. Only the sender's own
// oversleeping is left out.
type schedule struct {
	run           *run
	index, stride int64 // the sender takes every stride-th operation from index on
	taken, quota  int64
	woke          time.Duration // when it last finished waiting for an operation to fall due
}

func newSchedule(r *run, index, senders int) *schedule {
	s := &schedule{run: r, index: int64(index), stride: int64(senders)}
	s.quota = (r.Count - s.index + s.stride - 1) / s.stride
	return s
}

// over reports whether the sender must start nothing more.
func (s *schedule) over(now time.Duration) bool {
	select {
	case <-s.run.stopped:
		return true
	default:
		return s.taken == s.quota || now >= s.run.Duration
	}
}

// due returns when the operation that follows the next n is due.
func (s *schedule) due(n int64) time.Duration {
	nanoseconds := float64(s.index+(s.taken+n)*s.stride) * float64(time.Second) / s.run.Rate
	return time.Duration(min(nanoseconds, float64(s.run.Duration+tick))).Truncate(tick)
}

// ready returns how many operations, up to limit, may start now.
func (s *schedule) ready(now time.Duration, limit int) int {
	most := min(int64(limit), s.quota-s.taken)
	if s.run.Rate == 0 {
		return int(most)
	}
	var n int64
	for n < most && s.due(n) <= now {
		n++
	}
	return int(n)
}

// take starts a ready operation, and returns the time that its latency counts from.
func (s *schedule) take(now time.Duration) time.Duration {
	if s.run.Rate > 0 {
		now = max(s.due(0), s.woke)
	}
	s.taken++
	return now
}

// sleep waits for the next operation to fall due, and returns the time.
func (s *schedule) sleep() time.Duration {
	select {
	case <-time.After(s.due(0) - s.run.now()):
	case <-s.run.stopped:
	}
	s.woke = s.run.now()
	return s.woke
}
