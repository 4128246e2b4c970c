// Package gateway decides what a publish is. It turns a request's fields into
// a message, checks it, publishes it on a leased channel and names the outcome.
//
// It knows no HTTP types or statuses, keeps no message, and never sends one twice.
package gateway

import (
	"cmp"
	"fmt"
	"time"

	"postern/internal/idempotency"
	"postern/internal/throttle"
	"postern/pool"
)

// The defaults of [Options].
const (
	DefaultMaxBody          = 16 << 20
	DefaultMaxProperties    = 64 << 10
	DefaultMaxBatch         = 64 << 20
	DefaultMaxBatchMessages = 10_000
	DefaultMaxInFlight      = 256 << 20
	DefaultConfirmTimeout   = 10 * time.Second
	DefaultMaxReplyWait     = 5 * time.Minute
)

// Options are a gateway's settings. A zero field takes its default.
type Options struct {
	// MaxBody is the largest message body, in bytes.
	MaxBody int
	// MaxProperties is the most that properties and headers take on the wire, in bytes.
	MaxProperties int
	// MaxBatch and MaxBatchMessages are the most bytes and messages of one batch.
	MaxBatch, MaxBatchMessages int
	// MaxInFlight caps the bytes of all the requests in progress. No user holds
	// more of them than are left free, so it must be at least twice MaxBody.
	MaxInFlight int
	// ConfirmTimeout bounds the time from a request's last byte to its confirm.
	ConfirmTimeout time.Duration
	// MaxReplyWait is the longest that a request may ask to wait for its reply.
	MaxReplyWait time.Duration
	// AllowUnroutable makes false the default of a request's mandatory option.
	AllowUnroutable bool
	// RateLimit holds for each user.
	RateLimit RateLimit
	// Idempotency bounds the keys that the gateway remembers, as it does only before
	// an upstream broker. The bundled one keeps its own.
	Idempotency KeyLimits
}

// KeyLimits are how long idempotency keys last, and how many a user may have.
type KeyLimits = idempotency.Limits

// A Gateway publishes requests. It is safe for concurrent use.
type Gateway struct {
	pools       *pool.Set
	options     Options
	destination pool.Destination
	throttle    *throttle.Throttle
	budget      *budget
	allowances  *allowances // nil without a rate limit
	keys        *keyMemory  // nil if the broker remembers keys
	convoys     *convoys    // nil if the broker is in this process
}

// New returns a gateway on these pools, which remain the caller's to close.
func New(pools *pool.Set, options Options) (*Gateway, error) {
	o := &options
	o.MaxBody = cmp.Or(o.MaxBody, DefaultMaxBody)
	o.MaxProperties = cmp.Or(o.MaxProperties, DefaultMaxProperties)
	o.MaxBatch = cmp.Or(o.MaxBatch, DefaultMaxBatch)
	o.MaxBatchMessages = cmp.Or(o.MaxBatchMessages, DefaultMaxBatchMessages)
	o.MaxInFlight = cmp.Or(o.MaxInFlight, DefaultMaxInFlight)
	o.ConfirmTimeout = cmp.Or(o.ConfirmTimeout, DefaultConfirmTimeout)
	o.MaxReplyWait = cmp.Or(o.MaxReplyWait, DefaultMaxReplyWait)
	if min(o.MaxBody, o.MaxProperties, o.MaxBatch, o.MaxBatchMessages, o.Idempotency.Quota) < 0 ||
		min(o.ConfirmTimeout, o.MaxReplyWait, o.Idempotency.Window) < 0 {
		return nil, fmt.Errorf("the gateway's limits must not be negative: %+v", options)
	}
	if o.MaxInFlight/2 < o.MaxBody {
		return nil, fmt.Errorf("the limit on request bytes in memory (%d) must be at least twice the largest body (%d)",
			o.MaxInFlight, o.MaxBody)
	}
	g := &Gateway{pools: pools, options: options, destination: pools.Destination(), throttle: throttle.New(), budget: newBudget(o.MaxInFlight)}
	if g.destination == pool.Upstream {
		g.keys, g.convoys = newKeyMemory(o.Idempotency), &convoys{routes: map[routeName]*route{}}
	}
	var err error
	if g.allowances, err = newAllowances(o.RateLimit); err != nil {
		return nil, err
	}
	return g, nil
}

// Options returns the settings in force.
func (g *Gateway) Options() Options { return g.options }

// Ready returns nil if a publish could succeed now, and otherwise why not.
func (g *Gateway) Ready() *Problem {
	if err := g.pools.Ready(); err != nil {
		return explain(err)
	}
	return nil
}

// Stats describes each vhost and user that has logged in.
func (g *Gateway) Stats() []pool.Stats { return g.pools.Stats() }
