package broker

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"go.uber.org/zap"

	"postern/broker/auth"
	"postern/broker/store"
	"postern/message"
)

// The catalog is what the broker keeps in the store's keyed values. A key is a
// kind of record and its quoted names. Users, permissions, vhosts, policies and
// parameters are JSON. The rest may have names that are not UTF-8 and arguments
// whose types matter, so each is a field table; so is the name of a lane.
const (
	startedKey = "started"

	vhostRecord           = "vhost"
	userRecord            = "user"
	permissionRecord      = "permission"
	topicPermissionRecord = "topic-permission"
	policyRecord          = "policy"
	operatorPolicyRecord  = "operator-policy"
	globalParameterRecord = "global-parameter"
	parameterRecord       = "parameter"
	exchangeRecord        = "exchange"
	queueRecord           = "queue"
	bindingRecord         = "binding"
	deliveryCountRecord   = "delivery-count"
	annexRecord           = "annex"
	formerTTLRecord       = "former-ttl"

	queueLane = "queue"
	delayLane = "delay"
	keysLane  = "keys"
)

func catalogKey(kind string, names ...string) string {
	key := append([]byte(kind), ' ')
	for _, name := range names {
		key = strconv.AppendQuoteToASCII(key, name)
	}
	return string(key)
}

func (b *Broker) save(key string, data []byte) { b.store.Set(key, data, time.Time{}) }

func (b *Broker) saveJSON(key string, value any) {
	data, err := json.Marshal(value)
	checked(err) // Only values that came from JSON are saved as JSON.
	b.save(key, data)
}

// A record is a field table of the catalog.
type record map[string]any

func (r record) encode() []byte {
	var table message.Table
	for name, value := range r {
		table = append(table, message.Field{Name: name, Value: value})
	}
	return encodeTable(table.Sorted())
}

// encodeTable is for tables that were checked when they came in.
func encodeTable(table message.Table) []byte {
	data, err := table.Append(nil)
	checked(err)
	return data
}

func decodeRecord(data []byte) (record, error) {
	table, err := message.RawTable(data).Decode()
	r := record{}
	for _, field := range table {
		r[field.Name] = field.Value
	}
	return r, err
}

func (r record) text(name string) string  { return as[string](r[name]) }
func (r record) flag(name string) bool    { return as[bool](r[name]) }
func (r record) number(name string) int64 { return as[int64](r[name]) }

// arguments are kept encoded, so that they may nest as deep as on the wire.
func (r record) arguments() message.Table {
	table, _ := message.RawTable(as[[]byte](r["arguments"])).Decode()
	return table
}

// as returns the zero value for a value of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// restore rebuilds the broker from the store, each kind after those it names.
func (b *Broker) restore() error {
	for _, kind := range []struct {
		name    string
		restore func(data []byte) error
	}{
		{vhostRecord, fromJSON(func(spec VHostSpec) error { b.addVHost(spec); return nil })},
		{userRecord, fromJSON(b.users.PutUser)},
		{permissionRecord, fromJSON[auth.Permission](b.users.PutPermission)},
		{topicPermissionRecord, fromJSON[auth.TopicPermission](b.users.PutTopicPermission)},
		{policyRecord, fromJSON(func(p Policy) error { return b.addPolicy(ordinaryPolicy, p) })},
		{operatorPolicyRecord, fromJSON(func(p Policy) error { return b.addPolicy(operatorPolicy, p) })},
		{parameterRecord, fromJSON(b.addParameter)},
		{exchangeRecord, b.inVHost((*vhost).restoreExchange)},
		{queueRecord, b.inVHost((*vhost).restoreQueue)},
		{bindingRecord, b.inVHost((*vhost).restoreBinding)},
		{deliveryCountRecord, b.inVHost((*vhost).restoreDeliveryCount)},
	} {
		if err := b.restoreAll(kind.name, kind.restore); err != nil {
			return err
		}
	}
	if err := b.restoreAnnexes(); err != nil {
		return err
	}
	for _, lane := range b.store.Lanes() {
		err := b.restoreLane(lane)
		if err != nil && b.config.salvaging {
			b.adoptOrphan(lane)
		} else if err != nil {
			return fmt.Errorf("cannot restore the messages of %q: %w", lane.Name(), err)
		}
	}
	return b.restoreAll(formerTTLRecord, b.inVHost((*vhost).restoreFormerTTL))
}

func (b *Broker) restoreAll(kind string, restore func(data []byte) error) error {
	for key, data := range b.store.Values(catalogKey(kind)) {
		if err := restore(data); err != nil && b.config.salvaging {
			b.log.Warn("dropped a record that depends on one that was lost", zap.String("record", key), zap.Error(err))
			b.store.Delete(key)
		} else if err != nil {
			return fmt.Errorf("cannot restore %s: %w", key, err)
		}
	}
	return nil
}

func (b *Broker) restoreLane(lane *store.Lane) error {
	r, err := decodeRecord([]byte(lane.Name()))
	if err != nil {
		return err
	}
	if r.text("kind") == keysLane {
		b.keys.restoreLane(r, lane)
		return nil
	}
	v, err := b.vhost(r.text("vhost"))
	switch {
	case err != nil:
		return err
	case r.text("kind") == delayLane:
		v.schedule.restoreBucket(r, lane)
		return nil
	}
	return v.restoreLevel(r, lane)
}

func fromJSON[T any](restore func(T) error) func([]byte) error {
	return func(data []byte) error {
		var value T
		if err := json.Unmarshal(data, &value); err != nil {
			return err
		}
		return restore(value)
	}
}

func (b *Broker) inVHost(restore func(*vhost, record) error) func([]byte) error {
	return func(data []byte) error {
		r, err := decodeRecord(data)
		if err != nil {
			return err
		}
		v, err := b.vhost(r.text("vhost"))
		if err != nil {
			return err
		}
		return restore(v, r)
	}
}
