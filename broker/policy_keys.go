package broker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"postern/message"
)

// A policyKey is what RabbitMQ 3 or 4 allows in a policy's definition.
type policyKey struct {
	policyValue
	operator bool   // an operator policy may have it too
	only     string // the one type of queue that a policy with it applies to
}

// A policyValue describes the values that a key may have.
type policyValue struct {
	wanted  string
	accepts func(value any) bool
}

const appliesToStreams = "streams"

var policyKeys = map[string]policyKey{
	"alternate-exchange":      {policyValue: anyName},
	"consumer-timeout":        {policyValue: atLeast(0)},
	"dead-letter-exchange":    {policyValue: anyName},
	"dead-letter-routing-key": {policyValue: anyName},
	"delivery-limit":          {policyValue: anyInteger, operator: true, only: appliesToQuorum},
	"expires":                 {policyValue: atLeast(1), operator: true},
	"max-length":              {policyValue: atLeast(0), operator: true},
	"max-length-bytes":        {policyValue: atLeast(0), operator: true},
	"message-ttl":             {policyValue: atLeast(0), operator: true},
	"overflow":                {policyValue: choice(dropHead, rejectPublish, rejectPublishDLX), operator: true},

	// The rest are about replication or RabbitMQ's own storage, and do nothing.
	"dead-letter-strategy":   {policyValue: choice("at-most-once", "at-least-once"), only: appliesToQuorum},
	"ha-mode":                {policyValue: choice("all", "exactly", "nodes"), operator: true, only: appliesToClassic},
	"ha-params":              {policyValue: countOrNodes, operator: true, only: appliesToClassic},
	"ha-promote-on-failure":  {policyValue: choice("always", "when-synced"), only: appliesToClassic},
	"ha-promote-on-shutdown": {policyValue: choice("always", "when-synced"), only: appliesToClassic},
	"ha-sync-batch-size":     {policyValue: atLeast(1)},
	"ha-sync-mode":           {policyValue: choice("automatic", "manual"), operator: true, only: appliesToClassic},
	"initial-cluster-size":   {policyValue: atLeast(0), only: appliesToStreams},
	"max-in-memory-bytes":    {policyValue: atLeast(0), operator: true, only: appliesToQuorum},
	"max-in-memory-length":   {policyValue: atLeast(0), operator: true, only: appliesToQuorum},
	"queue-leader-locator":   {policyValue: anyName},
	"queue-master-locator":   {policyValue: anyName, operator: true, only: appliesToClassic},
	"queue-mode":             {policyValue: choice("default", "lazy"), only: appliesToClassic},
	"queue-version":          {policyValue: queueVersion, operator: true},
	"target-group-size":      {policyValue: atLeast(1), operator: true, only: appliesToQuorum},
}

// missingFeatures names, for keys that Postern refuses, what they belong to.
var missingFeatures = map[string]string{
	"federation-upstream":           "federation",
	"federation-upstream-set":       "federation",
	"federation-upstream-pattern":   "federation",
	"max-age":                       "stream queues",
	"stream-filter-size-bytes":      "stream queues",
	"stream-max-segment-size-bytes": "stream queues",
}

var (
	anyName    = policyValue{"a string of at most 255 bytes", func(value any) bool { return shortString(value) == "" }}
	anyInteger = policyValue{"an integer", atLeast(math.MinInt64).accepts}

	queueVersion = policyValue{"1 or 2", func(value any) bool {
		n, _ := wholeNumber(value)
		return n == 1 || n == 2
	}}
	countOrNodes = policyValue{"a count or a list of nodes", func(value any) bool {
		nodes, isList := value.([]any)
		return atLeast(1).accepts(value) || isList && !slices.ContainsFunc(nodes, func(node any) bool { return !anyName.accepts(node) })
	}}
)

func atLeast(lowest int64) policyValue {
	return policyValue{fmt.Sprintf("an integer of at least %d", lowest), func(value any) bool {
		n, ok := wholeNumber(value)
		return ok && n >= lowest
	}}
}

func choice(choices ...string) policyValue {
	return policyValue{"one of " + strings.Join(choices, ", "), func(value any) bool {
		return slices.Contains(choices, as[string](value))
	}}
}

// wholeNumber reads an integer of an argument, of Go code or of JSON. It caps it
// where adding it to a time cannot overflow.
func wholeNumber(value any) (n int64, ok bool) {
	const largest = 1 << 62
	switch number := value.(type) {
	case int:
		n, ok = int64(number), true
	case float64:
		n, ok = int64(max(-largest, min(number, largest))), math.Mod(number, 1) == 0
	default:
		n, ok = message.Integer(value)
	}
	return min(n, largest), ok
}

// checkPolicy returns a copy of the policy with its defaults filled in, or why
// there can be no such policy.
func checkPolicy(kind policyKind, p Policy) (Policy, error) {
	p.ApplyTo, p.Definition = cmp.Or(p.ApplyTo, appliesToAll), maps.Clone(p.Definition)
	if err := cmp.Or(CheckName(p.Name), p.checkScope(), checkDefinition(kind, p.Definition)); err != nil {
		return p, invalid(resource{kind.String(), p.Name, p.VHost}, err)
	}
	return p, nil
}

func (p Policy) checkScope() error {
	if _, err := p.compile(); err != nil {
		return fmt.Errorf("the pattern is no regular expression: %w", err)
	}
	targets := choice(appliesToAll, appliesToExchanges, appliesToQueues, appliesToClassic, appliesToQuorum)
	switch {
	case p.ApplyTo == appliesToStreams:
		return errors.New("it applies to streams, and Postern has no stream queues; remove it")
	case !targets.accepts(p.ApplyTo):
		return fmt.Errorf("apply-to is %q, and must be %s", p.ApplyTo, targets.wanted)
	}
	return nil
}

func checkDefinition(kind policyKind, definition map[string]any) error {
	if len(definition) == 0 {
		return errors.New("the definition is empty; give it a key, such as max-length")
	}
	for _, key := range slices.Sorted(maps.Keys(definition)) {
		switch rule, known := policyKeys[key]; {
		case missingFeatures[key] != "":
			return fmt.Errorf("%s is for %s, which Postern does not have; remove it", key, missingFeatures[key])
		case !known:
			return unknownPolicyKey(key)
		case kind == operatorPolicy && !rule.operator:
			return fmt.Errorf("an operator policy cannot set %s; move it to a policy", key)
		case !rule.accepts(definition[key]):
			return fmt.Errorf("%s is %#v, and must be %s", key, definition[key], rule.wanted)
		}
	}
	return nil
}

func unknownPolicyKey(key string) error {
	var known []argument
	for _, name := range slices.Sorted(maps.Keys(policyKeys)) {
		known = append(known, argument{name: name})
	}
	if meant := likelyMeant(known, key); meant != "" {
		return fmt.Errorf("a policy cannot set %q; did you mean %s?", key, meant)
	}
	return fmt.Errorf("a policy cannot set %q; remove it", key)
}
