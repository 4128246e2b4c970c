package routing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"postern/broker/internal/erlang"
	"postern/message"
)

// headers matches a binding's arguments against a message's headers. Bindings
// are indexed by their conditions, so a match looks only at those that have
// something in common with the message.
type headers[D any] struct {
	always bindingList[D] // "all" of no conditions
	rules  map[*Binding[D]]*headerRule
	index  map[condition]map[*Binding[D]]*headerRule
}

// A condition asks for a header with this value or, if value is nil, with any.
type condition struct {
	name  string
	value any // comparable: see canonical
}

type headerRule struct {
	any        bool
	conditions []condition
	indexed    []condition // every one for "any"; one is enough for "all"
}

func newHeaders[D any]() *headers[D] {
	return &headers[D]{
		rules: map[*Binding[D]]*headerRule{},
		index: map[condition]map[*Binding[D]]*headerRule{},
	}
}

func (h *headers[D]) KeyOnly() bool { return false }

func (h *headers[D]) Add(b *Binding[D]) error {
	rule, err := parseHeaderRule(b.Arguments)
	switch {
	case err != nil:
		return err
	case rule.any:
		rule.indexed = rule.conditions
	case len(rule.conditions) == 0:
		h.always.add(b)
		return nil
	default:
		rarest := slices.MinFunc(rule.conditions, func(x, y condition) int {
			return cmp.Compare(len(h.index[x]), len(h.index[y]))
		})
		rule.indexed = []condition{rarest}
	}
	h.rules[b] = rule
	for _, c := range rule.indexed {
		if h.index[c] == nil {
			h.index[c] = map[*Binding[D]]*headerRule{}
		}
		h.index[c][b] = rule
	}
	return nil
}

func (h *headers[D]) Remove(b *Binding[D]) {
	rule := h.rules[b]
	if rule == nil {
		h.always.remove(b)
		return
	}
	delete(h.rules, b)
	for _, c := range rule.indexed {
		if delete(h.index[c], b); len(h.index[c]) == 0 {
			delete(h.index, c)
		}
	}
}

func (h *headers[D]) Match(dst []*Binding[D], _ string, properties message.RawProperties) []*Binding[D] {
	dst = append(dst, h.always...)
	if len(h.index) == 0 {
		return dst
	}
	// Headers that do not parse count as none: refusing them is the broker's job.
	table, _ := rawHeaders(properties).Decode()
	values := make(headerValues, len(table))
	for _, field := range table {
		// RabbitMQ routes on a header's timestamp in milliseconds.
		if seconds, ok := field.Value.(message.Timestamp); ok {
			field.Value = seconds * 1000
		}
		values[field.Name] = canonical(field.Value)
	}
	for name, value := range values {
		dst = h.appendIndexed(dst, condition{name, nil}, values)
		if value != nil {
			dst = h.appendIndexed(dst, condition{name, value}, values)
		}
	}
	return dst
}

// appendIndexed appends the matching bindings among those indexed under met.
func (h *headers[D]) appendIndexed(dst []*Binding[D], met condition, values headerValues) []*Binding[D] {
	for b, rule := range h.index[met] {
		if rule.any {
			// It is found under each condition that is met. Only the first counts.
			if rule.conditions[slices.IndexFunc(rule.conditions, values.meet)] == met {
				dst = append(dst, b)
			}
		} else if !slices.ContainsFunc(rule.conditions, values.fail) {
			dst = append(dst, b)
		}
	}
	return dst
}

type headerValues map[string]any

func (v headerValues) meet(c condition) bool {
	value, present := v[c.name]
	return present && (c.value == nil || c.value == value)
}

func (v headerValues) fail(c condition) bool { return !v.meet(c) }

func parseHeaderRule(arguments message.Table) (*headerRule, error) {
	value, given := arguments.Get("x-match")
	if !given {
		value = "all"
	}
	text, ok := value.(string)
	if !ok {
		return nil, refusal(fmt.Sprintf("Invalid x-match field type %s (value %s); expected longstr", erlang.TypeName(value), erlang.Term(value)))
	}
	mode, withX := strings.CutSuffix(text, "-with-x")
	if mode != "all" && mode != "any" {
		return nil, refusal(fmt.Sprintf(
			"Invalid x-match field value %s; expected all, any, all-with-x, or any-with-x", erlang.Term(text)))
	}
	rule := &headerRule{any: mode == "any"}
	for _, field := range arguments {
		if field.Name != "x-match" && (withX || !strings.HasPrefix(field.Name, "x-")) {
			rule.conditions = append(rule.conditions, condition{field.Name, canonical(field.Value)})
		}
	}
	return rule, nil
}

type (
	floatBits uint64 // unlike NaN, equal to itself, as a map key must be
	wireForm  string
)

// canonical returns a comparable value, equal for the values that RabbitMQ
// takes as equal: the width of a number does not count, nor whether bytes are
// text. Inside an array or a table, both do.
func canonical(value any) any {
	switch v := value.(type) {
	case float32:
		return floatBits(math.Float64bits(float64(v)))
	case float64:
		return floatBits(math.Float64bits(v))
	case []any, message.Table:
		wire, _ := message.Table{{Value: v}}.Append(nil) // what was decoded encodes
		return wireForm(wire)
	}
	return message.Widen(value)
}

func rawHeaders(properties message.RawProperties) message.RawTable {
	var summary message.Summary
	if properties.Summarize(&summary) != nil {
		return nil
	}
	return summary.Headers
}
