package management

import (
	"net/http"
	"sync"
)

// Each request in progress counts as at least leastRequestMemory of its
// user's memoryPerUser.
const (
	leastRequestMemory = 1 << 20
	memoryPerUser      = 256 << 20
)

var errBusy = &refusal{http.StatusTooManyRequests, "busy", "this user has too many requests in progress; let some finish first"}

// requestMemory counts what each user's requests may take. The zero value is ready.
type requestMemory struct {
	mutex sync.Mutex
	held  map[string]int // by user; guarded by mutex
}

// reserve lets a request that is alone have any amount, as its own limit binds it.
func (r *request) reserve(size int) error {
	m := &r.server.memory
	m.mutex.Lock()
	defer m.mutex.Unlock()
	held := m.held[r.caller.name]
	if held > r.reserved && held+size > memoryPerUser {
		return errBusy
	}
	if m.held == nil {
		m.held = map[string]int{}
	}
	m.held[r.caller.name], r.reserved = held+size, r.reserved+size
	return nil
}

func (r *request) release() {
	m := &r.server.memory
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if r.reserved > 0 {
		if m.held[r.caller.name] -= r.reserved; m.held[r.caller.name] == 0 {
			delete(m.held, r.caller.name)
		}
	}
}
