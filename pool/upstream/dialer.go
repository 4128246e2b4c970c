// Package upstream leads to somebody's RabbitMQ node or cluster, through
// amqp091-go. A [Dialer] picks a healthy node, a [Conn] puts a deadline on each
// of the library's waits, a [Channel] gives every message a truthful outcome, and
// [NewBackend] lets a pool use them.
//
// It keeps no message and never sends one twice. A lost connection stays lost:
// its owner dials again. No error or log line holds a password.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"postern/pool"
)

// maxLogins caps the handshakes under way, so that a flood of wrong passwords
// queues here and not in the cluster.
const maxLogins = 64

var (
	errNoNode = fmt.Errorf("%w: no upstream node answers", pool.ErrUnavailable)
	errClosed = fmt.Errorf("%w: shutting down", pool.ErrUnavailable)
)

// A Dialer connects to the nodes of one cluster in turn, and passes over those
// that are down until they answer again. It is safe for concurrent use.
type Dialer struct {
	nodes   []*node
	turn    atomic.Uint32
	logins  chan struct{} // a semaphore
	logger  *zap.Logger
	connect func(ctx context.Context, network, address string) (net.Conn, error)

	alarm    alarm
	verdicts signal // a node was found to be up or down

	ctx        context.Context // ends at Close, with mutex held
	cancel     context.CancelFunc
	mutex      sync.Mutex // orders additions to background with Close
	background sync.WaitGroup
}

// NewDialer checks the URLs, which are amqp:// or amqps://, and connects to none
// of them yet. The logger may be nil. Close the dialer when done.
func NewDialer(urls []string, logger *zap.Logger) (*Dialer, error) {
	if len(urls) == 0 {
		return nil, errors.New("there is no URL")
	}
	d := &Dialer{
		logins:  make(chan struct{}, maxLogins),
		logger:  cmp.Or(logger, zap.NewNop()),
		connect: new(net.Dialer).DialContext,
	}
	d.alarm.logger = d.logger
	for i, text := range urls {
		endpoint, err := parseEndpoint(text)
		if err != nil {
			return nil, fmt.Errorf("URL %d: %w", i+1, err)
		}
		d.nodes = append(d.nodes, newNode(d, endpoint))
	}
	// Gateways with the same list must not all begin with the same node.
	d.turn.Store(rand.Uint32N(uint32(len(urls))))
	d.ctx, d.cancel = context.WithCancel(context.Background())
	for _, n := range d.nodes {
		d.background.Go(n.monitor)
	}
	return d, nil
}

// Addresses returns each node's host and port, which are safe to show.
func (d *Dialer) Addresses() []string {
	addresses := make([]string, len(d.nodes))
	for i, n := range d.nodes {
		addresses[i] = n.address
	}
	return addresses
}

// HasLogin reports whether every URL names a login of its own.
func (d *Dialer) HasLogin() bool {
	for _, n := range d.nodes {
		if !n.hasLogin {
			return false
		}
	}
	return true
}

// Dial logs in to the next node that will have it, trying each at most once, with
// its URL's own credentials or else as guest. An empty vhost means the URL's.
//
// The error wraps [pool.ErrBadLogin], [pool.ErrNoVHost], [pool.ErrForbidden] or
// [pool.ErrUnavailable]. Once it returns, ctx has no bearing on the connection.
func (d *Dialer) Dial(ctx context.Context, vhost string) (*Conn, error) {
	return d.dial(ctx, func(n *node) login {
		return login{cmp.Or(vhost, n.uri.Vhost), n.uri.Username, n.uri.Password, n.external}
	})
}

// dialAs is like Dial, with a caller's credentials.
func (d *Dialer) dialAs(ctx context.Context, vhost, user, password string) (*Conn, error) {
	return d.dial(ctx, func(*node) login { return login{vhost: vhost, user: user, password: password} })
}

func (d *Dialer) dial(ctx context.Context, loginFor func(*node) login) (*Conn, error) {
	select {
	case d.logins <- struct{}{}:
		defer func() { <-d.logins }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: too many logins are under way", pool.ErrUnavailable)
	}
	var failure error
	for _, n := range d.inTurn() {
		if fault := n.fault.Load(); fault != nil {
			failure = cmp.Or(failure, n.unreachable(*fault))
			continue
		}
		conn, err := n.logIn(ctx, loginFor(n))
		if !errors.Is(err, pool.ErrUnavailable) || ctx.Err() != nil {
			return conn, err
		}
		if failure == nil || errors.Is(failure, errNoNode) {
			failure = err // a node that answered says more than one that did not
		}
	}
	return nil, failure
}

// inTurn orders the nodes for one dial. Those that are down come last and take
// no turn, or their share would all go to one neighbour.
func (d *Dialer) inTurn() []*node {
	var up, down []*node
	for _, n := range d.nodes {
		if n.fault.Load() == nil {
			up = append(up, n)
		} else {
			down = append(down, n)
		}
	}
	if len(up) == 0 {
		return down
	}
	first := d.turn.Add(1) % uint32(len(up))
	return append(append(up[first:], up[:first]...), down...)
}

// spawn runs work that Close waits for, unless it is too late for that.
func (d *Dialer) spawn(work func()) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.ctx.Err() != nil {
		return false
	}
	d.background.Go(work)
	return true
}

// Close closes every connection, waiting a second at most for the nodes' assent.
func (d *Dialer) Close() {
	d.mutex.Lock()
	d.cancel()
	d.mutex.Unlock()
	d.background.Wait()
}
