package gateway

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"postern/internal/capped"
)

// A RateLimit bounds the messages of each user. The zero value is no limit.
type RateLimit struct {
	PerSecond float64
	// Burst is how many may come at once. It defaults to a second's worth.
	Burst int
}

// allowances holds each user's token bucket.
type allowances struct {
	limit RateLimit

	mutex   sync.Mutex // guards buckets
	buckets map[string]*rate.Limiter
}

// newAllowances returns nil if there is no limit.
func newAllowances(limit RateLimit) (*allowances, error) {
	switch {
	case limit == RateLimit{}:
		return nil, nil
	case !(limit.PerSecond >= 0.001 && limit.PerSecond <= 1e9) || limit.Burst < 0:
		return nil, errors.New("the rate limit must be from 0.001 to 1e9 messages a second, and a burst must be positive and go with one")
	}
	limit.Burst = cmp.Or(limit.Burst, int(math.Ceil(limit.PerSecond)))
	return &allowances{limit: limit, buckets: map[string]*rate.Limiter{}}, nil
}

// of returns nil if there is no limit.
func (a *allowances) of(user string) *rate.Limiter {
	if a == nil {
		return nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.buckets[user] == nil {
		capped.Put(a.buckets, maxUsers, user, rate.NewLimiter(rate.Limit(a.limit.PerSecond), a.limit.Burst))
	}
	return a.buckets[user]
}

// admit counts a request's messages against the user's rate, or refuses them all.
func (s *Session) admit(messages int) *Problem {
	if s.allowance == nil {
		return nil
	}
	return spend(s.allowance, messages, time.Now())
}

// spend lets a batch that is larger than the burst through when the bucket is
// full, and leaves the rest as a debt. Otherwise no wait would ever be enough.
func spend(bucket *rate.Limiter, messages int, now time.Time) *Problem {
	burst, perSecond := bucket.Burst(), float64(bucket.Limit())
	if needed := min(messages, burst); !bucket.AllowN(now, needed) {
		problem := problemf(RateLimited, "the user is over the limit of %v messages a second; nothing was sent, so wait as Retry-After says", perSecond)
		problem.RetryAfter = int(math.Ceil((float64(needed) - bucket.TokensAt(now)) / perSecond))
		return problem
	}
	for debt := messages - burst; debt > 0; debt -= burst {
		bucket.ReserveN(now, min(debt, burst))
	}
	return nil
}
