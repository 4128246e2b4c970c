// Package pool keeps long-lived confirm-mode channels, in one pool for each
// login. A caller leases a channel until its confirm, so a return, a nack or a
// channel error belongs to exactly one caller.
//
// It does not build messages, retry them or speak any protocol: a [Backend]
// leads to the broker.
package pool

import (
	"context"
	"iter"
	"time"

	"postern/internal/idempotency"
	"postern/message"
)

// A Login is what a caller presents.
type Login struct {
	VHost    string
	User     string
	Password string
	// Local says that the caller is on this machine, which guest needs. Local
	// and remote callers never share a pool.
	Local bool
}

// A Backend leads to a broker. It is safe for concurrent use.
type Backend interface {
	// Dial logs in, and gives up when ctx ends.
	Dial(ctx context.Context, login Login) (Connection, error)
	// Ready returns nil if a publish could succeed now.
	Ready() error
}

// A Destination is the kind of place that a backend leads to.
type Destination int

const (
	// Upstream is any AMQP broker. It knows neither [Publishing.Due] nor [Publishing.Once].
	Upstream Destination = iota
	// Bundled is the broker in this process.
	Bundled
	// Outbox is a queue on disk here, whose messages another broker routes later.
	Outbox
)

// A LocalBackend does not lead [Upstream], as any other backend is taken to.
type LocalBackend interface {
	Backend
	Destination() Destination
}

// A Connection is one accepted login. It is safe for concurrent use.
type Connection interface {
	// OpenChannel opens a channel in confirm mode, and gives up when ctx ends.
	OpenChannel(ctx context.Context) (Channel, error)
	// Usable is false once the connection is lost or its login is in doubt. It
	// is asked for every request, so it must be cheap.
	Usable() bool
	// Close must not wait for the network.
	Close()
}

// A Channel is used by one goroutine at a time.
type Channel interface {
	// Publish sends the batch in order and sets each Outcome, by the deadline.
	Publish(deadline time.Time, batch []Publishing)
	// Request publishes what [Call.Stamp] makes of the message, and returns the
	// outcome. It sees to it that the reply reaches the call's inbox, whatever
	// happens to this channel later.
	Request(deadline time.Time, request Publishing, call *Call) error
	// CheckExchanges returns the first of the batch's exchanges that will take no
	// message, and why. It publishes nothing.
	CheckExchanges(deadline time.Time, batch []Publishing) (exchange string, err error)
	// Declare creates a durable queue, unless one of that name exists.
	Declare(deadline time.Time, queue string) error
	// Usable is false once the channel is closed, or could mistake a late
	// answer for that of the next publish.
	Usable() bool
	// Close must not wait for the network.
	Close()
}

// A Publishing is a message on its way, and what became of it.
type Publishing struct {
	Message   message.Message
	Mandatory bool
	// Due, unless zero, is when to route the message.
	Due time.Time
	// Once, unless zero, makes a repeat succeed without being published again.
	Once idempotency.Claim
	// Outcome is nil if the broker confirmed the message. If it refused Once,
	// this is [idempotency.ErrReused] or [idempotency.ErrQuota].
	Outcome error
}

// Exchanges yields each exchange of a batch once.
func Exchanges(batch []Publishing) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen, last := map[string]bool{}, ""
		for i := range batch {
			name := batch[i].Message.Exchange()
			if (i > 0 && name == last) || seen[name] {
				continue
			}
			if seen[name], last = true, name; !yield(name) {
				return
			}
		}
	}
}
