// Package throttle slows down the guessing of passwords. It checks none itself,
// and sees only their fingerprints.
package throttle

import (
	"hash/maphash"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"postern/internal/capped"
)

// A source may fail Burst logins at once, and then one each Interval.
const (
	Burst    = 20
	Interval = time.Second
)

// Past so many refusals a second, from all sources together, each waits for Pause.
// A refusal that came at once would let a flood of guesses take all the CPU.
const (
	PromptRefusals = 100
	Pause          = time.Second
)

const (
	maxRemembered = 16384 // entries in each of the throttle's maps
	recentGuesses = 8
)

// A source is whom failures count against. The user is part of it so that one
// bad caller behind a proxy does not shut out the rest.
type source struct {
	address netip.Addr
	user    uint64 // a hash, as a stranger chooses the name's length
}

var seed = maphash.MakeSeed()

func newSource(peer netip.Addr, user string) source {
	if peer = peer.Unmap(); peer.Is6() {
		// One IPv6 host commonly commands a whole /64.
		peer = netip.PrefixFrom(peer, 64).Masked().Addr()
	}
	return source{peer, maphash.String(seed, user)}
}

// A Fingerprint is a keyed hash of a user, a password and whether the caller is local.
type Fingerprint = [32]byte

// An Attempt is one try at logging in.
type Attempt struct {
	source      source
	fingerprint Fingerprint
}

// NewAttempt describes a login from a peer, which is zero on a Unix socket.
func NewAttempt(peer netip.Addr, user string, fingerprint Fingerprint) Attempt {
	return Attempt{newSource(peer, user), fingerprint}
}

// A Verdict says whether a password is to be checked.
type Verdict int

// The verdicts.
const (
	Check    Verdict = iota // ask the broker
	KnownBad                // it failed a moment ago
	TooMany                 // refuse it unchecked
)

type failures struct {
	forgiven time.Time // when the last failure stops counting
	guesses  []Fingerprint
}

// A Throttle is safe for concurrent use.
type Throttle struct {
	refusals *rate.Limiter

	mutex    sync.Mutex // guards the maps and what they point to
	verified map[Fingerprint]struct{}
	failures map[source]*failures
}

// New returns a throttle that has seen no failure.
func New() *Throttle {
	return &Throttle{
		refusals: rate.NewLimiter(PromptRefusals, PromptRefusals),
		verified: map[Fingerprint]struct{}{}, failures: map[source]*failures{},
	}
}

// BeforeRefusal returns when a client may be told that its login is refused.
func (t *Throttle) BeforeRefusal() {
	if !t.refusals.Allow() {
		time.Sleep(Pause)
	}
}

// Judge says what to do with an attempt.
func (t *Throttle) Judge(a Attempt) Verdict {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	f := t.failures[a.source]
	if _, verified := t.verified[a.fingerprint]; verified || f == nil {
		return Check
	}
	switch debt := time.Until(f.forgiven); {
	case f.isStaleRepeat(a, debt):
		return KnownBad
	case debt > (Burst-1)*Interval:
		return TooMany
	default:
		return Check
	}
}

// isStaleRepeat keeps a script that repeats one wrong password from using more
// than half of the burst, which leaves room to try the right one.
func (f *failures) isStaleRepeat(a Attempt, debt time.Duration) bool {
	return debt > Burst/2*Interval && slices.Contains(f.guesses, a.fingerprint)
}

// Failed notes that the password was wrong.
func (t *Throttle) Failed(a Attempt) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.verified, a.fingerprint)
	f := t.failures[a.source]
	if f == nil {
		f = new(failures)
		capped.Put(t.failures, maxRemembered, a.source, f)
	}
	now := time.Now()
	debt := max(f.forgiven.Sub(now), 0)
	if f.isStaleRepeat(a, debt) {
		return
	}
	f.forgiven = now.Add(debt + Interval)
	if !slices.Contains(f.guesses, a.fingerprint) {
		f.guesses = slices.Insert(f.guesses[:min(len(f.guesses), recentGuesses-1)], 0, a.fingerprint)
	}
}

// Succeeded notes that the password was right, so that it is never throttled.
func (t *Throttle) Succeeded(a Attempt) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, verified := t.verified[a.fingerprint]; !verified {
		capped.Put(t.verified, maxRemembered, a.fingerprint, struct{}{})
	}
}
