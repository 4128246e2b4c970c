package definitions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"postern/broker"
	"postern/broker/auth"
)

// Each of these reads one entry. After an error, what it has added is of no use.

func (r *reader) readUser(entry []byte) error {
	if _, err := decode[struct {
		Limits limits `json:"limits"`
	}](entry); err != nil {
		return err
	}
	user, err := decode[auth.User](entry, "name")
	user.HashingAlgorithm = cmp.Or(user.HashingAlgorithm, r.algorithm)
	r.Users = append(r.Users, user)
	return err
}

type vhostMetadata struct {
	Description      string    `json:"description"`
	Tags             auth.Tags `json:"tags"`
	DefaultQueueType string    `json:"default_queue_type"`
}

// vhostFields has the metadata twice, as exports put it in either place.
type vhostFields struct {
	vhostMetadata
	Metadata vhostMetadata `json:"metadata"`
	Limits   limits        `json:"limits"`
}

func (v vhostFields) spec(name string) broker.VHostSpec {
	spec := broker.VHostSpec{
		Name: name, Description: cmp.Or(v.Metadata.Description, v.Description), Tags: v.Metadata.Tags, Limits: v.Limits,
	}
	if len(spec.Tags) == 0 {
		spec.Tags = v.Tags
	}
	for _, kind := range []string{v.DefaultQueueType, v.Metadata.DefaultQueueType} {
		if kind != "" && kind != "undefined" { // Erlang's word for none
			spec.DefaultQueueType = kind
		}
	}
	return spec
}

func (r *reader) readVHost(entry []byte) error {
	v, err := decode[struct {
		Name string `json:"name"`
		vhostFields
	}](entry, "name")
	r.VHosts = append(r.VHosts, v.spec(v.Name))
	return err
}

func (r *reader) readPermission(entry []byte) error {
	p, err := decode[auth.Permission](entry, "user", "configure", "write", "read")
	err = cmp.Or(err, r.place(&p.VHost))
	r.Permissions = append(r.Permissions, p)
	return err
}

func (r *reader) readTopicPermission(entry []byte) error {
	p, err := decode[auth.TopicPermission](entry, "user", "exchange", "write", "read")
	err = cmp.Or(err, r.place(&p.VHost))
	r.TopicPermissions = append(r.TopicPermissions, p)
	return err
}

func (r *reader) readPolicy(entry []byte) error {
	p, err := decode[broker.Policy](entry, "name", "pattern", "definition")
	err = cmp.Or(err, r.place(&p.VHost))
	r.Policies = append(r.Policies, p)
	return err
}

func (r *reader) readGlobalParameter(entry []byte) error {
	p, err := decode[broker.Parameter](entry, "name", "value")
	r.GlobalParameters[p.Name] = p.Value
	return err
}

// components reads the value of each kind of parameter that Postern has.
var components = map[string]func(*reader, broker.Parameter) error{
	OperatorPolicyComponent: (*reader).readOperatorPolicy,
	"shovel":                (*reader).keepParameter,
	VHostLimitsComponent:    (*reader).readVHostLimits,
}

func (r *reader) readParameter(entry []byte) error {
	p, err := decode[broker.Parameter](entry, "component", "name", "value")
	if err := cmp.Or(err, r.place(&p.VHost)); err != nil {
		return err
	}
	read := components[p.Component]
	if read == nil {
		return fmt.Errorf("there is no component %q in Postern; remove the parameter", p.Component)
	}
	return read(r, p)
}

// keepParameter leaves the value to its component's check.
func (r *reader) keepParameter(p broker.Parameter) error {
	r.Parameters = append(r.Parameters, p)
	return nil
}

func (r *reader) readOperatorPolicy(p broker.Parameter) error {
	policy, err := decode[broker.Policy](p.Value, "pattern", "definition")
	policy.VHost, policy.Name = p.VHost, p.Name
	r.OperatorPolicies = append(r.OperatorPolicies, policy)
	return err
}

func (r *reader) readVHostLimits(p broker.Parameter) error {
	var values limits
	err := json.Unmarshal(p.Value, &values)
	r.VHostLimits = append(r.VHostLimits, broker.InVHost[map[string]int]{VHost: p.VHost, Spec: values})
	return err
}

// A declaration is an exchange or a queue.
type declaration struct {
	VHost      string    `json:"vhost"`
	Name       string    `json:"name"`
	Type       string    `json:"type"`
	Durable    *bool     `json:"durable"`
	AutoDelete bool      `json:"auto_delete"`
	Internal   bool      `json:"internal"`
	Arguments  arguments `json:"arguments"`
}

func (d declaration) durable() bool { return d.Durable == nil || *d.Durable }

func (r *reader) readExchange(entry []byte) error {
	x, err := decode[declaration](entry, "name", "type")
	err = cmp.Or(err, r.place(&x.VHost))
	r.Exchanges = append(r.Exchanges, broker.InVHost[broker.ExchangeSpec]{VHost: x.VHost, Spec: broker.ExchangeSpec{
		Name: x.Name, Kind: x.Type, Durable: x.durable(), AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: x.Arguments.Table,
	}})
	return err
}

// queueTypes holds the names of Erlang modules, which may stand for a type.
var queueTypes = map[string]string{
	"rabbit_classic_queue": broker.ClassicQueue, "rabbit_quorum_queue": broker.QuorumQueue, "rabbit_stream_queue": "stream",
}

func (r *reader) readQueue(entry []byte) error {
	q, err := decode[declaration](entry, "name")
	err = cmp.Or(err, r.place(&q.VHost))
	table := q.Arguments.Table
	if _, named := table.Get("x-queue-type"); !named && q.Type != "" {
		table = table.With("x-queue-type", cmp.Or(queueTypes[q.Type], q.Type))
	}
	r.Queues = append(r.Queues, broker.InVHost[broker.QueueSpec]{VHost: q.VHost, Spec: broker.QueueSpec{
		Name: q.Name, Durable: q.durable(), AutoDelete: q.AutoDelete, Arguments: table,
	}})
	return err
}

func (r *reader) readBinding(entry []byte) error {
	b, err := decode[struct {
		VHost           string    `json:"vhost"`
		Source          string    `json:"source"`
		Destination     string    `json:"destination"`
		DestinationType string    `json:"destination_type"`
		Key             string    `json:"routing_key"`
		Arguments       arguments `json:"arguments"`
	}](entry, "source", "destination", "destination_type")
	if err := cmp.Or(err, r.place(&b.VHost)); err != nil {
		return err
	}
	if b.DestinationType != "queue" && b.DestinationType != "exchange" {
		return errors.New(`"destination_type" must be "queue" or "exchange"`)
	}
	r.Bindings = append(r.Bindings, broker.InVHost[broker.BindingSpec]{VHost: b.VHost, Spec: broker.BindingSpec{
		Source: b.Source, Destination: b.Destination, ToExchange: b.DestinationType == "exchange", Key: b.Key, Arguments: b.Arguments.Table,
	}})
	return nil
}
