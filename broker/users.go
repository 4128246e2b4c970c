package broker

import (
	"cmp"
	"fmt"

	"postern/broker/auth"
)

var errRemoteGuest = fmt.Errorf("%w: guest works only for local clients, and only while every listener is on loopback; "+
	"create a user with --user and --password", auth.ErrBadLogin)

// Authenticate checks a password. Its errors wrap [auth.ErrBadLogin]. A client
// is local if it is on this machine and came through no proxy.
func (b *Broker) Authenticate(user, password string, local bool) error {
	if err := b.admitUser(user, local); err != nil {
		return err
	}
	return b.users.Authenticate(user, password)
}

// AuthenticateByName is Authenticate for a client that has proved its name in
// another way, such as with a certificate.
func (b *Broker) AuthenticateByName(user string, local bool) error {
	if _, exists := b.users.User(user); !exists {
		return auth.ErrBadLogin
	}
	return b.admitUser(user, local)
}

func (b *Broker) admitUser(user string, local bool) error {
	if user == guest && (!local || !b.config.AllowGuest) {
		return errRemoteGuest
	}
	return nil
}

// Users returns the users, by name.
func (b *Broker) Users() []auth.User { return b.users.Users() }

// User returns one user.
func (b *Broker) User(name string) (auth.User, bool) { return b.users.User(name) }

// Access returns what a user may do in a vhost now.
func (b *Broker) Access(user, vhost string) *auth.Access { return b.users.Access(user, vhost) }

// Permissions returns all permissions, by user and vhost.
func (b *Broker) Permissions() []auth.Permission { return b.users.Permissions() }

// TopicPermissions returns all topic permissions, by user, vhost and exchange.
func (b *Broker) TopicPermissions() []auth.TopicPermission { return b.users.TopicPermissions() }

// UpdateUser is PutUser for a change to a part of a user. Edit gets one with only
// a name if there is none yet. It must not call the broker.
func (b *Broker) UpdateUser(name string, edit func(user *auth.User, exists bool) error) error {
	return b.change(func() error {
		user, exists := b.users.User(name)
		user.Name = name
		if err := edit(&user, exists); err != nil {
			return err
		}
		return b.putUser(user)
	})
}

// HasUser reports whether there is a user of this name.
func (b *Broker) HasUser(name string) bool {
	_, exists := b.users.User(name)
	return exists
}

// AccessVersion changes whenever a user, a password or a permission does.
func (b *Broker) AccessVersion() uint64 { return b.users.Version() }

// PutUser adds a user, or replaces one and keeps their permissions.
func (b *Broker) PutUser(user auth.User) error {
	return b.change(func() error { return b.putUser(user) })
}

var userLimits = []string{"max-channels", "max-connections"}

func checkUser(user auth.User) error {
	if err := cmp.Or(CheckName(user.Name), checkLimits(user.Limits, userLimits)); err != nil {
		return invalid("user '"+user.Name+"'", err)
	}
	return refusalOf(user.Validate())
}

func (b *Broker) putUser(user auth.User) error {
	if err := checkUser(user); err != nil {
		return err
	}
	if err := b.users.PutUser(user); err != nil {
		return refusalOf(err)
	}
	b.saveJSON(catalogKey(userRecord, user.Name), user)
	return nil
}

// DeleteUser deletes a user and their permissions, and ends their connections.
func (b *Broker) DeleteUser(name string) error {
	return b.change(func() error {
		if !b.deleteUser(name) {
			return NotFound.Errorf("no user '%s'", name).because(auth.ErrUnknownUser)
		}
		return nil
	})
}

func (b *Broker) deleteUser(name string) (existed bool) {
	if !b.HasUser(name) {
		return false // Internal connections go by the empty name, and must stay.
	}
	b.forgetPermissions(func(user, _ string) bool { return user == name })
	b.store.Delete(catalogKey(userRecord, name))
	for c := range b.connections {
		if c.client.User == name {
			c.evict(ConnectionForced.Errorf("user '%s' is deleted", name))
		}
	}
	return b.users.DeleteUser(name)
}

// forgetPermissions removes the stored copies of those that match.
func (b *Broker) forgetPermissions(match func(user, vhost string) bool) {
	for _, p := range b.users.Permissions() {
		if match(p.User, p.VHost) {
			b.store.Delete(catalogKey(permissionRecord, p.User, p.VHost))
		}
	}
	for _, p := range b.users.TopicPermissions() {
		if match(p.User, p.VHost) {
			b.store.Delete(catalogKey(topicPermissionRecord, p.User, p.VHost, p.Exchange))
		}
	}
}

// PutPermission sets what a user may do in a vhost, on open connections too.
func (b *Broker) PutPermission(p auth.Permission) error {
	return b.change(func() error { return b.putPermission(p) })
}

func (b *Broker) putPermission(p auth.Permission) error {
	if _, err := b.vhost(p.VHost); err != nil {
		return err
	}
	if err := b.users.PutPermission(p); err != nil {
		return refusalOf(err)
	}
	b.saveJSON(catalogKey(permissionRecord, p.User, p.VHost), p)
	b.cancelForbiddenConsumers(p.User)
	return nil
}

// DeletePermission shuts a user out of a vhost, on open connections too.
func (b *Broker) DeletePermission(user, vhost string) error {
	return b.change(func() error {
		if !b.users.DeletePermission(user, vhost) {
			return NotFound.Errorf("user '%s' has no permission for vhost '%s'", user, vhost)
		}
		b.store.Delete(catalogKey(permissionRecord, user, vhost))
		b.cancelForbiddenConsumers(user)
		return nil
	})
}

// PutTopicPermission limits the keys that a user may use on a topic exchange.
func (b *Broker) PutTopicPermission(p auth.TopicPermission) error {
	return b.change(func() error { return b.putTopicPermission(p) })
}

func (b *Broker) putTopicPermission(p auth.TopicPermission) error {
	if _, err := b.vhost(p.VHost); err != nil {
		return err
	}
	if err := b.users.PutTopicPermission(p); err != nil {
		return refusalOf(err)
	}
	b.saveJSON(catalogKey(topicPermissionRecord, p.User, p.VHost, p.Exchange), p)
	return nil
}

// DeleteTopicPermission lifts a limit that PutTopicPermission set.
func (b *Broker) DeleteTopicPermission(user, vhost, exchange string) error {
	return b.change(func() error {
		if !b.users.DeleteTopicPermission(user, vhost, exchange) {
			return NotFound.Errorf("user '%s' has no topic permission for %v", user, resource{"exchange", exchange, vhost})
		}
		b.store.Delete(catalogKey(topicPermissionRecord, user, vhost, exchange))
		return nil
	})
}

func (b *Broker) cancelForbiddenConsumers(user string) {
	var forbidden []*Consumer
	for c := range b.connections {
		if c.client.User != user {
			continue
		}
		for ch := range c.channels {
			for _, consumer := range ch.consumers {
				if q := consumer.queue; !q.hidden && c.permit(auth.Read, q.resource()) != nil {
					forbidden = append(forbidden, consumer)
				}
			}
		}
	}
	evict(forbidden)
}
