package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// QueueInfo describes a queue.
type QueueInfo struct {
	QueueSpec
	AppliedPolicies
	VHost string
	Type  string // ClassicQueue or QuorumQueue
	Owner string // the name of an exclusive queue's connection
	Depth
	// ActiveConsumer is the tag of the single active or the exclusive consumer.
	ActiveConsumer string
	LastUsed       time.Time // when it was last declared, polled or left by a consumer
	Traffic
	Warnings []Warning
}

// A Warning is something that is probably not as its owner meant it.
type Warning struct {
	Kind string // one of the constants below
	Text string
}

// The kinds of warning.
const (
	WarnNoConsumer      = "no_consumer"
	WarnMisspelt        = "misspelt_argument"
	WarnMissingExchange = "missing_exchange"
)

// Queues returns queues, by vhost and name.
func (b *Broker) Queues(vhostName string) []*QueueInfo {
	infos := gather(b, vhostName, func(v *vhost, infos []*QueueInfo) []*QueueInfo {
		for _, q := range v.queues {
			if !q.hidden {
				infos = append(infos, q.info())
			}
		}
		return infos
	})
	slices.SortFunc(infos, func(a, b *QueueInfo) int { return comparePlaces(a.VHost, a.Name, b.VHost, b.Name) })
	return infos
}

// A QueueDepth is the part of a [QueueInfo] that is cheap to get.
type QueueDepth struct {
	VHost, Name string
	Depth
}

// QueueDepths returns those of all vhosts, by vhost and name.
func (b *Broker) QueueDepths() []QueueDepth {
	depths := gather(b, AllVHosts, func(v *vhost, depths []QueueDepth) []QueueDepth {
		depths = slices.Grow(depths, len(v.queues))
		for _, q := range v.queues {
			if !q.hidden {
				depths = append(depths, QueueDepth{v.name, q.Name, q.depth()})
			}
		}
		return depths
	})
	slices.SortFunc(depths, func(a, b QueueDepth) int { return comparePlaces(a.VHost, a.Name, b.VHost, b.Name) })
	return depths
}

// Queue returns one queue, or nil.
func (b *Broker) Queue(vhostName, name string) *QueueInfo {
	b.begin()
	defer b.end()
	if v := b.vhosts[vhostName]; v != nil && v.visibleQueue(name) != nil {
		return v.queues[name].info()
	}
	return nil
}

func (q *queue) info() *QueueInfo {
	v := q.vhost
	info := &QueueInfo{
		QueueSpec: q.QueueSpec, AppliedPolicies: q.policies, VHost: v.name, Type: queueType(q.Arguments),
		Depth: q.depth(), LastUsed: time.UnixMilli(q.lastUsed),
		Traffic: q.meter.read(v.broker.now), Warnings: slices.Clip(q.misspellings),
	}
	if q.owner != nil {
		info.Owner = q.owner.name()
	}
	if q.active != nil {
		info.ActiveConsumer = q.active.tag
	} else if len(q.consumers) == 1 && q.consumers[0].exclusive {
		info.ActiveConsumer = q.consumers[0].tag
	}
	// A queue that is polled, or that only makes messages wait, needs no consumer.
	drains := info.Rates[CountGot]+info.Rates[CountGotNoAck] > 0 || q.rules.messageTTL.set && q.rules.deadLetterExchange.set
	if info.Ready > 0 && info.Consumers == 0 && !drains {
		info.Warnings = append(info.Warnings, Warning{WarnNoConsumer, "Messages are waiting, and the queue has no consumer."})
	}
	if x := q.rules.deadLetterExchange; x.set && v.exchanges[x.value] == nil {
		info.Warnings = append(info.Warnings, Warning{WarnMissingExchange,
			fmt.Sprintf("The dead-letter exchange %q does not exist, so dead letters go to %s.", x.value, ParkedQueue)})
	}
	return info
}

