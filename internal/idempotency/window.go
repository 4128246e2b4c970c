// Package idempotency remembers which keys have been used, for a window of time
// and in about 30 bytes each. It takes no lock, reads no clock and stores
// nothing on disk.
package idempotency

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"
)

// Defaults of [Limits].
const (
	DefaultWindow = 10 * time.Minute
	DefaultQuota  = 10_000_000
)

var (
	// ErrReused means that the key was used for a different message.
	ErrReused = errors.New("the idempotency key was used for a different message")
	// ErrQuota means that the user must wait for old keys to leave the window.
	ErrQuota = errors.New("the user has too many idempotency keys in the window")
)

// A Key is a hash of a caller's key and its scope. At 96 bits, nobody meets
// another's by chance or by trying.
type Key [12]byte

// KeyOf scopes a caller's key to its user and vhost.
func KeyOf(user, vhost, key string) Key {
	scoped := make([]byte, 0, 256)
	for _, part := range [...]string{user, vhost, key} {
		scoped = append(binary.AppendUvarint(scoped, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(scoped)
	return Key(sum[:])
}

// At returns the key of a batch's message. That of the first is the key itself.
func (k Key) At(index int) Key {
	binary.BigEndian.PutUint32(k[:], binary.BigEndian.Uint32(k[:])^uint32(index))
	return k
}

// A Claim asks for a message to be published once. The zero Claim asks nothing.
type Claim struct {
	Key Key
	// Fingerprint is a checksum of the message as the caller gave it. It must
	// be the same on a retry, also after a restart.
	Fingerprint uint32
}

// Limits bound a [Window]. A zero field takes its default.
type Limits struct {
	// Window is the least time for which a key is remembered.
	Window time.Duration
	// Quota is how many keys one user may have in the window.
	Quota int
}

// A Window forgets a generation of keys at a time, so a key needs no timestamp.
// A key lasts up to a quarter longer than it must. Times are Unix milliseconds.
type Window struct {
	length      int64
	quota       int
	generations []*generation // oldest first
}

type generation struct {
	ends   int64
	keys   map[Key]uint32
	byUser map[string]int
}

// NewWindow returns an empty window.
func NewWindow(limits Limits) *Window {
	return &Window{length: cmp.Or(limits.Window, DefaultWindow).Milliseconds(), quota: cmp.Or(limits.Quota, DefaultQuota)}
}

// Check reports whether the claim has been added, or why it may not be.
func (w *Window) Check(user string, claim Claim) (repeat bool, err error) {
	for _, g := range w.generations {
		if fingerprint, ok := g.keys[claim.Key]; ok && fingerprint == claim.Fingerprint {
			return true, nil
		} else if ok {
			return false, ErrReused
		}
	}
	if w.Room(user) <= 0 {
		return false, ErrQuota
	}
	return false, nil
}

// Room returns how many more keys a user may add.
func (w *Window) Room(user string) int {
	room := w.quota
	for _, g := range w.generations {
		room -= g.byUser[user]
	}
	return room
}

// Generation names, by the time at which it ends, the generation of a key that
// is added now.
func (w *Window) Generation(now int64) (ends int64) {
	if n := len(w.generations); n > 0 && now < w.generations[n-1].ends {
		return w.generations[n-1].ends
	}
	return now + w.length/4 + 1
}

// Add remembers a claim, in the newest generation or a later one.
func (w *Window) Add(user string, claim Claim, ends int64) {
	if n := len(w.generations); n == 0 || w.generations[n-1].ends < ends {
		w.generations = append(w.generations, &generation{ends, map[Key]uint32{}, map[string]int{}})
	}
	g := w.generations[len(w.generations)-1]
	g.keys[claim.Key] = claim.Fingerprint
	g.byUser[user]++
}

// Expiry returns when a generation may be forgotten.
func (w *Window) Expiry(ends int64) int64 { return ends + w.length }

// Forget drops the generations that have expired. It returns when the next one
// does, or false if there is none.
func (w *Window) Forget(now int64) (next int64, ok bool) {
	for len(w.generations) > 0 {
		if next = w.Expiry(w.generations[0].ends); next > now {
			return next, true
		}
		w.generations[0] = nil
		w.generations = w.generations[1:]
	}
	return 0, false
}
