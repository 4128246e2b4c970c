package pool

import (
	"time"

	"github.com/jackc/puddle/v2"
)

// A Lease is the sole use of one channel, until Release.
type Lease struct {
	pool     *Pool
	resource *puddle.Resource[Channel]
}

// Publish is [Channel.Publish].
func (l Lease) Publish(deadline time.Time, batch []Publishing) {
	l.resource.Value().Publish(deadline, batch)
	var confirmed uint64
	for i := range batch {
		if batch[i].Outcome == nil {
			confirmed++
		}
	}
	l.pool.counters.publishes.Add(confirmed)
}

// Request publishes a message with a reply_to and a correlation_id of the pool's.
// The lease may be released as soon as it returns.
func (l Lease) Request(deadline time.Time, request Publishing) (*Call, error) {
	call, err := l.pool.inbox.newCall()
	if err != nil {
		return nil, err
	}
	if err := l.resource.Value().Request(deadline, request, call); err != nil {
		call.Close()
		return nil, err
	}
	l.pool.counters.publishes.Add(1)
	return call, nil
}

// CheckExchanges is [Channel.CheckExchanges].
func (l Lease) CheckExchanges(deadline time.Time, batch []Publishing) (exchange string, err error) {
	return l.resource.Value().CheckExchanges(deadline, batch)
}

// Declare is [Channel.Declare].
func (l Lease) Declare(deadline time.Time, queue string) error {
	return l.resource.Value().Declare(deadline, queue)
}

// Release gives the channel back, or destroys it if it is in doubt. Call it once.
func (l Lease) Release() {
	if l.resource.Value().Usable() {
		l.resource.Release()
	} else {
		l.resource.Destroy()
	}
	l.pool.callers.Add(-1)
}
