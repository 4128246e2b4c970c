package gateway

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"postern/pool"
)

const (
	// A source may fail failureBurst logins at once, and then one each failureInterval.
	failureBurst    = 20
	failureInterval = time.Second

	maxRemembered = 16384 // entries in each of the throttle's maps
	recentGuesses = 8
)

// A source is whom failures count against. The user is part of it so that one
// bad caller behind a proxy does not shut out the rest.
type source struct {
	address netip.Addr
	user    string
}

func newSource(peer netip.Addr, user string) source {
	if peer = peer.Unmap(); peer.Is6() {
		// One IPv6 host commonly commands a whole /64.
		peer = netip.PrefixFrom(peer, 64).Masked().Addr()
	}
	return source{peer, user}
}

type attempt struct {
	source      source
	fingerprint pool.Fingerprint
}

type verdict int

const (
	check    verdict = iota // ask the broker
	knownBad                // it failed a moment ago
	tooMany                 // refuse it unchecked
)

type failures struct {
	forgiven time.Time // when the last failure stops counting
	guesses  []pool.Fingerprint
}

// A throttle slows down the guessing of passwords.
type throttle struct {
	mutex    sync.Mutex // guards the maps and what they point to
	verified map[pool.Fingerprint]struct{}
	failures map[source]*failures
}

func newThrottle() *throttle {
	return &throttle{verified: map[pool.Fingerprint]struct{}{}, failures: map[source]*failures{}}
}

func (t *throttle) judge(a attempt) verdict {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	f := t.failures[a.source]
	if _, verified := t.verified[a.fingerprint]; verified || f == nil {
		return check
	}
	switch debt := time.Until(f.forgiven); {
	case f.isStaleRepeat(a, debt):
		return knownBad
	case debt > (failureBurst-1)*failureInterval:
		return tooMany
	default:
		return check
	}
}

// isStaleRepeat keeps a script that repeats one wrong password from using more
// than half of the burst, which leaves room to try the right one.
func (f *failures) isStaleRepeat(a attempt, debt time.Duration) bool {
	return debt > failureBurst/2*failureInterval && slices.Contains(f.guesses, a.fingerprint)
}

func (t *throttle) failed(a attempt) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.verified, a.fingerprint)
	f := t.failures[a.source]
	if f == nil {
		f = new(failures)
		remember(t.failures, a.source, f)
	}
	now := time.Now()
	debt := max(f.forgiven.Sub(now), 0)
	if f.isStaleRepeat(a, debt) {
		return
	}
	f.forgiven = now.Add(debt + failureInterval)
	if !slices.Contains(f.guesses, a.fingerprint) {
		f.guesses = slices.Insert(f.guesses[:min(len(f.guesses), recentGuesses-1)], 0, a.fingerprint)
	}
}

func (t *throttle) succeeded(a attempt) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, verified := t.verified[a.fingerprint]; !verified {
		remember(t.verified, a.fingerprint, struct{}{})
	}
}

// remember adds an entry, in place of a random one if the map is full.
func remember[K comparable, V any](m map[K]V, key K, value V) {
	if len(m) >= maxRemembered {
		for victim := range m {
			delete(m, victim)
			break
		}
	}
	m[key] = value
}
