package broker

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// GlobalParameter returns the JSON value of a global parameter. The broker keeps
// them, and acts on none.
func (b *Broker) GlobalParameter(name string) (value string, ok bool) {
	b.begin()
	defer b.end()
	data, ok := b.store.Get(catalogKey(globalParameterRecord, name))
	return string(data), ok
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
	if err := cmp.Or(checkParameterValue(value), CheckName(name)); err != nil {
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
