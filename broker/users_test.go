package broker_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

func (f *fixture) permit(user, vhost, configure, write, read string) {
	f.t.Helper()
	f.must(f.PutPermission(auth.Permission{User: user, VHost: vhost, Configure: configure, Write: write, Read: read}))
}

// addUser adds one who may do anything in the vhost /.
func (f *fixture) addUser(name string, tags ...string) {
	f.t.Helper()
	f.must(f.PutUser(auth.NewUser(name, name+"-secret", tags...)))
	f.permit(name, "/", ".*", ".*", ".*")
}

// tryRestart cuts the power and opens a broker with the fixture's config.
func (f *fixture) tryRestart() error {
	f.disk = f.disk.CutPower(rand.New(rand.NewPCG(2, 2)))
	_ = f.Close()
	f.config.FS = f.disk
	next, err := broker.Open(f.config)
	if err == nil {
		f.Broker = next
	}
	return err
}

// forgetAll makes the next start a first one.
func (f *fixture) forgetAll() { f.disk = lossy.New() }

// expectLogins checks which of these logins, each user:password, work locally.
func (f *fixture) expectLogins(want map[string]bool) {
	f.t.Helper()
	for login, works := range want {
		user, password, _ := strings.Cut(login, ":")
		if err := f.Authenticate(user, password, true); (err == nil) != works || err != nil && !errors.Is(err, auth.ErrBadLogin) {
			f.t.Errorf("%s: got %v, want it to work: %v", login, err, works)
		}
	}
}

func (f *fixture) tryConnect(user, vhost string) error {
	_, err := f.Connect(broker.Client{User: user, VHost: vhost})
	return err
}

func (c *client) tryPublish(exchange, key string) error {
	if err := c.Publish(newMessage(exchange, key, key, persistent), false); err != nil {
		return err
	}
	_, err := c.Flush()
	return err
}

func (c *client) tryDeclare(queue string, arguments ...any) error {
	_, err := c.DeclareQueue(broker.QueueSpec{Name: queue, Durable: true, Arguments: table(arguments...)})
	return err
}

func TestGuestIsLocalOnly(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.expectLogins(map[string]bool{"guest:guest": true, "guest:other": false, "nobody:guest": false})
		for _, err := range []error{f.Authenticate("guest", "guest", false), f.AuthenticateByName("guest", false), f.AuthenticateByName("nobody", true)} {
			if !errors.Is(err, auth.ErrBadLogin) {
				f.t.Errorf("got %v, want a bad login", err)
			}
		}
		f.addUser("ann")
		f.config.AllowGuest = false
		f.must(f.tryRestart())
		f.expectLogins(map[string]bool{"guest:guest": false})
		f.must(f.Authenticate("ann", "ann-secret", false))
	})
}

func TestTheFirstAdministrator(t *testing.T) {
	start := func(f *fixture, user, password string) {
		f.t.Helper()
		f.config.User, f.config.Password = user, password
		f.must(f.tryRestart())
	}
	for name, test := range map[string]func(f *fixture){
		"comes instead of guest": func(f *fixture) {
			f.forgetAll()
			start(f, "admin", "one")
			start(f, "", "")
			f.expectLogins(map[string]bool{"admin:one": true, "guest:guest": false})
			f.connect("admin", "/").queue("q")
		},
		"removes guest later": func(f *fixture) {
			start(f, "admin", "one")
			start(f, "", "")
			f.expectLogins(map[string]bool{"admin:one": true, "guest:guest": false})
		},
		"spares a guest with another password": func(f *fixture) {
			start(f, "guest", "changed")
			start(f, "admin", "one")
			f.expectLogins(map[string]bool{"admin:one": true, "guest:changed": true, "guest:guest": false})
		},
		"keeps password and permissions": func(f *fixture) {
			start(f, "admin", "one")
			f.must(f.DeletePermission("admin", "/"))
			start(f, "admin", "two")
			f.expectLogins(map[string]bool{"admin:one": true, "admin:two": false})
			f.refused(f.tryConnect("admin", "/"), broker.NotAllowed, "refused for user 'admin'")
		},
		"does not bring a deleted guest back": func(f *fixture) {
			f.must(f.DeleteUser("guest"))
			start(f, "", "")
			f.expectLogins(map[string]bool{"guest:guest": false})
		},
		"changes nothing if refused": func(f *fixture) {
			f.forgetAll()
			for user, password := range map[string]string{"admin": "", strings.Repeat("a", 256): "one"} {
				if f.config.User, f.config.Password = user, password; f.tryRestart() == nil {
					f.t.Fatalf("started with the user %q and the password %q", user, password)
				}
			}
			start(f, "", "")
			f.expectLogins(map[string]bool{"guest:guest": true})
		},
	} {
		t.Run(name, func(t *testing.T) { withBroker(t, func(f *fixture, _ *client) { test(f) }) })
	}
}

