package definitions

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"postern/broker"
	"postern/message"
)

// RabbitMQVersion is the version whose files and management API Postern follows.
const RabbitMQVersion = "4.2.0"

// The components whose parameters the broker keeps in another form.
const (
	OperatorPolicyComponent = "operator_policy"
	VHostLimitsComponent    = "vhost-limits"
)

type object = map[string]any

// Marshal writes what [broker.Broker.Export] returned for this vhost, or for all.
func Marshal(vhost string, d *broker.Definitions) ([]byte, error) {
	// One vhost's file names it only once, so that it can be loaded into another.
	in := func(name string, entry object) object {
		if vhost == broker.AllVHosts {
			entry["vhost"] = name
		}
		return entry
	}
	file := object{
		"rabbit_version": RabbitMQVersion, "rabbitmq_version": RabbitMQVersion, "product_name": "Postern",
		"parameters": each(Parameters(d), func(p broker.Parameter) object {
			return in(p.VHost, object{"component": p.Component, "name": p.Name, "value": p.Value})
		}),
		"policies": each(d.Policies, func(p broker.Policy) object {
			entry := policyValue(p)
			entry["name"] = p.Name
			return in(p.VHost, entry)
		}),
		"exchanges": each(d.Exchanges, func(x broker.InVHost[broker.ExchangeSpec]) object { return in(x.VHost, exchangeEntry(x.Spec)) }),
		"queues":    each(d.Queues, func(q broker.InVHost[broker.QueueSpec]) object { return in(q.VHost, queueEntry(q.Spec)) }),
		"bindings":  each(d.Bindings, func(b broker.InVHost[broker.BindingSpec]) object { return in(b.VHost, bindingEntry(b.Spec)) }),
	}
	if vhost != broker.AllVHosts {
		file["rabbitmq_definition_format"], file["original_vhost_name"] = "single_virtual_host", vhost
		for _, spec := range d.VHosts {
			file["description"], file["metadata"], file["limits"] = spec.Description, Metadata(spec), orNone(spec.Limits)
		}
		return json.Marshal(file)
	}
	file["rabbitmq_definition_format"] = "cluster"
	file["users"], file["permissions"], file["topic_permissions"] = orEmpty(d.Users), orEmpty(d.Permissions), orEmpty(d.TopicPermissions)
	file["vhosts"] = each(d.VHosts, func(spec broker.VHostSpec) object {
		entry := Metadata(spec)
		entry["name"], entry["metadata"] = spec.Name, Metadata(spec)
		return entry
	})
	file["global_parameters"] = each(slices.Sorted(maps.Keys(d.GlobalParameters)), func(name string) object {
		return object{"name": name, "value": d.GlobalParameters[name]}
	})
	return json.Marshal(file)
}

func each[T any](items []T, entry func(T) object) []object {
	entries := make([]object, len(items))
	for i, item := range items {
		entries[i] = entry(item)
	}
	return entries
}

// orEmpty and orNone keep null out of the JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func orNone(limits map[string]int) map[string]int {
	if limits == nil {
		return map[string]int{}
	}
	return limits
}

// Metadata returns what RabbitMQ calls so of a vhost.
func Metadata(spec broker.VHostSpec) map[string]any {
	return object{
		"description": spec.Description, "tags": orEmpty(spec.Tags),
		"default_queue_type": cmp.Or(spec.DefaultQueueType, broker.ClassicQueue),
	}
}

// Parameters returns the parameters together with the vhosts' limits and the
// operator policies, which to RabbitMQ are parameters too.
func Parameters(d *broker.Definitions) []broker.Parameter {
	parameters := slices.Clone(d.Parameters)
	add := func(vhost, component, name string, value any) {
		data, _ := json.Marshal(value) // It came from JSON.
		parameters = append(parameters, broker.Parameter{VHost: vhost, Component: component, Name: name, Value: data})
	}
	for _, p := range d.OperatorPolicies {
		add(p.VHost, OperatorPolicyComponent, p.Name, policyValue(p))
	}
	for _, spec := range d.VHosts {
		if len(spec.Limits) > 0 {
			add(spec.Name, VHostLimitsComponent, "limits", spec.Limits)
		}
	}
	return parameters
}

func policyValue(p broker.Policy) object {
	return object{"pattern": p.Pattern, "apply-to": cmp.Or(p.ApplyTo, "all"), "priority": p.Priority, "definition": p.Definition}
}

func exchangeEntry(x broker.ExchangeSpec) object {
	return object{
		"name": x.Name, "type": x.Kind, "durable": x.Durable, "auto_delete": x.AutoDelete, "internal": x.Internal,
		"arguments": PlainTable(x.Arguments),
	}
}

// queueEntry always names the type, or the default of another vhost would change it.
func queueEntry(q broker.QueueSpec) object {
	arguments := PlainTable(q.Arguments)
	if arguments["x-queue-type"] == nil {
		arguments["x-queue-type"] = broker.ClassicQueue
	}
	return object{"name": q.Name, "durable": q.Durable, "auto_delete": q.AutoDelete, "arguments": arguments}
}

func bindingEntry(b broker.BindingSpec) object {
	return object{
		"source": b.Source, "destination": b.Destination, "destination_type": DestinationType(b), "routing_key": b.Key,
		"arguments": PlainTable(b.Arguments),
	}
}

// DestinationType returns "queue" or "exchange".
func DestinationType(b broker.BindingSpec) string {
	if b.ToExchange {
		return "exchange"
	}
	return "queue"
}

// PlainTable returns a field table as values that JSON can hold. It is the
// reverse of [ReadArguments], but forgets the types that JSON does not have.
func PlainTable(table message.Table) map[string]any {
	plain := make(object, len(table))
	for _, field := range slices.Backward(table) { // Of two with one name, the first counts.
		plain[field.Name] = plainValue(field.Value)
	}
	return plain
}

func plainValue(value any) any {
	switch value := value.(type) {
	case message.Table:
		return PlainTable(value)
	case []any:
		plain := make([]any, len(value))
		for i := range value {
			plain[i] = plainValue(value[i])
		}
		return plain
	case []byte:
		return plainValue(string(value))
	case string:
		if !utf8.ValidString(value) {
			return "Not UTF-8, base64 is: " + base64.StdEncoding.EncodeToString([]byte(value))
		}
	case message.Decimal:
		return float64(value.Value) / math.Pow10(int(value.Scale))
	case float32:
		return plainValue(float64(value))
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Sprint(value)
		}
	}
	return value
}
