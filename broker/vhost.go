package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"postern/broker/routing"
)

// A VHostSpec describes a virtual host.
type VHostSpec struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	// DefaultQueueType is the type of durable queues that name none.
	DefaultQueueType string `json:"default_queue_type,omitempty"`
	// Limits may hold "max-connections" and "max-queues". A negative one is none.
	Limits map[string]int `json:"limits,omitempty"`
}

type vhost struct {
	broker *Broker
	name   string
	annex  *Annex

	// Changing exchanges, queues or bindings takes topology as well as the
	// transaction. Either is enough for reading them.
	topology  sync.RWMutex
	version   atomic.Uint64 // counts those changes, so that routes can be cached
	exchanges map[string]*exchange
	queues    map[string]*queue

	spec         VHostSpec
	policies     policySet
	parameters   map[parameterKey]Parameter
	schedule     schedule
	connections  connectionCounts
	hiddenQueues int
	channels     int
	meter        meter
	unroutable   recentKeys
}

var builtInExchanges = []ExchangeSpec{
	{Name: "", Kind: routing.Direct},
	{Name: "amq.direct", Kind: routing.Direct},
	{Name: "amq.fanout", Kind: routing.Fanout},
	{Name: "amq.topic", Kind: routing.Topic},
	{Name: "amq.headers", Kind: routing.Headers},
	{Name: "amq.match", Kind: routing.Headers},
	{Name: "amq.rabbitmq.trace", Kind: routing.Topic, Internal: true},
}

func (b *Broker) vhost(name string) (*vhost, error) {
	if v := b.vhosts[name]; v != nil {
		return v, nil
	}
	return nil, NotAllowed.Errorf("vhost %s not found", name).because(ErrNoVHost)
}

var vhostLimits = []string{"max-connections", "max-queues"}

func checkVHost(spec VHostSpec) error {
	err := cmp.Or(CheckName(spec.Name), checkLimits(spec.Limits, vhostLimits))
	if kind := spec.DefaultQueueType; kind != "" && kind != ClassicQueue && kind != QuorumQueue {
		err = fmt.Errorf("there are no %s queues in Postern; make the default queue type classic or quorum", kind)
	}
	if err != nil {
		return invalid("vhost '"+spec.Name+"'", err)
	}
	return nil
}

// PutVHost adds a vhost, or replaces its description, default and limits.
func (b *Broker) PutVHost(spec VHostSpec) error {
	return b.UpdateVHost(spec.Name, func(old *VHostSpec, _ bool) error {
		*old = spec
		return nil
	})
}

// UpdateVHost is [Broker.UpdateUser] for a vhost.
func (b *Broker) UpdateVHost(name string, edit func(spec *VHostSpec, exists bool) error) error {
	return b.change(func() error {
		spec, v := VHostSpec{Name: name}, b.vhosts[name]
		if v != nil {
			spec = v.spec
			spec.Tags, spec.Limits = slices.Clone(spec.Tags), maps.Clone(spec.Limits)
		}
		if err := edit(&spec, v != nil); err != nil {
			return err
		}
		if err := checkVHost(spec); err != nil {
			return err
		}
		b.putVHost(spec)
		return nil
	})
}

func (b *Broker) putVHost(spec VHostSpec) {
	spec.Tags, spec.Limits = slices.Clone(spec.Tags), maps.Clone(spec.Limits)
	b.addVHost(spec)
	b.saveJSON(catalogKey(vhostRecord, spec.Name), spec)
}

func (b *Broker) addVHost(spec VHostSpec) {
	if v := b.vhosts[spec.Name]; v != nil {
		v.spec = spec
		return
	}
	b.vhosts[spec.Name] = b.newVHost(spec)
	b.announceChange()
}

// newVHost changes nothing in the broker.
func (b *Broker) newVHost(spec VHostSpec) *vhost {
	v := &vhost{broker: b, name: spec.Name, spec: spec, exchanges: map[string]*exchange{}, queues: map[string]*queue{}}
	v.schedule.vhost, v.annex = v, newAnnex(v)
	for _, builtIn := range builtInExchanges {
		builtIn.Durable = true
		x, err := v.newExchange(builtIn)
		checked(err)
		v.addExchange(x)
	}
	return v
}

// DeleteVHost deletes a vhost with all that is in it, and ends its connections.
func (b *Broker) DeleteVHost(name string) error {
	return b.change(func() error {
		v, err := b.vhost(name)
		if err != nil {
			return err
		}
		for c := range b.connections {
			if c.vhost == v {
				c.evict(ConnectionForced.Errorf("vhost '%s' is deleted", name))
			}
		}
		for _, q := range v.queues {
			q.delete()
		}
		for _, x := range v.exchanges {
			x.delete()
		}
		b.departed.add(Traffic{Totals: v.meter.totals})
		v.schedule.drop()
		v.annex.drop()
		v.forgetPolicies()
		v.forgetParameters()
		b.forgetPermissions(func(_, vhost string) bool { return vhost == name })
		b.users.ForgetVHost(name)
		b.store.Delete(catalogKey(vhostRecord, name))
		delete(b.vhosts, name)
		b.announceChange()
		return nil
	})
}

// rewire makes a change that routing can see.
func (v *vhost) rewire(change func()) {
	v.topology.Lock()
	defer v.topology.Unlock()
	change()
	v.version.Add(1)
}

func (v *vhost) queueResource(name string) resource    { return resource{"queue", name, v.name} }
func (v *vhost) exchangeResource(name string) resource { return resource{"exchange", name, v.name} }

// reached reports whether count has reached the named limit, if there is one.
func reached(limits map[string]int, name string, count int) (limit int, ok bool) {
	limit, ok = limits[name]
	return limit, ok && limit >= 0 && count >= limit
}

func checkLimits(limits map[string]int, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no limit %q; use %s", name, strings.Join(known, " or "))
		}
	}
	return nil
}
