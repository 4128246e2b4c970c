package pool

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

var (
	errClosed        = fmt.Errorf("%w: the gateway is shutting down", ErrUnavailable)
	errSlowLogin     = fmt.Errorf("%w: the login did not finish in time", ErrUnavailable)
	errTooManyLogins = fmt.Errorf("%w: too many logins are busy at once", ErrUnavailable)
)

// A Fingerprint stands for a user, a password and whether the caller is local.
// It is keyed by a secret of the [Set], so it is safe to keep.
type Fingerprint [sha256.Size]byte

type key struct {
	account
	fingerprint Fingerprint
}

type account struct{ vhost, user string }

// A dial is shared by all who present one login while it runs.
type dial struct {
	waiters int // guarded by Set.mutex
	done    chan struct{}
	pool    *Pool // set before done closes, as is err
	err     error
}

// A Set holds a [Pool] for each login in use.
type Set struct {
	backend Backend
	limits  Limits
	secret  [16]byte

	ctx        context.Context // ends at Close, with mutex held
	cancel     context.CancelFunc
	background sync.WaitGroup

	mutex    sync.Mutex // guards the maps; never held across a call that can wait
	pools    map[key]*Pool
	dials    map[key]*dial
	counters map[account]*counters
	// forgotten is the sum of the counters that were dropped. It is guarded by mutex.
	forgotten Stats
}

// NewSet returns an empty set. Close it when done.
func NewSet(backend Backend, limits Limits) *Set {
	s := &Set{
		backend:  backend,
		limits:   limits.withDefaults(),
		pools:    map[key]*Pool{},
		dials:    map[key]*dial{},
		counters: map[account]*counters{},
	}
	rand.Read(s.secret[:])
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.background.Go(s.sweepUntilClosed)
	return s
}

// Fingerprint returns the fingerprint of a login, whatever its vhost.
func (s *Set) Fingerprint(login Login) Fingerprint {
	text := append(make([]byte, 0, 128), s.secret[:]...)
	length := uint64(len(login.User)) << 1
	if login.Local {
		length |= 1
	}
	text = binary.AppendUvarint(text, length)
	return sha256.Sum256(append(append(text, login.User...), login.Password...))
}

// OpenBy returns the login's pool. If there is no usable one it logs in, and waits
// for that until the deadline, unless it is zero. A login that fails leaves nothing behind.
func (s *Set) OpenBy(login Login, deadline time.Time) (*Pool, error) {
	pool, dial, err := s.find(key{account{login.VHost, login.User}, s.Fingerprint(login)}, login)
	if dial == nil {
		return pool, err
	}
	var late <-chan time.Time
	if !deadline.IsZero() {
		late = time.After(time.Until(deadline))
	}
	select {
	case <-dial.done:
		return dial.pool, dial.err
	case <-late:
		return nil, errSlowLogin
	}
}

// find returns a usable pool, or else the dial that will make one.
func (s *Set) find(k key, login Login) (*Pool, *dial, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ctx.Err() != nil {
		return nil, nil, errClosed
	}
	if pool := s.pools[k]; pool != nil {
		if pool.Usable() {
			return pool, nil, nil
		}
		s.retire(k, pool)
	}
	d := s.dials[k]
	switch {
	case d == nil && len(s.dials) >= s.limits.Pools:
		return nil, nil, errTooManyLogins
	case d == nil:
		d = &dial{done: make(chan struct{})}
		s.dials[k] = d
		s.background.Go(func() { s.connect(k, login, d) })
	case d.waiters >= s.limits.Waiters:
		return nil, nil, errTooManyWaiters
	}
	d.waiters++
	return nil, d, nil
}

func (s *Set) connect(k key, login Login, d *dial) {
	defer close(d.done)
	ctx, cancel := context.WithTimeout(s.ctx, s.limits.DialTimeout)
	defer cancel()
	connection, err := s.backend.Dial(ctx, login)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.dials, k)
	if d.err = err; err != nil {
		return
	}
	if d.err = s.makeRoom(); d.err != nil {
		s.background.Go(connection.Close)
		return
	}
	d.pool = newPool(connection, &s.limits, s.countersOf(k.account), s.ctx.Done())
	s.pools[k] = d.pool
}

// makeRoom retires the idle pool that was used longest ago, if the set is full.
func (s *Set) makeRoom() error {
	if s.ctx.Err() != nil {
		return errClosed
	}
	if len(s.pools) < s.limits.Pools {
		return nil
	}
	var oldest *Pool
	var oldestKey key
	for k, pool := range s.pools {
		if !pool.busy() && (oldest == nil || pool.lastUsed.Before(oldest.lastUsed)) {
			oldest, oldestKey = pool, k
		}
	}
	if oldest == nil {
		return errTooManyLogins
	}
	s.retire(oldestKey, oldest)
	return nil
}

// retire takes a pool out of service. The leases and calls that are out run to their end.
func (s *Set) retire(k key, pool *Pool) {
	delete(s.pools, k)
	pool.retired.Store(true)
	s.background.Go(pool.close)
}

func (s *Set) sweepUntilClosed() {
	interval := max(min(s.limits.IdleTime, s.limits.Age)/10, time.Millisecond)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			s.sweep(now, interval)
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Set) sweep(now time.Time, interval time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for k, pool := range s.pools {
		if leases := pool.channels.Stat().AcquireCount(); leases != pool.leases || pool.busy() {
			pool.leases, pool.lastUsed = leases, now
		}
		// The age is a promise, so a pool goes at the last sweep before it.
		tooOld := now.Add(interval).Sub(pool.opened) > s.limits.Age
		if tooOld || now.Sub(pool.lastUsed) >= s.limits.IdleTime || !pool.Usable() {
			s.retire(k, pool)
		} else {
			pool.closeIdleChannels()
		}
	}
}

// Destination says where the channels lead.
func (s *Set) Destination() Destination {
	if local, ok := s.backend.(LocalBackend); ok {
		return local.Destination()
	}
	return Upstream
}

// Ready returns nil if a publish could succeed now.
func (s *Set) Ready() error {
	if s.ctx.Err() != nil {
		return errClosed
	}
	return s.backend.Ready()
}

// Close refuses new leases, waits for those that are out, ends the waits for
// replies, and closes every connection.
func (s *Set) Close() {
	s.mutex.Lock()
	s.cancel()
	for k, pool := range s.pools {
		s.retire(k, pool)
	}
	s.mutex.Unlock()
	s.background.Wait()
}
