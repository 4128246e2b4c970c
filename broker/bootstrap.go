package broker

import (
	"cmp"
	"fmt"

	"go.uber.org/zap"

	"postern/broker/auth"
)

const (
	guest            = "guest"
	defaultVHost     = "/"
	administratorTag = "administrator"
)

// bootstrap gives the broker what its Config asks for: all of it or, on an
// error, nothing.
func (b *Broker) bootstrap() error {
	d := cmp.Or(b.config.Definitions, &Definitions{})
	name, password := b.config.User, b.config.Password
	var newVHosts []VHostSpec
	if _, started := b.store.Get(startedKey); !started {
		newVHosts = []VHostSpec{{Name: defaultVHost}}
		if name == "" && len(d.Users) == 0 {
			name, password = guest, guest
		}
	}
	administrator := auth.NewUser(name, password, administratorTag)
	if name != "" {
		if password == "" {
			return fmt.Errorf("the user %q needs a password", name)
		}
		if err := checkUser(administrator); err != nil {
			return err
		}
	}
	if b.config.Definitions != nil {
		if err := b.checkDefinitions(d, newVHosts, name); err != nil {
			return err
		}
	}

	b.save(startedKey, nil)
	for _, spec := range newVHosts {
		b.putVHost(spec)
	}
	if _, exists := b.users.User(name); name != "" && !exists {
		checked(b.putUser(administrator))
		b.permitAll(name, defaultVHost)
	}
	if len(d.Permissions) == 0 { // as in one vhost's export, which would let nobody in
		for _, spec := range d.VHosts {
			if b.vhosts[spec.Name] == nil {
				b.putVHost(spec)
				b.permitAll(cmp.Or(name, guest), spec.Name)
			}
		}
	}
	b.load(d)
	if name != "" {
		b.retireGuest(administrator)
		if b.users.Authenticate(name, password) != nil {
			b.log.Warn("the user already exists with another password, which stays", zap.String("user", name))
		}
	}
	return nil
}

// permitAll does nothing unless the vhost exists and the user is an administrator.
func (b *Broker) permitAll(user, vhost string) {
	if b.vhosts[vhost] != nil && b.users.Access(user, vhost).HasTag(administratorTag) {
		checked(b.putPermission(auth.Permission{User: user, VHost: vhost, Configure: ".*", Write: ".*", Read: ".*"}))
	}
}

// retireGuest has the administrator take the place of guest/guest. It follows
// the definitions, as most exports bring that login back.
func (b *Broker) retireGuest(administrator auth.User) {
	switch {
	case b.users.Authenticate(guest, guest) != nil:
	case administrator.Name == guest:
		checked(b.putUser(administrator))
	default:
		b.deleteUser(guest)
		b.log.Info("removed the user guest, whose password was never changed")
	}
}
