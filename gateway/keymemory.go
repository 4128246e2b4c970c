package gateway

import (
	"fmt"
	"sync"
	"time"

	"postern/internal/idempotency"
	"postern/pool"
)

var errFirstInFlight = fmt.Errorf("%w: an earlier request with this Idempotency-Key is still waiting for the broker", pool.ErrUnconfirmed)

// A keyMemory stands in for a broker that knows no idempotency keys. It has only
// the keys that this process saw confirmed.
type keyMemory struct {
	mutex  sync.Mutex // guards the rest; never held across a wait
	window *idempotency.Window
	// inFlight has the first key of each request in progress, and closes at its end.
	inFlight map[idempotency.Key]chan struct{}
}

func newKeyMemory(limits idempotency.Limits) *keyMemory {
	return &keyMemory{window: idempotency.NewWindow(limits), inFlight: map[idempotency.Key]chan struct{}{}}
}

// sendOnce sets every outcome. It calls send with the messages that are new, if there are any.
func (k *keyMemory) sendOnce(user string, batch []pool.Publishing, deadline time.Time, send func([]pool.Publishing)) {
	first := batch[0].Once.Key
	if !k.enter(first, deadline) {
		failAll(batch, errFirstInFlight)
		return
	}
	defer k.leave(first)
	indexes := k.sift(user, batch)
	if len(indexes) == 0 {
		return
	}
	fresh := make([]pool.Publishing, len(indexes))
	for i, index := range indexes {
		fresh[i] = batch[index]
	}
	send(fresh)

	k.mutex.Lock()
	defer k.mutex.Unlock()
	generation := k.window.Generation(time.Now().UnixMilli())
	for i, index := range indexes {
		if batch[index].Outcome = fresh[i].Outcome; fresh[i].Outcome == nil {
			k.window.Add(user, fresh[i].Once, generation)
		}
	}
}

// enter waits until no other request has the key, and reports whether that was in time.
func (k *keyMemory) enter(key idempotency.Key, deadline time.Time) bool {
	for {
		k.mutex.Lock()
		ended, taken := k.inFlight[key]
		if !taken {
			k.inFlight[key] = make(chan struct{})
		}
		k.mutex.Unlock()
		if !taken {
			return true
		}
		select {
		case <-ended:
		case <-time.After(time.Until(deadline)):
			return false
		}
	}
}

func (k *keyMemory) leave(key idempotency.Key) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	close(k.inFlight[key])
	delete(k.inFlight, key)
}

// sift settles the repeats and the refusals, and returns the indexes of the rest.
func (k *keyMemory) sift(user string, batch []pool.Publishing) (fresh []int) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.window.Forget(time.Now().UnixMilli())
	room := k.window.Room(user)
	for i := range batch {
		switch repeat, refusal := k.window.Check(user, batch[i].Once); {
		case repeat || refusal != nil:
			batch[i].Outcome = refusal
		case len(fresh) >= room:
			batch[i].Outcome = idempotency.ErrQuota
		default:
			fresh = append(fresh, i)
		}
	}
	return fresh
}