// ExchangeInfo describes an exchange. Its traffic is what clients published to it.
type ExchangeInfo struct {
	ExchangeSpec
	AppliedPolicies
	VHost     string
	Alternate string
	Traffic
	Warnings []Warning
}

// Exchanges returns exchanges, by vhost and name.
func (b *Broker) Exchanges(vhostName string) []*ExchangeInfo {
	infos := gather(b, vhostName, func(v *vhost, infos []*ExchangeInfo) []*ExchangeInfo {
		for _, x := range v.exchanges {
			infos = append(infos, x.info())
		}
		return infos
	})
	slices.SortFunc(infos, func(a, b *ExchangeInfo) int {
		return comparePlaces(a.VHost, a.Name, b.VHost, b.Name)
	})
	return infos
}

// Exchange returns one exchange, or nil.
func (b *Broker) Exchange(vhostName, name string) *ExchangeInfo {
	b.begin()
	defer b.end()
	if v := b.vhosts[vhostName]; v != nil && v.exchanges[name] != nil {
		return v.exchanges[name].info()
	}
	return nil
}

func (x *exchange) info() *ExchangeInfo {
	v := x.vhost
	info := &ExchangeInfo{
		ExchangeSpec: x.ExchangeSpec, AppliedPolicies: x.policies, VHost: v.name, Alternate: x.alternate.value,
		Traffic: x.meter.read(v.broker.now), Warnings: slices.Clip(x.misspellings),
	}
	if v.exchanges[info.Alternate] == nil {
		info.Warnings = append(info.Warnings, Warning{WarnMissingExchange, fmt.Sprintf("The alternate exchange %q does not exist.", info.Alternate)})
	}
	return info
}

// Bindings returns all bindings but the default exchange's implied ones, sorted.
func (b *Broker) Bindings(vhostName string) []InVHost[BindingSpec] {
	return b.bindings(vhostName, func(v *vhost) (all []*binding) {
		for _, x := range v.exchanges {
			all = slices.AppendSeq(all, maps.Values(x.bindings))
		}
		return all
	})
}

// BindingsFrom is Bindings for those that start at an exchange.
func (b *Broker) BindingsFrom(vhostName, exchange string) []InVHost[BindingSpec] {
	return b.bindings(vhostName, func(v *vhost) []*binding {
		if x := v.exchanges[exchange]; x != nil {
			return slices.Collect(maps.Values(x.bindings))
		}
		return nil
	})
}

// BindingsTo is Bindings for those that lead to a queue or an exchange.
func (b *Broker) BindingsTo(vhostName, name string, toExchange bool) []InVHost[BindingSpec] {
	return b.bindings(vhostName, func(v *vhost) []*binding {
		if x := v.exchanges[name]; x != nil && toExchange {
			return slices.Collect(maps.Keys(x.incoming))
		} else if q := v.queues[name]; q != nil && !toExchange {
			return slices.Collect(maps.Keys(q.incoming))
		}
		return nil
	})
}

func (b *Broker) bindings(vhostName string, choose func(*vhost) []*binding) []InVHost[BindingSpec] {
	return sortedSpecs(gather(b, vhostName, func(v *vhost, all []*binding) []*binding { return append(all, choose(v)...) }))
}

func sortedSpecs(all []*binding) (specs []InVHost[BindingSpec]) {
	slices.SortFunc(all, compareBindings)
	for _, each := range all {
		specs = append(specs, InVHost[BindingSpec]{each.source.vhost.name, each.spec()})
	}
	return specs
}

// compareBindings needs no transaction, as a binding never changes.
func compareBindings(a, b *binding) int {
	return cmp.Or(cmp.Compare(a.source.vhost.name, b.source.vhost.name), cmp.Compare(a.source.Name, b.source.Name),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Key, b.Key), cmp.Compare(a.id.arguments, b.id.arguments))
}

func (b *binding) spec() BindingSpec {
	return BindingSpec{
		Source: b.source.Name, Destination: b.Destination.resource().name, ToExchange: b.Destination.exchange != nil,
		Key: b.Key, Arguments: b.Arguments,
	}
}
