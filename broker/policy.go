package broker

import (
	"cmp"
	"slices"

	"postern/broker/auth"
)

// A Policy gives settings to the queues or exchanges whose names match. Of those
// that match, only the one with the highest priority counts.
type Policy struct {
	VHost   string `json:"vhost"`
	Name    string `json:"name"`
	Pattern string `json:"pattern"`
	// ApplyTo is all, exchanges, queues, classic_queues or quorum_queues. Empty
	// means all.
	ApplyTo    string         `json:"apply-to"`
	Priority   int            `json:"priority"`
	Definition map[string]any `json:"definition"`
}

// What a policy may apply to.
const (
	appliesToAll       = "all"
	appliesToExchanges = "exchanges"
	appliesToQueues    = "queues"
	appliesToClassic   = ClassicQueue + "_queues"
	appliesToQuorum    = QuorumQueue + "_queues"
)

// A policyKind tells policies from operator policies.
type policyKind int

const (
	ordinaryPolicy policyKind = iota
	operatorPolicy
)

func (k policyKind) String() string { return [...]string{"policy", "operator policy"}[k] }

func (k policyKind) catalogKey(vhost, name string) string {
	return catalogKey([...]string{policyRecord, operatorPolicyRecord}[k], vhost, name)
}

type compiledPolicy struct {
	Policy
	matches func(name string) bool
}

// A policySet holds a vhost's policies by kind, each list by falling priority.
type policySet [2][]compiledPolicy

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
	return comparePlaces(a.VHost, a.Name, b.VHost, b.Name)
}

// PutPolicy adds or replaces a policy. Existing queues and exchanges follow it at once.
func (b *Broker) PutPolicy(p Policy) error { return b.changePolicy(ordinaryPolicy, p) }

// PutOperatorPolicy is PutPolicy for a policy that caps what arguments and other
// policies ask for.
func (b *Broker) PutOperatorPolicy(p Policy) error { return b.changePolicy(operatorPolicy, p) }

// DeletePolicy deletes a policy, so that the next one that matches counts.
func (b *Broker) DeletePolicy(vhost, name string) error {
	return b.deletePolicy(ordinaryPolicy, vhost, name)
}

// DeleteOperatorPolicy is DeletePolicy for an operator policy.
func (b *Broker) DeleteOperatorPolicy(vhost, name string) error {
	return b.deletePolicy(operatorPolicy, vhost, name)
}

func (b *Broker) changePolicy(kind policyKind, p Policy) error {
	return b.change(func() error {
		if err := b.putPolicy(kind, p); err != nil {
			return err
		}
		b.vhosts[p.VHost].applyPolicies()
		return nil
	})
}

// putPolicy leaves applyPolicies to its caller.
func (b *Broker) putPolicy(kind policyKind, p Policy) error {
	p, err := checkPolicy(kind, p)
	if err != nil {
		return err
	}
	if err := b.addPolicy(kind, p); err != nil {
		return err
	}
	b.saveJSON(kind.catalogKey(p.VHost, p.Name), p)
	return nil
}

func (b *Broker) addPolicy(kind policyKind, p Policy) error {
	v, err := b.vhost(p.VHost)
	if err != nil {
		return err
	}
	matches, err := p.compile()
	if err != nil {
		return err
	}
	v.policies.remove(kind, p.Name)
	v.policies[kind] = append(v.policies[kind], compiledPolicy{p, matches})
	slices.SortFunc(v.policies[kind], func(a, b compiledPolicy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.Name, a.Name))
	})
	return nil
}

// compile reads an empty pattern as all names, where a permission's is none.
func (p Policy) compile() (func(name string) bool, error) {
	return auth.CompilePattern(cmp.Or(p.Pattern, ".*"))
}

func (b *Broker) deletePolicy(kind policyKind, vhost, name string) error {
	return b.change(func() error {
		v, err := b.vhost(vhost)
		if err != nil {
			return err
		}
		if !v.policies.remove(kind, name) {
			return resource{kind.String(), name, vhost}.notFound()
		}
		b.store.Delete(kind.catalogKey(vhost, name))
		v.applyPolicies()
		return nil
	})
}

func (s *policySet) remove(kind policyKind, name string) (existed bool) {
	before := len(s[kind])
	s[kind] = slices.DeleteFunc(s[kind], func(p compiledPolicy) bool { return p.Name == name })
	return len(s[kind]) < before
}

func (v *vhost) forgetPolicies() {
	for kind, policies := range v.policies {
		for _, p := range policies {
			v.broker.store.Delete(policyKind(kind).catalogKey(v.name, p.Name))
		}
	}
}

func (v *vhost) applyPolicies() {
	for _, q := range v.queues {
		before := q.rules.expires
		if q.applyPolicy(); q.rules.expires != before {
			q.use() // Its idle time counts from now.
		}
	}
	v.rewire(func() {
		for _, x := range v.exchanges {
			x.applyPolicy()
		}
	})
}

// find returns the policy that counts for a queue or an exchange and its
// definition, or nil.
func (s *policySet) find(kind policyKind, name, target string) (*Policy, map[string]any) {
	for _, p := range s[kind] {
		if p.appliesTo(target) && p.matches(name) {
			return new(p.Policy), p.Definition
		}
	}
	return nil, nil
}

// appliesTo follows RabbitMQ: one key for another type of queue makes a queue
// pass the whole policy over.
func (p Policy) appliesTo(target string) bool {
	if target == appliesToExchanges {
		return p.ApplyTo == appliesToAll || p.ApplyTo == target
	}
	for key := range p.Definition {
		if only := policyKeys[key].only; only != "" && only != target {
			return false
		}
	}
	return p.ApplyTo == appliesToAll || p.ApplyTo == appliesToQueues || p.ApplyTo == target
}
