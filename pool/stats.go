package pool

import (
	"maps"
	"sync/atomic"
)

// Stats describe all the pools that one user has had on one vhost.
type Stats struct {
	VHost, User string
	Connected   bool
	Publishes   uint64 // confirmed messages
	Pending     int64  // callers that hold a channel, or wait for one or for a reply

	ConnectionsOpened, ConnectionsClosed uint64
	ChannelsOpened, ChannelsClosed       uint64
}

// counters outlive the pools that they count.
type counters struct {
	publishes                            atomic.Uint64
	connectionsOpened, connectionsClosed atomic.Uint64
	channelsOpened, channelsClosed       atomic.Uint64
}

// countersOf needs s.mutex. Accounts come and go, so once there are too many it
// forgets those that are not connected.
func (s *Set) countersOf(a account) *counters {
	if s.counters[a] == nil {
		if len(s.counters) >= 2*s.limits.Pools {
			maps.DeleteFunc(s.counters, func(_ account, c *counters) bool {
				return c.connectionsOpened.Load() == c.connectionsClosed.Load()
			})
		}
		s.counters[a] = new(counters)
	}
	return s.counters[a]
}

// Stats returns an entry for each vhost and user that has logged in, in no order.
func (s *Set) Stats() []Stats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	all := make([]Stats, 0, len(s.counters))
	index := make(map[account]int, len(s.counters))
	for a, c := range s.counters {
		index[a] = len(all)
		all = append(all, Stats{
			VHost:             a.vhost,
			User:              a.user,
			Publishes:         c.publishes.Load(),
			ConnectionsOpened: c.connectionsOpened.Load(),
			ConnectionsClosed: c.connectionsClosed.Load(),
			ChannelsOpened:    c.channelsOpened.Load(),
			ChannelsClosed:    c.channelsClosed.Load(),
		})
	}
	for k, pool := range s.pools {
		stats := &all[index[k.account]]
		stats.Connected = stats.Connected || pool.Usable()
		stats.Pending += pool.callers.Load() + int64(pool.inbox.waiting())
	}
	return all
}
