package broker

import "sync/atomic"

// uncounted is what each connection may hold beside a [Pot], so that small
// messages and transactions pass however full others have made it.
const uncounted = 1 << 20

// A Pot bounds the memory that all connections together hold for input that is
// in no queue yet. The alarm cannot: blocking publishers frees none of that.
// It is safe for concurrent use.
type Pot struct {
	limit     atomic.Int64 // 0 is none
	taken     atomic.Int64
	overdrawn atomic.Bool
}

// Uncommitted returns the pot for open transactions.
func (b *Broker) Uncommitted() *Pot { return &b.memory.uncommitted }

// Unfinished returns the pot for messages that have partly arrived.
func (b *Broker) Unfinished() *Pot { return &b.memory.unfinished }

// ErrUncommitted refuses a transaction that does not fit [Broker.Uncommitted].
var ErrUncommitted = PreconditionFailed.Errorf("the open transactions of all clients hold too much of the memory limit: commit sooner")

// Change notes that a connection's bytes have gone from one amount to another,
// and reports whether they fit. They count either way.
func (p *Pot) Change(from, to int) (fit bool) {
	if from <= uncounted && to <= uncounted {
		return true
	}
	taken, limit := p.taken.Add(int64(max(to, uncounted)-max(from, uncounted))), p.limit.Load()
	return to <= uncounted || limit == 0 || taken <= limit
}

// Overdraw lets one connection at a time go on though it does not fit, until it
// calls Repay. Otherwise all could be waiting for each other.
func (p *Pot) Overdraw() bool { return p.overdrawn.CompareAndSwap(false, true) }

// Repay follows an Overdraw that returned true.
func (p *Pot) Repay() { p.overdrawn.Store(false) }

// divide gives the pots their parts of the memory limit.
func (w *memoryWatch) divide() {
	var part int64
	if w.limit > 0 {
		part = int64(max(w.limit/8, 2*uint64(w.broker.config.MaxMessageSize)))
	}
	w.unfinished.limit.Store(part)
	w.uncommitted.limit.Store(2 * part)
}
