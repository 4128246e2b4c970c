package broker

import (
	"cmp"
	"slices"

	"postern/broker/store"
)

// The inspecting methods return copies that are exact at one moment. They check
// no permission. Where one takes a vhost's name, AllVHosts stands for every one,
// and a name that does not exist gives nothing. Callers must not change the
// tables and maps that they are given.

// AllVHosts is no vhost's name.
const AllVHosts = ""

func gather[T any](b *Broker, vhostName string, from func(*vhost, []T) []T) (found []T) {
	b.begin()
	defer b.end()
	if v := b.vhosts[vhostName]; v != nil {
		return from(v, nil)
	}
	for _, v := range b.vhosts {
		if vhostName == AllVHosts {
			found = from(v, found)
		}
	}
	return found
}

// Totals are what there is in a vhost, or in all.
type Totals struct {
	Connections, Channels, Consumers, Exchanges, Queues int
	// Ready and Unacked count the messages in queues; Delayed and Outbox those
	// that have yet to be routed.
	Ready, Unacked, Delayed, Outbox int
	ReadyBytes                      int64
	Traffic
}

// Add adds another vhost's totals.
func (t *Totals) Add(u Totals) {
	t.Connections, t.Channels, t.Consumers = t.Connections+u.Connections, t.Channels+u.Channels, t.Consumers+u.Consumers
	t.Exchanges, t.Queues, t.ReadyBytes = t.Exchanges+u.Exchanges, t.Queues+u.Queues, t.ReadyBytes+u.ReadyBytes
	t.Ready, t.Unacked, t.Delayed, t.Outbox = t.Ready+u.Ready, t.Unacked+u.Unacked, t.Delayed+u.Delayed, t.Outbox+u.Outbox
	t.add(u.Traffic)
}

// VHostInfo describes a vhost.
type VHostInfo struct {
	VHostSpec
	Totals
}

// VHosts returns vhosts, by name.
func (b *Broker) VHosts(vhostName string) []VHostInfo {
	infos := gather(b, vhostName, func(v *vhost, infos []VHostInfo) []VHostInfo {
		return append(infos, VHostInfo{v.spec, v.totals()})
	})
	slices.SortFunc(infos, func(a, b VHostInfo) int { return cmp.Compare(a.Name, b.Name) })
	return infos
}

// Totals adds up all vhosts. Its traffic includes that of deleted ones, so that it never falls.
func (b *Broker) Totals() Totals {
	b.begin()
	defer b.end()
	totals := Totals{Traffic: b.departed}
	for _, v := range b.vhosts {
		totals.Add(v.totals())
	}
	return totals
}

func (v *vhost) totals() Totals {
	t := Totals{Connections: v.connections.clients + v.connections.internal, Channels: v.channels, Exchanges: len(v.exchanges), Traffic: v.meter.read(v.broker.now)}
	for _, q := range v.queues {
		switch messages, bytes := q.length(); {
		case q.isOutbox():
			t.Outbox = messages + q.unacked
		case !q.hidden:
			t.Queues, t.Consumers = t.Queues+1, t.Consumers+len(q.consumers)
			t.Ready, t.Unacked, t.ReadyBytes = t.Ready+messages, t.Unacked+q.unacked, t.ReadyBytes+bytes
		}
	}
	for _, each := range v.schedule.buckets {
		t.Delayed += each.lane.Len()
	}
	return t
}

// Health is the state of the broker as a whole.
type Health struct {
	Store                  store.Stats
	Memory, MemoryLimit    uint64 // a limit of 0 is none
	DiskAlarm, MemoryAlarm bool
	Churn
}

// Churn counts what has come and gone since the broker started.
type Churn struct {
	ConnectionsOpened, ConnectionsClosed uint64
	ChannelsOpened, ChannelsClosed       uint64
	QueuesCreated, QueuesDeleted         uint64
}

// Health returns the present figures.
func (b *Broker) Health() Health {
	memory := memoryInUse()
	b.begin()
	defer b.end()
	return Health{
		Store: b.store.Stats(), Memory: memory, MemoryLimit: b.memory.limit,
		DiskAlarm: b.lowOn[lowOnDisk], MemoryAlarm: b.lowOn[lowOnMemory], Churn: b.churn,
	}
}
