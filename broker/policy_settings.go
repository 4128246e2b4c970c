package broker

import (
	"maps"

	"postern/message"
)

// AppliedPolicies are the policies that count for a queue or an exchange. Either
// may be nil.
type AppliedPolicies struct {
	Policy, OperatorPolicy *Policy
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

// settings are the three sources of a queue's or an exchange's behaviour.
type settings struct {
	arguments        message.Table
	prefix           string // that an argument has before the policy's key
	applied          AppliedPolicies
	policy, operator map[string]any // their definitions
}

func (v *vhost) settingsFor(name, target string, arguments message.Table, prefix string) settings {
	s := settings{arguments: arguments, prefix: prefix}
	s.applied.Policy, s.policy = v.policies.find(ordinaryPolicy, name, target)
	s.applied.OperatorPolicy, s.operator = v.policies.find(operatorPolicy, name, target)
	return s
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
		if n, ok := wholeNumber(value); ok && n >= 0 && (!lowest.set || n < lowest.value) {
			lowest = setting[int64]{n, true}
		}
	}
	return lowest
}

// text prefers an argument to an operator policy, and that to a policy.
func (s settings) text(key string) setting[string] {
	argument, _ := s.arguments.Get(s.prefix + key)
	return firstText(argument, s.operator[key], s.policy[key])
}

// overflow is text with RabbitMQ's exceptions for a quorum queue: its argument
// comes last, and reject-publish-dlx counts as drop-head.
func (s settings) overflow(quorum bool) string {
	const key = "overflow"
	if !quorum {
		return s.text(key).or(dropHead)
	}
	if firstText(s.operator[key], s.policy[key]).or(s.text(key).value) == rejectPublish {
		return rejectPublish
	}
	return dropHead
}

func firstText(values ...any) setting[string] {
	for _, value := range values {
		if text, ok := value.(string); ok {
			return setting[string]{text, true}
		}
	}
	return setting[string]{}
}
