package broker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An Annex is where front ends keep durable values of their own in one vhost.
// It goes with the vhost; a new vhost of that name has another. It is safe for
// concurrent use, outside a transaction. Whoever adds values must bound them,
// as they are all in memory.
type Annex struct {
	vhost  *vhost
	life   context.Context
	end    context.CancelFunc
	groups map[string]map[string][]byte // guarded by the transaction
}

// A Value is a change to an [Annex]. With nil Data it deletes the key, or the
// whole group if the key is empty. The broker keeps Data, which must not change.
type Value struct {
	Group, Key string
	Data       []byte
}

func newAnnex(v *vhost) *Annex {
	a := &Annex{vhost: v, groups: map[string]map[string][]byte{}}
	a.life, a.end = context.WithCancel(context.Background())
	return a
}

// Annex returns the annex of the connection's vhost.
func (c *Connection) Annex() *Annex { return c.vhost.annex }

// Annexes returns those that hold values.
func (b *Broker) Annexes() (annexes []*Annex) {
	b.begin()
	defer b.end()
	for _, v := range b.vhosts {
		if len(v.annex.groups) > 0 {
			annexes = append(annexes, v.annex)
		}
	}
	return annexes
}

// Context ends when the vhost is deleted or the broker is closed.
func (a *Annex) Context() context.Context { return a.life }

// Groups returns the names of the groups that hold values.
func (a *Annex) Groups() []string {
	a.vhost.broker.begin()
	defer a.vhost.broker.end()
	return slices.Collect(maps.Keys(a.groups))
}

// Group returns a group's values by key.
func (a *Annex) Group(name string) map[string][]byte {
	a.vhost.broker.begin()
	defer a.vhost.broker.end()
	return maps.Clone(a.groups[name])
}

// NextSequence returns the [Event.Sequence] that a queue without priorities will
// give its next message, or 0 if there is no such queue.
func (a *Annex) NextSequence(queueName string) uint32 {
	a.vhost.broker.begin()
	defer a.vhost.broker.end()
	if q := a.vhost.visibleQueue(queueName); q != nil && len(q.levels) > 0 {
		return uint32(q.levels[0].Next())
	}
	return 0
}

// Save makes changes, all or none across a crash. It returns when they, and all
// that the broker did before, are durable.
func (a *Annex) Save(values ...Value) error {
	return a.vhost.broker.change(func() error {
		if a.life.Err() != nil {
			return a.gone()
		}
		for _, value := range values {
			a.set(value)
		}
		return nil
	})
}

// Act runs work on an internal channel, for what a front end does on its own
// account, or for a client who has left.
func (a *Annex) Act(protocol string, work func(*Channel) error) error {
	c, err := a.vhost.broker.Connect(Client{VHost: a.vhost.name, Protocol: protocol, Internal: true})
	if err != nil {
		return err
	}
	defer c.Close()
	if c.vhost != a.vhost {
		return a.gone()
	}
	ch, err := c.OpenChannel(1)
	if err != nil {
		return err
	}
	return work(ch)
}

func (a *Annex) gone() error {
	return ConnectionForced.Errorf("vhost '%s' is deleted", a.vhost.name).because(ErrNoVHost)
}

func (a *Annex) set(value Value) {
	b, group := a.vhost.broker, a.groups[value.Group]
	switch {
	case value.Data != nil:
		b.save(a.catalogKey(value.Group, value.Key), value.Data)
		a.remember(value)
		return
	case value.Key != "":
		b.store.Delete(a.catalogKey(value.Group, value.Key))
		if delete(group, value.Key); len(group) > 0 {
			return
		}
	}
	for key := range group {
		b.store.Delete(a.catalogKey(value.Group, key))
	}
	delete(a.groups, value.Group)
}

func (a *Annex) remember(value Value) {
	if a.groups[value.Group] == nil {
		a.groups[value.Group] = map[string][]byte{}
	}
	a.groups[value.Group][value.Key] = value.Data
}

func (a *Annex) catalogKey(group, key string) string {
	return catalogKey(annexRecord, a.vhost.name, group, key)
}

func (a *Annex) drop() {
	a.end()
	for name := range a.groups {
		a.set(Value{Group: name})
	}
}

// restoreAnnexes takes the names from the keys, so that the data is held only once.
func (b *Broker) restoreAnnexes() error {
	prefix := catalogKey(annexRecord)
	for key, data := range b.store.Values(prefix) {
		var names [3]string
		rest := strings.TrimPrefix(key, prefix)
		for i := range names {
			quoted, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return fmt.Errorf("cannot restore %s: %w", key, err)
			}
			names[i], _ = strconv.Unquote(quoted)
			rest = rest[len(quoted):]
		}
		if v := b.vhosts[names[0]]; v != nil {
			v.annex.remember(Value{names[1], names[2], data})
		} else {
			b.store.Delete(key) // Its vhost was lost to damage.
		}
	}
	return nil
}