func TestWhatEachOperationNeeds(t *testing.T) {
	bind := broker.BindingSpec{Source: "x", Destination: "q"}
	type needs struct{ configure, write, read string }
	for name, test := range map[string]struct {
		needs
		operation func(c *client) error
	}{
		"declare a queue": {needs{configure: "new"}, func(c *client) error { return c.tryDeclare("new") }},
		"declare with dead letters": {needs{"new", "x", "new"}, func(c *client) error {
			return c.tryDeclare("new", "x-dead-letter-exchange", "x")
		}},
		"declare an exchange with an alternate": {needs{"new", "x", "new"}, func(c *client) error {
			return c.DeclareExchange(broker.ExchangeSpec{Name: "new", Kind: "direct", Arguments: table("alternate-exchange", "x")})
		}},
		"delete an exchange": {needs{configure: "x"}, func(c *client) error { return c.DeleteExchange("x", false) }},
		"delete a queue":     {needs{configure: "q"}, func(c *client) error { _, err := c.DeleteQueue("q", false, false); return err }},
		"bind":               {needs{write: "q", read: "x"}, func(c *client) error { return c.Bind(bind) }},
		"unbind":             {needs{write: "q", read: "x"}, func(c *client) error { return c.Unbind(bind) }},
		"publish":            {needs{write: "x"}, func(c *client) error { return c.tryPublish("x", "") }},
		"publish to a queue": {needs{write: "amq.default"}, func(c *client) error { return c.tryPublish("", "q") }},
		"get":                {needs{read: "q"}, func(c *client) error { _, err := c.Get("q", true); return err }},
		"purge":              {needs{read: "q"}, func(c *client) error { _, err := c.PurgeQueue("q"); return err }},
		"consume":            {needs{read: "q"}, func(c *client) error { _, err := c.Consume(broker.ConsumerSpec{Queue: "q"}); return err }},
	} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				c.queue("q")
				c.exchange("x", "direct")
				needed := [...]string{"^" + test.configure + "$", "^" + test.write + "$", "^" + test.read + "$"}
				for action := range needed {
					if fewer := needed; needed[action] != "^$" {
						fewer[action] = ""
						f.permit("guest", "/", fewer[0], fewer[1], fewer[2])
						f.refused(test.operation(c), broker.AccessRefused, auth.Action(action).String()+" access to")
					}
				}
				f.permit("guest", "/", needed[0], needed[1], needed[2])
				f.must(test.operation(c))
			})
		})
	}
}

func TestRevokingActsOnOpenConnections(t *testing.T) {
	withBroker(t, func(f *fixture, guest *client) {
		f.addUser("ann")
		ann := f.connect("ann", "/")
		for _, queue := range []string{"public", "secret"} {
			ann.queue(queue)
			ann.consume(broker.ConsumerSpec{Queue: queue, NoAck: true})
		}
		f.must(ann.tryPublish("amq.direct", "k"))

		f.permit("ann", "/", "", "", "^public$")
		f.refused(ann.tryPublish("amq.direct", "k"), broker.AccessRefused, "exchange 'amq.direct' in vhost '/' refused for user 'ann'")
		ann.expectOnly(broker.Cancelled)
		guest.put("secret", "s")
		guest.put("public", "p")
		f.expect(ann.events(), "p")

		f.must(f.DeletePermission("ann", "/"))
		ann.expectOnly(broker.Cancelled)
		f.must(f.DeleteUser("ann"))
		ann.expectOnly(broker.ConnectionClosed)
		f.refused(ann.connection.Err(), broker.ConnectionForced, "user 'ann' is deleted")
	})
}

func (c *client) expectOnly(kind broker.EventKind) {
	c.f.t.Helper()
	if events := c.events(); len(events) != 1 || events[0].Kind != kind {
		c.f.t.Fatalf("got %+v, want one event of kind %d", events, kind)
	}
}

func TestTopicPermissions(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		f.must(c.tryPublish("amq.topic", "ann.note"))
		f.must(f.PutTopicPermission(auth.TopicPermission{User: "guest", VHost: "/", Exchange: "amq.topic", Write: `^{username}\.`, Read: `^news\.`}))
		check := func(c *client) {
			f.refused(c.tryPublish("amq.topic", "ann.note"), broker.AccessRefused, "write access to topic 'ann.note'")
			f.must(c.tryPublish("amq.topic", "guest.note"))
			for _, header := range []string{"CC", "BCC"} {
				copied := newMessage("amq.topic", "guest.note", "", message.Properties{Headers: table(header, []any{"ann.note"})})
				f.refused(c.Publish(copied, false), broker.AccessRefused, "topic 'ann.note'")
			}
			f.refused(c.Bind(broker.BindingSpec{Source: "amq.topic", Key: "#", Destination: "q"}), broker.AccessRefused, "read access to topic '#'")
			c.bind("amq.topic", "news.#", "q")
		}
		check(c)
		c = f.cutPower()
		check(c)
		f.must(f.DeleteTopicPermission("guest", "/", "amq.topic"))
		f.must(c.tryPublish("amq.topic", "ann.note"))
		f.must(f.cutPower().tryPublish("amq.topic", "ann.note"))
	})
}

