package broker

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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

// comparePlaces orders things by vhost, and then by name.
func comparePlaces(vhost, name, otherVHost, otherName string) int {
	if vhost != otherVHost {
		return strings.Compare(vhost, otherVHost)
	}
	return strings.Compare(name, otherName)
}

// A Depth is what waits in a queue or in several, and who waits for it.
type Depth struct {
	Ready, Unacked int
	ReadyBytes     int64
	Consumers      int
}

func (d *Depth) add(other Depth) {
	*d = Depth{d.Ready + other.Ready, d.Unacked + other.Unacked, d.ReadyBytes + other.ReadyBytes, d.Consumers + other.Consumers}
}

func (q *queue) depth() Depth {
	ready, bytes := q.length()
	return Depth{ready, q.unacked, bytes, len(q.consumers)}
}

// Totals are what there is in a vhost, or in all.
type Totals struct {
	Connections, Channels, Exchanges, Queues int
	// Delayed and Outbox count the messages that have yet to be routed.
	Delayed, Outbox int
	Depth
	Traffic
}

// Add adds another vhost's totals.
func (t *Totals) Add(u Totals) {
	t.Connections, t.Channels = t.Connections+u.Connections, t.Channels+u.Channels
	t.Exchanges, t.Queues = t.Exchanges+u.Exchanges, t.Queues+u.Queues
	t.Delayed, t.Outbox = t.Delayed+u.Delayed, t.Outbox+u.Outbox
	t.Depth.add(u.Depth)
	t.Traffic.add(u.Traffic)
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

// VHostSpecs is VHosts without the work of counting.
func (b *Broker) VHostSpecs(vhostName string) []VHostSpec {
	specs := gather(b, vhostName, func(v *vhost, specs []VHostSpec) []VHostSpec { return append(specs, v.spec) })
	slices.SortFunc(specs, func(a, b VHostSpec) int { return cmp.Compare(a.Name, b.Name) })
	return specs
}

// VHostNames returns the names of the vhosts, sorted.
func (b *Broker) VHostNames() []string {
	b.begin()
	defer b.end()
	return slices.Sorted(maps.Keys(b.vhosts))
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
		switch depth := q.depth(); {
		case q.isOutbox():
			t.Outbox = depth.Ready + depth.Unacked
		case !q.hidden:
			t.Queues++
			t.Depth.add(depth)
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
	QueuesDeclared                       uint64 // by clients, again or anew, but not passively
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
