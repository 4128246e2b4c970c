package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/pool"
)

const (
	// freshness is how recently a node must have shown life for Ready to rely on it.
	freshness = 2 * patience
	// readyTimeout is within the second that health checkers commonly allow.
	readyTimeout = 800 * time.Millisecond
)

// The gateway is itself a local client of a RabbitMQ on its machine, which
// therefore cannot apply this rule for it.
var errRemoteGuest = fmt.Errorf("%w: guest works only for local clients, and only while every listener is on loopback", pool.ErrBadLogin)

type backend struct {
	dialer     *Dialer
	allowGuest bool
}

// NewBackend returns a backend that logs in as each caller. The dialer remains
// the caller's to close, after the pools. allowGuest says that every listener is
// on loopback or a Unix socket.
//
// A login in the URLs is never lent to a caller. It serves only to learn of an
// alarm before a caller's message runs into it.
func NewBackend(dialer *Dialer, allowGuest bool) pool.Backend {
	if dialer.HasLogin() {
		dialer.spawn(dialer.standSentinel)
	}
	return backend{dialer, allowGuest}
}

func (b backend) Dial(ctx context.Context, login pool.Login) (pool.Connection, error) {
	if login.User == "guest" && (!login.Local || !b.allowGuest) {
		return nil, errRemoteGuest
	}
	if err := b.dialer.alarm.err(); err != nil {
		return nil, err
	}
	conn, err := b.dialer.dialAs(ctx, login.VHost, login.User, login.Password)
	if err != nil {
		return nil, withoutAddress(err)
	}
	return conn, nil
}

// withoutAddress makes a dial's error fit for callers. The log has the addresses.
func withoutAddress(err error) error {
	if errors.Is(err, errNoNode) {
		return errNoNode
	}
	return err
}

// Ready probes the nodes if none has shown life of late.
func (b backend) Ready() error {
	d := b.dialer
	ctx, cancel := context.WithTimeout(d.ctx, readyTimeout)
	defer cancel()
	for {
		verdict, inDoubt := d.verdicts.next(), false
		if err := d.alarm.err(); err != nil {
			return err
		}
		for _, n := range d.nodes {
			if n.fault.Load() == nil && n.silence() < freshness {
				return nil
			}
		}
		for _, n := range d.nodes {
			if n.fault.Load() == nil {
				inDoubt = true
				n.wakeMonitor()
			}
		}
		if !inDoubt {
			return errNoNode
		}
		select {
		case <-verdict:
		case <-ctx.Done():
			return errNoNode
		}
	}
}
