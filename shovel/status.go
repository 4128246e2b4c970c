package shovel

import (
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// A State says what a shovel is doing.
type State string

// The states.
const (
	Starting   State = "starting"
	Running    State = "running"
	Retrying   State = "retrying"   // an end is out of order
	Terminated State = "terminated" // until it is put again, or Postern restarts
)

// A Status describes a shovel or an outbox. It holds no password.
type Status struct {
	VHost string
	Name  string // empty for the vhost's outbox

	State State
	Since time.Time
	// LastError is the last outage or refusal, which may be long over.
	LastError     string
	LastErrorTime time.Time

	// Forwarded and Parked count messages since the shovel started. Pending
	// counts those that it has in hand.
	Forwarded, Parked, Pending int64
}

// A record is what a shovel tells of itself, to the log and to those who ask.
type record struct {
	logger                     *zap.Logger
	forwarded, parked, pending atomic.Int64

	mutex  sync.Mutex
	status Status // guarded by mutex; without the counts
}

func (r *record) snapshot() Status {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	status := r.status
	status.Forwarded, status.Parked, status.Pending = r.forwarded.Load(), r.parked.Load(), r.pending.Load()
	return status
}

// update takes the empty state or error for no change, and returns what was before.
func (r *record) update(state State, failure string) (before Status) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before = r.status
	if state != "" && state != before.State {
		r.status.State, r.status.Since = state, time.Now()
	}
	if failure != "" {
		r.status.LastError, r.status.LastErrorTime = failure, time.Now()
	}
	return before
}

func (r *record) running() {
	if before := r.update(Running, ""); before.State == Retrying {
		r.logger.Info("forwarding again", zap.Duration("after", time.Since(before.Since)))
	}
}

func (r *record) refused(outcome error) { r.update("", outcome.Error()) }

// failed logs an outage once, and not at every try.
func (r *record) failed(state State, where string, outage error) {
	failure := where + ": " + outage.Error()
	if before := r.update(state, failure); before.State != state {
		r.logger.Warn("cannot forward; the messages wait", zap.String("state", string(state)), zap.String("error", failure))
	}
}
