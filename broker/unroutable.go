package broker

import (
	"cmp"
	"slices"
	"time"

	"postern/message"
)

// An UnroutableKey is an address that messages lately reached no queue from.
type UnroutableKey struct {
	Exchange, RoutingKey string
	Count                uint64
	Last                 time.Time
}

// A recentKeys keeps the addresses that most recently began to fail.
type recentKeys struct {
	byAddress map[string]*recentKey
	ring      [100]*recentKey
	next      int
}

type recentKey struct {
	address string
	count   uint64
	last    int64
}

func (r *recentKeys) note(m message.Message, now int64) {
	key := r.byAddress[string(m.Address())]
	if key == nil {
		if r.byAddress == nil {
			r.byAddress = map[string]*recentKey{}
		}
		if oldest := r.ring[r.next]; oldest != nil {
			delete(r.byAddress, oldest.address)
		}
		key = &recentKey{address: string(m.Address())}
		r.byAddress[key.address], r.ring[r.next], r.next = key, key, (r.next+1)%len(r.ring)
	}
	key.count, key.last = key.count+1, now
}

// UnroutableKeys returns up to 100 of a vhost's, the latest first.
func (b *Broker) UnroutableKeys(vhostName string) []UnroutableKey {
	keys := gather(b, vhostName, func(v *vhost, keys []UnroutableKey) []UnroutableKey {
		for address, key := range v.unroutable.byAddress {
			end := 1 + int(address[0])
			keys = append(keys, UnroutableKey{address[1:end], address[end+1:], key.count, time.UnixMilli(key.last)})
		}
		return keys
	})
	slices.SortFunc(keys, func(a, b UnroutableKey) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Exchange, b.Exchange), cmp.Compare(a.RoutingKey, b.RoutingKey))
	})
	return keys
}
