package broker

import (
	"fmt"

	"go.uber.org/zap"

	"postern/broker/auth"
)

const (
	guest        = "guest"
	defaultVHost = "/"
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

// AccessVersion changes whenever a user, a password or a permission does.
func (b *Broker) AccessVersion() uint64 { return b.users.Version() }

// bootstrap gives a new broker its vhost and first user.
func (b *Broker) bootstrap() error {
	_, started := b.store.Get(startedKey)
	if !started {
		b.save(startedKey, nil)
		b.putVHost(VHostSpec{Name: defaultVHost})
	}
	name := b.config.User
	switch {
	case name == "" && started:
		return nil
	case name == "":
		return b.addAdministrator(guest, guest)
	}
	if name != guest && b.users.Authenticate(guest, guest) == nil {
		b.deleteUser(guest)
		b.log.Info("removed the user guest, whose password was never changed")
	}
	_, exists := b.users.User(name)
	if !exists || name == guest && b.users.Authenticate(guest, guest) == nil {
		return b.addAdministrator(name, b.config.Password)
	}
	if b.users.Authenticate(name, b.config.Password) != nil {
		b.log.Warn("the user already exists with another password, which stays", zap.String("user", name))
	}
	return nil
}

func (b *Broker) addAdministrator(name, password string) error {
	if password == "" {
		return fmt.Errorf("the user %q needs a password", name)
	}
	err := b.putUser(auth.NewUser(name, password, "administrator"))
	if err != nil || b.vhosts[defaultVHost] == nil {
		return err
	}
	return b.putPermission(auth.Permission{User: name, VHost: defaultVHost, Configure: ".*", Write: ".*", Read: ".*"})
}

// PutUser adds a user, or replaces one and keeps their permissions.
func (b *Broker) PutUser(user auth.User) error {
	return b.change(func() error { return b.putUser(user) })
}

func (b *Broker) putUser(user auth.User) error {
	if err := b.users.PutUser(user); err != nil {
		return err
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
		return err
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
		return err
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
	for c := range b.connections {
		if c.client.User != user {
			continue
		}
		for ch := range c.channels {
			for _, consumer := range ch.consumers {
				if q := consumer.queue; !q.hidden && c.permit(auth.Read, q.resource()) != nil {
					consumer.evict()
				}
			}
		}
	}
}
