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
				idle := c.connectionsOpened.Load() == c.connectionsClosed.Load()
				if idle {
					s.forgotten.add(c)
				}
				return idle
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
		all = append(all, Stats{VHost: a.vhost, User: a.user})
		all[index[a]].add(c)
	}
	for k, pool := range s.pools {
		all[index[k.account]].addPool(pool)
	}
	return all
}

// Totals adds up every login that there has been, so its counts never fall.
func (s *Set) Totals() Stats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	totals := s.forgotten
	for _, c := range s.counters {
		totals.add(c)
	}
	for _, pool := range s.pools {
		totals.addPool(pool)
	}
	return totals
}

// add reads what has closed first, so that it never exceeds what has opened.
func (s *Stats) add(c *counters) {
	s.Publishes += c.publishes.Load()
	s.ConnectionsClosed += c.connectionsClosed.Load()
	s.ConnectionsOpened += c.connectionsOpened.Load()
	s.ChannelsClosed += c.channelsClosed.Load()
	s.ChannelsOpened += c.channelsOpened.Load()
}

func (s *Stats) addPool(pool *Pool) {
	s.Connected = s.Connected || pool.Usable()
	s.Pending += pool.callers.Load() + int64(pool.inbox.waiting())
}
