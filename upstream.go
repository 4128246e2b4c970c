package postern

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"postern/gateway"
	"postern/pool"
	"postern/pool/upstream"
	"postern/shovel"
)

// The defaults of [Upstream].
const (
	DefaultUpstreamChannels = 256
	DefaultUpstreamLogins   = 1024
	// DefaultUpstreamRecheck is also the longest allowed.
	DefaultUpstreamRecheck = time.Minute
)

const maxLoginTime = 5 * time.Second

// Upstream is a RabbitMQ node or cluster that takes the place of the bundled broker.
type Upstream struct {
	// URLs are its nodes, as amqp:// or amqps://.
	URLs []string
	// Logins caps the connections, of which each vhost and login has one.
	Logins int
	// Channels caps the channels of a connection, and so its unconfirmed requests.
	Channels int
	// Recheck is the longest that a changed password or permission goes unnoticed.
	Recheck time.Duration
	// Outbox keeps the bundled broker. Callers log in to that, and what they post
	// waits on its disk to be forwarded with the login in the URLs.
	Outbox bool
}

// stateless reports whether there is no bundled broker.
func (c *Config) stateless() bool { return len(c.Upstream.URLs) > 0 && !c.Upstream.Outbox }

func (u Upstream) checkOutbox() error {
	if !u.Outbox {
		return nil
	}
	if len(u.URLs) == 0 {
		return errors.New("--outbox needs --upstream, as amqp://USER:PASSWORD@HOST")
	}
	if err := shovel.CheckOutbox(u.URLs); err != nil {
		return fmt.Errorf("--upstream: %w", err)
	}
	return nil
}

// openUpstream leads the pools to the upstream. It need not be up yet.
func (s *Server) openUpstream() (err error) {
	c, u := &s.config, s.config.Upstream
	switch {
	case u.Logins < 0 || u.Channels < 0 || u.Channels > math.MaxUint16:
		return fmt.Errorf("--upstream-logins must be positive, and --upstream-channels from 1 to %d", math.MaxUint16)
	case u.Recheck < 0 || u.Recheck > DefaultUpstreamRecheck:
		return fmt.Errorf("--upstream-recheck is %v; it must be positive, and at most %v", u.Recheck, DefaultUpstreamRecheck)
	case c.Password != "" || c.Definitions != "":
		c.Logger.Warn("--user, --password and --definitions have no effect with --upstream; callers log in to the upstream")
	}
	if s.upstream, err = upstream.NewDialer(u.URLs, c.Logger); err != nil {
		return fmt.Errorf("--upstream: %w", err)
	}
	s.pools = pool.NewSet(upstream.NewBackend(s.upstream, s.listeners.local()), pool.Limits{
		Pools:    cmp.Or(u.Logins, DefaultUpstreamLogins),
		Channels: cmp.Or(u.Channels, DefaultUpstreamChannels),
		// RabbitMQ checks a password only at the login, and caches permissions in a
		// busy channel. The rest of the time is for the pools' sweep to be late in.
		Age:         cmp.Or(u.Recheck, DefaultUpstreamRecheck) / 12 * 11,
		DialTimeout: min(cmp.Or(c.Gateway.ConfirmTimeout, gateway.DefaultConfirmTimeout), maxLoginTime),
	})
	c.Logger.Info("publishing to the upstream", zap.Strings("nodes", s.upstream.Addresses()))
	return nil
}
