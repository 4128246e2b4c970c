package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"
)

// ErrRetired says to get a new pool from [Set.OpenBy]. It wraps [ErrUnavailable].
var ErrRetired = fmt.Errorf("%w: the connection to the broker has closed", ErrUnavailable)

var (
	errTooManyWaiters = fmt.Errorf("%w: too many requests of this login are waiting for a channel", ErrUnavailable)
	errNoChannel      = fmt.Errorf("%w: no channel became free in time", ErrUnavailable)
)

// A Pool holds the channels of one login, all on one connection.
type Pool struct {
	connection Connection
	channels   *puddle.Pool[Channel]
	limits     *Limits
	counters   *counters
	opened     time.Time
	inbox      Inbox

	retired atomic.Bool
	callers atomic.Int64 // those that hold a lease or wait for one
	open    atomic.Int64 // channels

	// Guarded by Set.mutex. The sweep infers use from the count of leases, so
	// that a request has no clock to read.
	leases   int64
	lastUsed time.Time
}

func newPool(connection Connection, limits *Limits, counters *counters, closing <-chan struct{}) *Pool {
	now := time.Now()
	p := &Pool{connection: connection, limits: limits, counters: counters, opened: now, lastUsed: now}
	p.inbox.closing, p.inbox.limit = closing, limits.Waiters
	// NewPool fails only on a size below one, which Limits.withDefaults rules out.
	p.channels, _ = puddle.NewPool(&puddle.Config[Channel]{
		Constructor: p.openChannel,
		Destructor:  p.closeChannel,
		MaxSize:     int32(limits.Channels),
	})
	counters.connectionsOpened.Add(1)
	return p
}

func (p *Pool) openChannel(ctx context.Context) (Channel, error) {
	ctx, cancel := context.WithTimeout(ctx, p.limits.DialTimeout)
	defer cancel()
	channel, err := p.connection.OpenChannel(ctx)
	if err == nil {
		p.open.Add(1)
		p.counters.channelsOpened.Add(1)
	}
	return channel, err
}

func (p *Pool) closeChannel(channel Channel) {
	p.open.Add(-1)
	channel.Close()
	p.counters.channelsClosed.Add(1)
}

// Usable reports whether the pool's login still stands. A caller may keep a
// pool for as long as it does.
func (p *Pool) Usable() bool { return !p.retired.Load() && p.connection.Usable() }

// Lease takes a channel, opening one or waiting until the deadline if none is idle.
func (p *Pool) Lease(deadline time.Time) (Lease, error) {
	resource, err := p.acquire(deadline, p.callers.Add(1))
	if err != nil {
		p.callers.Add(-1)
		return Lease{}, err
	}
	return Lease{p, resource}, nil
}

func (p *Pool) acquire(deadline time.Time, callers int64) (*puddle.Resource[Channel], error) {
	// While a channel is open for every caller nobody waits, so the usual
	// request does without a timer.
	ctx := context.Background()
	if callers-int64(p.limits.Channels) > int64(p.limits.Waiters) {
		return nil, errTooManyWaiters
	} else if callers > p.open.Load() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	for p.Usable() {
		resource, err := p.channels.Acquire(ctx)
		switch {
		case err == nil && resource.Value().Usable():
			return resource, nil
		case err == nil:
			resource.Destroy()
			if time.Now().After(deadline) {
				return nil, errNoChannel
			}
		case errors.Is(err, context.DeadlineExceeded):
			return nil, errNoChannel
		case p.Usable():
			return nil, err
		}
	}
	return nil, ErrRetired
}

// closeIdleChannels shrinks the pool after a burst.
func (p *Pool) closeIdleChannels() {
	// Idle channels are a stack. Backwards, the hot one goes back on top.
	for _, resource := range slices.Backward(p.channels.AcquireAllIdle()) {
		if resource.IdleDuration() >= p.limits.IdleTime {
			resource.Destroy()
		} else {
			resource.ReleaseUnused()
		}
	}
}

func (p *Pool) busy() bool { return p.callers.Load() > 0 || p.inbox.waiting() > 0 }

// close waits for the leases that are out, and then for the calls that they began.
func (p *Pool) close() {
	p.channels.Close()
	p.inbox.open.Wait()
	p.connection.Close()
	p.counters.connectionsClosed.Add(1)
}
