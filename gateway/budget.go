package gateway

import (
	"sync"
	"sync/atomic"

	"postern/internal/capped"
)

// maxUsers caps each map that the gateway keeps by user.
const maxUsers = 16384

// A budget caps the bytes of the requests in progress. No user may hold more
// than is left free: one alone gets half, and there is always room for the next.
type budget struct {
	limit int64
	used  atomic.Int64

	mutex  sync.Mutex // guards shares
	shares map[string]*atomic.Int64
}

func newBudget(limit int) *budget {
	return &budget{limit: int64(limit), shares: map[string]*atomic.Int64{}}
}

// shareOf returns the count of the bytes that a user holds.
func (b *budget) shareOf(user string) *atomic.Int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.shares[user] == nil {
		capped.Put(b.shares, maxUsers, user, new(atomic.Int64))
	}
	return b.shares[user]
}

// take counts n more bytes, and reports whether they fit. Either way they must be given back.
func (b *budget) take(share *atomic.Int64, n int) bool {
	return share.Add(int64(n)) <= b.limit-b.used.Add(int64(n))
}

func (b *budget) giveBack(share *atomic.Int64, n int) {
	share.Add(-int64(n))
	b.used.Add(-int64(n))
}
