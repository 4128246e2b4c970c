package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"postern/broker/auth"
)

// Users returns the users, by name.
func (b *Broker) Users() []auth.User { return b.users.Users() }

// User returns one user.
func (b *Broker) User(name string) (auth.User, bool) { return b.users.User(name) }

// Access returns what a user may do in a vhost now.
func (b *Broker) Access(user, vhost string) *auth.Access { return b.users.Access(user, vhost) }

// Permissions returns all permissions, by user and vhost.
func (b *Broker) Permissions() []auth.Permission { return b.users.Permissions() }

// TopicPermissions returns all topic permissions, by user, vhost and exchange.
func (b *Broker) TopicPermissions() []auth.TopicPermission { return b.users.TopicPermissions() }

// UpdateUser is PutUser for a change to a part of a user. Edit gets one with only
// a name if there is none yet. It must not call the broker.
func (b *Broker) UpdateUser(name string, edit func(user *auth.User, exists bool) error) error {
	return b.change(func() error {
		user, exists := b.users.User(name)
		user.Name = name
		if err := edit(&user, exists); err != nil {
			return err
		}
		return b.putUser(user)
	})
}

// UpdateVHost is UpdateUser for a vhost.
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

// VHostSpecs is VHosts without the work of counting.
func (b *Broker) VHostSpecs(vhostName string) []VHostSpec {
	specs := gather(b, vhostName, func(v *vhost, specs []VHostSpec) []VHostSpec { return append(specs, v.spec) })
	slices.SortFunc(specs, func(a, b VHostSpec) int { return cmp.Compare(a.Name, b.Name) })
	return specs
}

// Policies returns policies, by vhost and name.
func (b *Broker) Policies(vhostName string) []Policy { return b.policies(ordinaryPolicy, vhostName) }

// OperatorPolicies returns operator policies, by vhost and name.
func (b *Broker) OperatorPolicies(vhostName string) []Policy {
	return b.policies(operatorPolicy, vhostName)
}

func (b *Broker) policies(kind policyKind, vhostName string) []Policy {
	found := gather(b, vhostName, func(v *vhost, found []Policy) []Policy { return v.policies.appendTo(found, kind) })
	slices.SortFunc(found, comparePolicies)
	return found
}

func (s *policySet) appendTo(policies []Policy, kind policyKind) []Policy {
	for _, p := range s[kind] {
		policies = append(policies, p.Policy)
	}
	return policies
}

func comparePolicies(a, b Policy) int {
	return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name))
}

// Definition returns the two policies as one, in which the lower of two limits counts.
func (a AppliedPolicies) Definition() map[string]any {
	merged := map[string]any{}
	if a.Policy != nil {
		maps.Copy(merged, a.Policy.Definition)
	}
	if a.OperatorPolicy != nil {
		both := settings{policy: merged, operator: a.OperatorPolicy.Definition}
		for key, value := range both.operator {
			if lowest := both.number(key); lowest.set {
				value = lowest.value
			}
			merged[key] = value
		}
	}
	return merged
}

// GlobalParameters returns the JSON values of the global parameters, by name.
func (b *Broker) GlobalParameters() map[string]json.RawMessage {
	b.begin()
	defer b.end()
	return b.globalParameters()
}

func (b *Broker) globalParameters() map[string]json.RawMessage {
	values, prefix := map[string]json.RawMessage{}, catalogKey(globalParameterRecord)
	for key, value := range b.store.Values(prefix) {
		name, err := strconv.Unquote(strings.TrimPrefix(key, prefix))
		checked(err)
		values[name] = slices.Clone(value)
	}
	return values
}

// PutGlobalParameter adds or replaces a global parameter.
func (b *Broker) PutGlobalParameter(name string, value json.RawMessage) error {
	err := checkName(name)
	if len(value) > maxParameterSize || !json.Valid(value) {
		err = errors.New("the value must be JSON of at most 64 KiB")
	}
	if err != nil {
		return invalid("global parameter '"+name+"'", err)
	}
	return b.change(func() error {
		b.save(catalogKey(globalParameterRecord, name), slices.Clone(value))
		return nil
	})
}

// DeleteGlobalParameter deletes a global parameter.
func (b *Broker) DeleteGlobalParameter(name string) error {
	return b.change(func() error {
		key := catalogKey(globalParameterRecord, name)
		if _, exists := b.store.Get(key); !exists {
			return NotFound.Errorf("no global parameter '%s'", name)
		}
		b.store.Delete(key)
		return nil
	})
}

// CheckName says what is wrong with a name that came by another way than AMQP.
func CheckName(name string) error { return checkName(name) }
