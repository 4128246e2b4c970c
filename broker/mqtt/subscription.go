package mqtt

import (
	"encoding/binary"

	"postern/broker/mqtt/wire"
	"postern/broker/routing"
)

// A subscription does not change; a new one takes its place.
type subscription struct {
	routing.Binding[*subscription]
	filter     string
	share      string // the queue of a shared one
	options    wire.Options
	identifier uint32 // 0 if it has none
}

func newSubscription(filter string, options wire.Options, identifier uint32) *subscription {
	group, topics, _ := wire.SplitFilter(filter)
	sub := &subscription{filter: filter, options: options, identifier: identifier}
	sub.Key, sub.Destination = string(appendKey(nil, topics)), sub
	if group != "" {
		sub.share = shareQueue(group, topics)
	}
	return sub
}

func (sub *subscription) encode() []byte {
	return binary.BigEndian.AppendUint32([]byte{byte(sub.options)}, sub.identifier)
}

func decodeSubscription(filter string, data []byte) *subscription {
	return newSubscription(filter, wire.Options(data[0]), binary.BigEndian.Uint32(data[1:]))
}

// kind returns which of its session's queues serves one that is not shared.
func (sub *subscription) kind() string {
	if sub.options.QoS() == 0 {
		return lossyQueue
	}
	return reliableQueue
}

// A matcher finds which of one client's subscriptions a delivery answers, since
// they decide its QoS and flags. It remembers the last key, which often repeats.
type matcher struct {
	own    routing.Router[*subscription] // nil until there is one
	shared map[string]*subscription      // by queue

	valid   bool
	key     []byte
	topic   []byte // the key as a topic
	matches []*routing.Binding[*subscription]
}

// replace takes nil for either.
func (m *matcher) replace(old, sub *subscription) {
	if m.valid = false; old != nil && old.share != "" {
		delete(m.shared, old.share)
	} else if old != nil {
		m.own.Remove(&old.Binding)
	}
	switch {
	case sub == nil:
	case sub.share != "":
		if m.shared == nil {
			m.shared = map[string]*subscription{}
		}
		m.shared[sub.share] = sub
	default:
		if m.own == nil {
			m.own, _ = routing.New[*subscription](routing.Topic, nil)
		}
		_ = m.own.Add(&sub.Binding) // A topic router refuses no key.
	}
}

// look sets topic, and matches to the subscriptions that are not shared.
func (m *matcher) look(key string) {
	if m.valid && string(m.key) == key {
		return
	}
	m.valid, m.key, m.topic, m.matches = true, append(m.key[:0], key...), appendTopic(m.topic[:0], key), m.matches[:0]
	if m.own != nil {
		m.matches = m.own.Match(m.matches, key, nil)
	}
}