func TestOnlyAnImpersonatorMayClaimAnotherUserID(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.addUser("ann", "administrator")
		ann := f.connect("ann", "/")
		as := func(user string) message.Message { return newMessage("", "", "", message.Properties{UserID: user}) }
		f.must(ann.Publish(as("ann"), false))
		f.refused(ann.Publish(as("bob"), false), broker.PreconditionFailed, "user_id property set to 'bob'")
		f.must(f.PutUser(auth.NewUser("ann", "new", "impersonator")))
		f.must(ann.Publish(as("bob"), false))
		f.cutPower()
		f.must(f.connect("ann", "/").Publish(as("bob"), false))
		f.expectLogins(map[string]bool{"ann:new": true, "ann:ann-secret": false})
	})
}

func TestPermissionsEndWithTheirUserOrVHost(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		other := broker.VHostSpec{Name: "other"}
		f.must(f.PutVHost(other))
		for _, user := range []string{"ann", "bob", "cy"} {
			f.addUser(user)
		}
		f.permit("bob", "other", ".*", ".*", ".*")
		f.permit("cy", "/", "^cy", "", "")
		f.must(f.PutTopicPermission(auth.TopicPermission{User: "ann", VHost: "/", Exchange: "amq.topic"}))
		f.must(f.PutTopicPermission(auth.TopicPermission{User: "bob", VHost: "other", Exchange: "amq.topic"}))
		bob := f.connect("bob", "other")

		f.must(f.DeleteUser("ann"))
		f.must(f.PutUser(auth.NewUser("ann", "again")))
		f.must(f.DeleteVHost("other"))
		f.must(f.PutVHost(other))
		f.must(f.DeletePermission("bob", "/"))
		f.refused(bob.connection.Err(), broker.ConnectionForced, "vhost 'other' is deleted")
		for range 2 {
			for _, pair := range [][2]string{{"ann", "/"}, {"bob", "/"}, {"bob", "other"}} {
				f.refused(f.tryConnect(pair[0], pair[1]), broker.NotAllowed, "refused for user")
			}
			f.refused(f.DeleteTopicPermission("ann", "/", "amq.topic"), broker.NotFound, "no topic permission")
			f.refused(f.DeleteTopicPermission("bob", "other", "amq.topic"), broker.NotFound, "no topic permission")
			f.connect("cy", "/").queue("cy's")
			f.refused(f.connect("cy", "/").tryDeclare("q"), broker.AccessRefused, "configure access")
			f.cutPower()
		}
	})
}

func TestBadUsersPermissionsAndVHosts(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		for want, err := range map[string]error{
			"1 to 255 bytes":          f.PutUser(auth.NewUser("", "secret")),
			"must be UTF-8":           f.PutUser(auth.NewUser("\xff", "secret")),
			"user 'ann'":              f.PutUser(auth.User{Name: "ann", PasswordHash: "not a hash"}),
			`no limit "max-queues"`:   f.PutUser(auth.User{Name: "ann", Limits: auth.Limits{"max-queues": 1}}),
			"no such user: 'ann'":     f.PutPermission(auth.Permission{User: "ann", VHost: "/"}),
			"the read permission":     f.PutPermission(auth.Permission{User: "guest", VHost: "/", Read: "("}),
			"the write permission":    f.PutTopicPermission(auth.TopicPermission{User: "guest", VHost: "/", Write: "("}),
			"vhost '': the name":      f.PutVHost(broker.VHostSpec{}),
			"no stream queues":        f.PutVHost(broker.VHostSpec{Name: "v", DefaultQueueType: "stream"}),
			`no limit "max-channels"`: f.PutVHost(broker.VHostSpec{Name: "v", Limits: map[string]int{"max-channels": 1}}),
		} {
			f.refused(err, broker.PreconditionFailed, want)
		}
		f.refused(f.PutPermission(auth.Permission{User: "guest", VHost: "v"}), broker.NotAllowed, "vhost v not found")
		f.refused(f.DeleteUser("ann"), broker.NotFound, "no user 'ann'")
	})
}

func TestDeletingNobodyEndsNoConnection(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		internal, err := f.Connect(broker.Client{VHost: "/", Internal: true})
		f.must(err)
		f.refused(f.DeleteUser(""), broker.NotFound, "no user")
		f.must(internal.Err())
	})
}
