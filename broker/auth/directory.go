// Package auth keeps users and their permissions in memory, and answers who may
// do what, by RabbitMQ's rules. It stores nothing on disk, does not know which
// vhosts exist, and treats guest like any other user.
package auth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

var (
	// ErrBadLogin does not say whether the user or the password was wrong.
	ErrBadLogin = errors.New("wrong user name or password")
	// ErrUnknownUser is wrapped by the refusal of a permission for nobody.
	ErrUnknownUser = errors.New("no such user")
)

// A Directory is safe for concurrent use. Its zero value is empty and ready.
// Lists are sorted by user, then vhost, then exchange.
type Directory struct {
	version atomic.Uint64 // changes only while mu is held for writing

	mu       sync.RWMutex
	accounts map[string]*account // guarded by mu, with all that is in them
}

type account struct {
	user       *User // replaced, never changed: snapshots share it
	credential credential
	grants     map[string]*grant // by vhost
	// topics are by vhost, then exchange. Snapshots share the inner maps, so
	// those are replaced, never changed.
	topics map[string]map[string]*topicGrant
}

// Version changes with every change to the directory. It costs one atomic load.
func (d *Directory) Version() uint64 { return d.version.Load() }

// Authenticate returns nil or ErrBadLogin. It does the same work whether the
// user is unknown or the password wrong, and compares in constant time.
func (d *Directory) Authenticate(user, password string) error {
	c := noPassword
	d.view(user, func(a *account) { c = a.credential })
	if !c.accepts(password) {
		return ErrBadLogin
	}
	return nil
}

// Access returns what the user may do in the vhost now. It is never nil.
func (d *Directory) Access(user, vhost string) *Access {
	d.mu.RLock()
	defer d.mu.RUnlock()
	access := &Access{version: d.Version()}
	if a := d.accounts[user]; a != nil {
		access.user, access.grant, access.topics = a.user, a.grants[vhost], a.topics[vhost]
	}
	return access
}

// PutUser adds a user, or replaces one and keeps their permissions.
func (d *Directory) PutUser(user User) error {
	c, err := user.credential()
	if err != nil {
		return err
	}
	user = user.clone()
	user.HashingAlgorithm = cmp.Or(user.HashingAlgorithm, SHA256)

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.accounts == nil {
		d.accounts = map[string]*account{}
	}
	a := d.accounts[user.Name]
	if a == nil {
		a = &account{grants: map[string]*grant{}, topics: map[string]map[string]*topicGrant{}}
		d.accounts[user.Name] = a
	}
	a.user, a.credential = &user, c
	d.version.Add(1)
	return nil
}

// DeleteUser deletes a user with all their permissions, and reports whether
// there was one.
func (d *Directory) DeleteUser(name string) bool {
	return d.update(name, func(*account) bool {
		delete(d.accounts, name)
		return true
	})
}

// User returns one user.
func (d *Directory) User(name string) (user User, ok bool) {
	d.view(name, func(a *account) { user, ok = a.user.clone(), true })
	return user, ok
}

// Users returns all users.
func (d *Directory) Users() []User {
	return list(d, func(users []User, a *account) []User { return append(users, a.user.clone()) })
}

// PutPermission sets a user's permission for a vhost.
func (d *Directory) PutPermission(p Permission) error {
	g, err := p.compile()
	if err != nil {
		return err
	}
	return d.put(p.User, func(a *account) { a.grants[p.VHost] = g })
}

// DeletePermission deletes a permission, and reports whether there was one.
func (d *Directory) DeletePermission(user, vhost string) bool {
	return d.update(user, func(a *account) bool {
		_, found := a.grants[vhost]
		delete(a.grants, vhost)
		return found
	})
}

// Permissions returns all permissions.
func (d *Directory) Permissions() []Permission {
	return list(d, func(records []Permission, a *account) []Permission {
		for _, g := range sortedValues(a.grants) {
			records = append(records, g.record)
		}
		return records
	})
}

// PutTopicPermission sets a user's topic permission for an exchange.
func (d *Directory) PutTopicPermission(p TopicPermission) error {
	g, err := p.compile("")
	if err != nil {
		return err
	}
	return d.put(p.User, func(a *account) {
		topics := map[string]*topicGrant{}
		maps.Copy(topics, a.topics[p.VHost])
		topics[p.Exchange] = g
		a.topics[p.VHost] = topics
	})
}

// DeleteTopicPermission deletes a topic permission, and reports whether there
// was one.
func (d *Directory) DeleteTopicPermission(user, vhost, exchange string) bool {
	return d.update(user, func(a *account) bool {
		if a.topics[vhost][exchange] == nil {
			return false
		}
		a.topics[vhost] = maps.Clone(a.topics[vhost])
		delete(a.topics[vhost], exchange)
		return true
	})
}

// TopicPermissions returns all topic permissions.
func (d *Directory) TopicPermissions() []TopicPermission {
	return list(d, func(records []TopicPermission, a *account) []TopicPermission {
		for _, topics := range sortedValues(a.topics) {
			for _, g := range sortedValues(topics) {
				records = append(records, g.record)
			}
		}
		return records
	})
}

// ForgetVHost deletes everyone's permissions and topic permissions for a vhost.
func (d *Directory) ForgetVHost(vhost string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.accounts {
		delete(a.grants, vhost)
		delete(a.topics, vhost)
	}
	d.version.Add(1)
}

// view calls read with the user's account, if there is one.
func (d *Directory) view(user string, read func(*account)) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if a := d.accounts[user]; a != nil {
		read(a)
	}
}

// update calls change with the user's account, if there is one. Both report
// whether anything changed.
func (d *Directory) update(user string, change func(*account) bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.accounts[user]
	if a == nil || !change(a) {
		return false
	}
	d.version.Add(1)
	return true
}

func (d *Directory) put(user string, set func(*account)) error {
	if !d.update(user, func(a *account) bool { set(a); return true }) {
		return fmt.Errorf("%w: '%s'", ErrUnknownUser, user)
	}
	return nil
}

func list[Record any](d *Directory, appendRecords func([]Record, *account) []Record) []Record {
	d.mu.RLock()
	defer d.mu.RUnlock()
	records := []Record{}
	for _, a := range sortedValues(d.accounts) {
		records = appendRecords(records, a)
	}
	return records
}

// sortedValues returns a map's values in the order of their keys.
func sortedValues[V any](m map[string]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
