package broker

import (
	"cmp"
	"maps"
	"slices"
)

// Export returns the definitions of one moment, sorted. Those of a single vhost
// have no users, permissions or global parameters. Exclusive queues and the
// exchanges that every vhost has are left out. Passwords of parameters are in.
func (b *Broker) Export(vhostName string) *Definitions {
	d, bindings := &Definitions{}, []*binding(nil)
	b.begin()
	for _, v := range b.vhosts {
		if vhostName == AllVHosts || vhostName == v.name {
			bindings = v.export(d, bindings)
		}
	}
	if vhostName == AllVHosts {
		d.Users, d.Permissions, d.TopicPermissions = b.users.Users(), b.users.Permissions(), b.users.TopicPermissions()
		d.GlobalParameters = b.globalParameters()
	}
	b.end()

	slices.SortFunc(d.VHosts, func(a, b VHostSpec) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(d.Policies, comparePolicies)
	slices.SortFunc(d.OperatorPolicies, comparePolicies)
	slices.SortFunc(d.Parameters, func(a, b Parameter) int { return cmp.Compare(a.catalogKey(), b.catalogKey()) })
	sortByName(d.Exchanges, func(x ExchangeSpec) string { return x.Name })
	sortByName(d.Queues, func(q QueueSpec) string { return q.Name })
	d.Bindings = sortedSpecs(bindings)
	return d
}

// export adds all but the bindings, which it appends for the caller to sort.
func (v *vhost) export(d *Definitions, bindings []*binding) []*binding {
	d.VHosts = append(d.VHosts, v.spec)
	d.Policies = v.policies.appendTo(d.Policies, ordinaryPolicy)
	d.OperatorPolicies = v.policies.appendTo(d.OperatorPolicies, operatorPolicy)
	d.Parameters = slices.AppendSeq(d.Parameters, maps.Values(v.parameters))
	for _, q := range v.queues {
		if !q.hidden && !q.Exclusive {
			d.Queues = append(d.Queues, InVHost[QueueSpec]{v.name, q.QueueSpec})
		}
	}
	for _, x := range v.exchanges {
		if x.Name != "" && !isRabbitMQsOwn(x.ExchangeSpec) {
			d.Exchanges = append(d.Exchanges, InVHost[ExchangeSpec]{v.name, x.ExchangeSpec})
		}
		for _, each := range x.bindings {
			if q := each.Destination.queue; q == nil || !q.hidden && !q.Exclusive {
				bindings = append(bindings, each)
			}
		}
	}
	return bindings
}

func sortByName[T any](entries []InVHost[T], name func(T) string) {
	slices.SortFunc(entries, func(a, b InVHost[T]) int {
		return comparePlaces(a.VHost, name(a.Spec), b.VHost, name(b.Spec))
	})
}
