package broker

import (
	"encoding/json"
	"strings"

	"go.uber.org/zap"

	"postern/broker/auth"
)

// Definitions are what a broker is to have from its start, as package
// definitions reads them from a file.
//
// They add and never delete. Users, vhosts, permissions, policies and parameters
// replace those of the same name. An existing queue or exchange stays as it is.
type Definitions struct {
	// Source is how errors name where they came from.
	Source string

	// A user or a vhost without limits keeps those that it has.
	Users            []auth.User
	VHosts           []VHostSpec
	VHostLimits      []InVHost[map[string]int]
	Permissions      []auth.Permission
	TopicPermissions []auth.TopicPermission
	Policies         []Policy
	OperatorPolicies []Policy
	Parameters       []Parameter
	GlobalParameters map[string]json.RawMessage

	Exchanges []InVHost[ExchangeSpec]
	Queues    []InVHost[QueueSpec]
	Bindings  []InVHost[BindingSpec]
}

// InVHost says which vhost something is meant for.
type InVHost[T any] struct {
	VHost string
	Spec  T
}

func (d *Definitions) policies() [2][]Policy {
	return [...][]Policy{ordinaryPolicy: d.Policies, operatorPolicy: d.OperatorPolicies}
}

// Import loads definitions into a running broker: all of them in one durable
// step or, on an error, none.
func (b *Broker) Import(d *Definitions) error {
	return b.change(func() error {
		if err := b.checkDefinitions(d, nil, ""); err != nil {
			return refusalOf(err)
		}
		b.load(d)
		return nil
	})
}

// load takes definitions that checkDefinitions has passed, so no step fails.
func (b *Broker) load(d *Definitions) {
	for _, spec := range d.VHosts {
		if v := b.vhosts[spec.Name]; v != nil && len(spec.Limits) == 0 {
			spec.Limits = v.spec.Limits
		}
		b.putVHost(spec)
	}
	for _, limits := range d.VHostLimits {
		spec := b.vhosts[limits.VHost].spec
		spec.Limits = limits.Spec
		b.putVHost(spec)
	}
	for name, value := range d.GlobalParameters {
		b.save(catalogKey(globalParameterRecord, name), value)
	}
	for _, p := range d.Parameters {
		checked(b.putParameter(p))
	}
	b.loadAccess(d)
	for kind, policies := range d.policies() {
		for _, p := range policies {
			checked(b.putPolicy(policyKind(kind), p))
		}
	}
	for _, v := range b.vhosts {
		v.applyPolicies()
	}
	for _, x := range d.Exchanges {
		b.vhosts[x.VHost].loadExchange(x.Spec)
	}
	for _, q := range d.Queues {
		b.vhosts[q.VHost].loadQueue(q.Spec)
	}
	for _, each := range d.Bindings {
		b.vhosts[each.VHost].loadBinding(each.Spec)
	}
}

func (b *Broker) loadAccess(d *Definitions) {
	for _, user := range d.Users {
		if old, exists := b.users.User(user.Name); exists && len(user.Limits) == 0 {
			user.Limits = old.Limits
		}
		checked(b.putUser(user))
	}
	for _, p := range d.Permissions {
		checked(b.putPermission(p))
	}
	for _, p := range d.TopicPermissions {
		checked(b.putTopicPermission(p))
	}
}

func (v *vhost) loadExchange(spec ExchangeSpec) {
	switch existing := v.exchanges[spec.Name]; {
	case existing != nil:
		v.broker.warnOfDifference(existing.checkEquivalent(spec))
	case isRabbitMQsOwn(spec):
		v.broker.log.Info("skipped one of RabbitMQ's own exchanges in the definitions",
			zap.String("vhost", v.name), zap.String("exchange", spec.Name))
	default:
		x, err := v.newExchange(spec)
		checked(err)
		v.createExchange(x)
	}
}

func (v *vhost) loadQueue(spec QueueSpec) {
	if existing := v.queues[spec.Name]; existing != nil {
		v.broker.warnOfDifference(existing.checkEquivalent(v.withDefaultType(spec), existing.resource()))
		return
	}
	spec, err := v.checkQueue(spec)
	checked(err)
	v.createQueue(spec, nil)
}

func (v *vhost) loadBinding(spec BindingSpec) {
	switch {
	case spec.Source != "":
		b, err := v.newBinding(spec)
		checked(err)
		checked(b.create())
	case spec.ToExchange || spec.Key != spec.Destination: // RabbitMQ keeps these, to no effect.
		v.broker.log.Warn("skipped a binding in the definitions, as the default exchange routes by queue name only",
			zap.String("vhost", v.name), zap.String("destination", spec.Destination), zap.String("key", spec.Key))
	}
}

func (b *Broker) warnOfDifference(difference error) {
	if difference != nil {
		b.log.Warn("the definitions differ from what exists, which stays; to apply them, delete it and start again",
			zap.String("difference", AsError(difference).Text))
	}
}

// isRabbitMQsOwn is true of those, such as amq.rabbitmq.log, that rabbitmqctl exports.
func isRabbitMQsOwn(x ExchangeSpec) bool { return strings.HasPrefix(x.Name, "amq.") }
