package gateway

import (
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"postern/internal/throttle"
	"postern/message"
	"postern/pool"
)

// A Session is a login that the broker accepted. It is safe for concurrent use,
// needs no closing, and may be kept for more requests while it is Valid.
type Session struct {
	gateway *Gateway
	login   pool.Login
	peer    netip.Addr
	pool    *pool.Pool
	held    *atomic.Int64 // the user's part of the budget
	// allowance is the user's, and nil without a rate limit.
	allowance *rate.Limiter
}

var errThrottled = &Problem{Kind: Throttled, Detail: "too many logins as this user have failed from this address; this one was not checked, so wait and try again"}

// Login checks a login. The peer is the address that a failure counts against;
// it is the zero address for a Unix socket.
func (g *Gateway) Login(login pool.Login, peer netip.Addr) (*Session, *Problem) {
	session, problem := g.loginBy(login, peer, time.Time{})
	if problem != nil && (problem.Kind == BadLogin || problem.Kind == Throttled) {
		g.throttle.BeforeRefusal()
	}
	return session, problem
}

func (g *Gateway) loginBy(login pool.Login, peer netip.Addr, deadline time.Time) (*Session, *Problem) {
	if len(login.VHost) > message.MaxName {
		return nil, tooLong("the vhost", login.VHost)
	}
	if len(login.User) > message.MaxName {
		return nil, explain(pool.ErrBadLogin)
	}
	attempt := throttle.NewAttempt(peer, login.User, g.pools.Fingerprint(login))
	switch g.throttle.Judge(attempt) {
	case throttle.KnownBad:
		return nil, explain(pool.ErrBadLogin)
	case throttle.TooMany:
		return nil, errThrottled
	case throttle.Check:
	}
	channels, err := g.pools.OpenBy(login, deadline)
	if err != nil {
		if errors.Is(err, pool.ErrBadLogin) {
			g.throttle.Failed(attempt)
		}
		return nil, explain(err)
	}
	g.throttle.Succeeded(attempt)
	return &Session{g, login, peer, channels, g.budget.shareOf(login.User), g.allowances.of(login.User)}, nil
}

// User returns the name of the user who logged in.
func (s *Session) User() string { return s.login.User }

// Valid reports whether the login still stands without another check.
func (s *Session) Valid() bool { return s.pool.Usable() }

// A loginError is the outcome of messages whose login no longer stands.
type loginError struct{ *Problem }

func (e loginError) Error() string { return e.Detail }

// withLease calls use with a channel. If the pool has gone, as it does when a
// password changes or a node dies, the login is made again and use gets another
// try. So use returns [pool.ErrRetired] only for what it has not published.
func (s *Session) withLease(deadline time.Time, use func(pool.Lease) error) error {
	const maxLogins = 3
	for logins := 0; ; logins++ {
		err := s.useLease(deadline, use)
		if !errors.Is(err, pool.ErrRetired) || logins == maxLogins || time.Now().After(deadline) {
			return err
		}
		var problem *Problem
		if s, problem = s.gateway.loginBy(s.login, s.peer, deadline); problem != nil {
			return loginError{problem}
		}
	}
}

func (s *Session) useLease(deadline time.Time, use func(pool.Lease) error) error {
	lease, err := s.pool.Lease(deadline)
	if err != nil {
		return err
	}
	defer lease.Release()
	return use(lease)
}
