package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Parameter is a setting that the broker keeps in a vhost for another part of
// Postern, its component. Its value may hold passwords.
type Parameter struct {
	VHost     string          `json:"vhost"`
	Component string          `json:"component"`
	Name      string          `json:"name"`
	Value     json.RawMessage `json:"value"`
}

// A ParameterCheck says what is wrong with a component's parameter. It must not
// call the broker.
type ParameterCheck func(p Parameter, hasVHost func(name string) bool) error

func checkParameterValue(value json.RawMessage) error {
	if len(value) > 64<<10 || !json.Valid(value) {
		return errors.New("the value must be JSON of at most 64 KiB")
	}
	return nil
}

type parameterKey struct{ component, name string }

func (p Parameter) resource() resource { return resource{p.Component, p.Name, p.VHost} }

func (p Parameter) catalogKey() string {
	return catalogKey(parameterRecord, p.VHost, p.Component, p.Name)
}

// checkParameter needs no transaction.
func (b *Broker) checkParameter(p Parameter, hasVHost func(name string) bool) error {
	check := b.config.Components[p.Component]
	if check == nil {
		return fmt.Errorf("there is no component %q in Postern; remove the parameter", p.Component)
	}
	if err := checkParameterValue(p.Value); err != nil {
		return err
	}
	return cmp.Or(CheckName(p.Name), check(p, hasVHost))
}

// PutParameter adds or replaces a parameter that passes its component's check.
func (b *Broker) PutParameter(p Parameter) error {
	vhosts := b.VHostNames()
	if err := b.checkParameter(p, func(name string) bool { return slices.Contains(vhosts, name) }); err != nil {
		return invalid(p.resource(), err)
	}
	return b.change(func() error { return b.putParameter(p) })
}

func (b *Broker) putParameter(p Parameter) error {
	if err := b.addParameter(p); err != nil {
		return err
	}
	b.saveJSON(p.catalogKey(), p)
	return nil
}

func (b *Broker) addParameter(p Parameter) error {
	v, err := b.vhost(p.VHost)
	if err != nil {
		return err
	}
	// In the form that it is saved in, so that equal values have equal bytes.
	if p.Value, err = json.Marshal(p.Value); err != nil {
		return err
	}
	if v.parameters == nil {
		v.parameters = map[parameterKey]Parameter{}
	}
	v.parameters[parameterKey{p.Component, p.Name}] = p
	b.announceChange()
	return nil
}

// DeleteParameter deletes a parameter. If p has a value, as [Broker.Parameters]
// gave it, one that has been replaced since counts as not found.
func (b *Broker) DeleteParameter(p Parameter) error {
	return b.change(func() error {
		v, err := b.vhost(p.VHost)
		if err != nil {
			return err
		}
		key := parameterKey{p.Component, p.Name}
		if stored, ok := v.parameters[key]; !ok || p.Value != nil && !bytes.Equal(p.Value, stored.Value) {
			return p.resource().notFound()
		}
		delete(v.parameters, key)
		b.store.Delete(p.catalogKey())
		b.announceChange()
		return nil
	})
}

func (v *vhost) forgetParameters() {
	for _, p := range v.parameters {
		v.broker.store.Delete(p.catalogKey())
	}
}

// Parameters returns a component's parameters by vhost and name. The caller must
// not change their values.
func (b *Broker) Parameters(component string) (found []Parameter) {
	b.begin()
	for _, v := range b.vhosts {
		for key, p := range v.parameters {
			if key.component == component {
				found = append(found, p)
			}
		}
	}
	b.end()
	slices.SortFunc(found, func(a, b Parameter) int { return comparePlaces(a.VHost, a.Name, b.VHost, b.Name) })
	return found
}

// Changed is closed when a vhost is next added or deleted, or a parameter changes.
// Call it before reading them.
func (b *Broker) Changed() <-chan struct{} {
	b.begin()
	defer b.end()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

func (b *Broker) announceChange() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
