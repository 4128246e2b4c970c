package broker

import (
	"cmp"
	"regexp"
	"slices"

	"postern/message"
)

// A Policy gives settings to the queues or exchanges whose names match. Of those
// that match, only the one with the highest priority counts.
type Policy struct {
	VHost      string         `json:"vhost"`
	Name       string         `json:"name"`
	Pattern    string         `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   int            `json:"priority"`
	Definition map[string]any `json:"definition"`
}

const appliesToExchanges = "exchanges"

type compiledPolicy struct {
	Policy
	pattern *regexp.Regexp
}

// A policySet holds a vhost's policies, each list by falling priority.
type policySet struct {
	ordinary, operator []compiledPolicy
}

func (s *policySet) list(operator bool) *[]compiledPolicy {
	if operator {
		return &s.operator
	}
	return &s.ordinary
}

func policyKey(vhost, name string, operator bool) string {
	if operator {
		return catalogKey(operatorPolicyRecord, vhost, name)
	}
	return catalogKey(policyRecord, vhost, name)
}

func (b *Broker) addPolicy(p Policy, operator bool) error {
	v, err := b.vhost(p.VHost)
	if err != nil {
		return err
	}
	pattern, err := regexp.Compile(p.Pattern)
	if err != nil {
		return err
	}
	list := v.policies.list(operator)
	*list = append(slices.DeleteFunc(*list, func(old compiledPolicy) bool { return old.Name == p.Name }), compiledPolicy{p, pattern})
	slices.SortFunc(*list, func(a, b compiledPolicy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
	})
	return nil
}

func (v *vhost) forgetPolicies() {
	for _, operator := range []bool{false, true} {
		for _, p := range *v.policies.list(operator) {
			v.broker.store.Delete(policyKey(v.name, p.Name, operator))
		}
	}
}

func definitionFor(policies []compiledPolicy, name, target string) map[string]any {
	for _, p := range policies {
		applies := p.ApplyTo == "all" || p.ApplyTo == target || p.ApplyTo == "queues" && target != appliesToExchanges
		if applies && p.pattern.MatchString(name) {
			return p.Definition
		}
	}
	return nil
}

// settings are the three sources of a queue's or an exchange's behaviour.
type settings struct {
	arguments        message.Table
	prefix           string // that an argument has before the policy's key
	policy, operator map[string]any
}

func (v *vhost) settingsFor(name, target string, arguments message.Table, prefix string) settings {
	return settings{
		arguments: arguments, prefix: prefix,
		policy:   definitionFor(v.policies.ordinary, name, target),
		operator: definitionFor(v.policies.operator, name, target),
	}
}

// A setting may be absent, which is not the same as zero or empty.
type setting[T any] struct {
	value T
	set   bool
}

func (s setting[T]) or(fallback T) T {
	if s.set {
		return s.value
	}
	return fallback
}

// number returns the lowest of a limit's values. A negative one is no limit.
func (s settings) number(key string) (lowest setting[int64]) {
	argument, _ := s.arguments.Get(s.prefix + key)
	for _, value := range []any{argument, s.policy[key], s.operator[key]} {
		n, ok := message.Integer(value)
		if fromJSON, isFloat := value.(float64); isFloat {
			n, ok = int64(fromJSON), true
		}
		if ok && n >= 0 && (!lowest.set || n < lowest.value) {
			lowest = setting[int64]{n, true}
		}
	}
	return lowest
}

// text prefers an argument to a policy.
func (s settings) text(key string) setting[string] {
	argument, _ := s.arguments.Get(s.prefix + key)
	for _, value := range []any{argument, s.operator[key], s.policy[key]} {
		if text, ok := value.(string); ok {
			return setting[string]{text, true}
		}
	}
	return setting[string]{}
}
