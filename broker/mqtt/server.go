// Package mqtt is the broker's front end for MQTT 3.1, 3.1.1 and 5. Topics are
// routing keys on amq.topic, and subscriptions are bindings to a session's
// queues, so it routes nothing, checks no permission and writes no file itself.
// What MQTT has beyond that (sessions, wills, retained messages and the state of
// QoS 2) it keeps in each vhost's [broker.Annex].
package mqtt

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/frontend"
)

// Defaults of a [Config].
const (
	DefaultMaxSessions      = 100_000
	DefaultMaxSessionExpiry = 30 * 24 * time.Hour
	DefaultMaxSubscriptions = 10_000
	DefaultMaxRetained      = 250_000
	DefaultMaxRetainedSize  = 64 << 20
	DefaultMaxBacklog       = 250_000
	DefaultMaxBacklogSize   = 64 << 20
)

// Config configures a server. A zero field takes its default.
type Config struct {
	// MaxSessions bounds a vhost's sessions, connected or not.
	MaxSessions int
	// MaxSessionExpiry is the longest that a session waits for its client.
	MaxSessionExpiry time.Duration
	// MaxSubscriptions bounds those of one session.
	MaxSubscriptions int
	// MaxRetained and MaxRetainedSize, in bytes, bound a vhost's retained messages.
	MaxRetained, MaxRetainedSize int
	// MaxBacklog and MaxBacklogSize, in bytes, bound what waits for a client's
	// QoS 0 subscriptions. Past them the oldest messages are dropped.
	MaxBacklog, MaxBacklogSize int
	Logger                     *zap.Logger
}

// maxExpiry returns MaxSessionExpiry in MQTT's unit.
func (c *Config) maxExpiry() uint32 {
	return uint32(min(max(c.MaxSessionExpiry/time.Second, 1), math.MaxUint32))
}

type server struct {
	Config
	broker *broker.Broker

	mu     sync.Mutex // guards realms
	realms map[*broker.Annex]*realm
}

// NewServer returns a server that listens nowhere yet, with the sessions and
// retained messages of the last run. A broker must have no more than one.
func NewServer(b *broker.Broker, config Config) *frontend.Server {
	config.MaxSessions = cmp.Or(config.MaxSessions, DefaultMaxSessions)
	config.MaxSessionExpiry = cmp.Or(config.MaxSessionExpiry, DefaultMaxSessionExpiry)
	config.MaxSubscriptions = cmp.Or(config.MaxSubscriptions, DefaultMaxSubscriptions)
	config.MaxRetained = cmp.Or(config.MaxRetained, DefaultMaxRetained)
	config.MaxRetainedSize = cmp.Or(config.MaxRetainedSize, DefaultMaxRetainedSize)
	config.MaxBacklog = cmp.Or(config.MaxBacklog, DefaultMaxBacklog)
	config.MaxBacklogSize = cmp.Or(config.MaxBacklogSize, max(DefaultMaxBacklogSize, b.MaxMessageSize()))
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	s := &server{Config: config, broker: b, realms: map[*broker.Annex]*realm{}}
	for _, annex := range b.Annexes() {
		s.realmOf(annex)
	}
	return frontend.NewServer(func(link *frontend.Link) { newConnection(s, link).serve() }, config.Logger)
}

func (s *server) realmOf(annex *broker.Annex) *realm {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.realms[annex]
	if r == nil {
		r = openRealm(s, annex)
		s.realms[annex] = r
		context.AfterFunc(annex.Context(), func() {
			r.stopTimers()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.realms, annex)
		})
	}
	return r
}
