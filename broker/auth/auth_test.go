package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func withUser(t *testing.T, name string) *Directory {
	d := &Directory{}
	check(t, d.PutUser(NewUser(name, "secret", "monitoring")), d.PutPermission(Permission{name, "/", ".*", ".*", ".*"}))
	return d
}

func TestAuthenticate(t *testing.T) {
	d := &Directory{}
	for _, user := range []User{
		{Name: "exported by RabbitMQ", PasswordHash: "HA+aUiqa4Mj12C94E1z03ZDPsO7ohlYqyYOecbObn/nkFJT6"},
		{Name: "sha512", HashingAlgorithm: SHA512, PasswordHash: "c2FsdO9vb2oDE9U+Xe0lDChrbTioQLo3z/gJQ/kH1HNEG0nOKs8qZdWoM+4WzryKnTspKDuOnvIBKnPsoFTnoiGd+vc="},
		{Name: "md5", HashingAlgorithm: MD5, PasswordHash: "c2FsdJY+IjL6lWZkQ/Hun/zc7aA="},
		NewUser("ours", "pw"),
	} {
		check(t, d.PutUser(user), d.Authenticate(user.Name, "pw"))
		for _, wrong := range []string{"", "pw ", "PW", user.PasswordHash} {
			if err := d.Authenticate(user.Name, wrong); !errors.Is(err, ErrBadLogin) {
				t.Errorf("%s with %q: %v", user.Name, wrong, err)
			}
		}
	}
	check(t, d.PutUser(User{Name: "no hash"}))
	for _, name := range []string{"no hash", "nobody", ""} {
		if err := d.Authenticate(name, ""); !errors.Is(err, ErrBadLogin) {
			t.Errorf("%q: %v", name, err)
		}
	}
	if first, second := HashPassword("pw"), HashPassword("pw"); first == second {
		t.Error("hashes are not salted")
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	d := withUser(t, "ann")
	version := d.Version()
	for want, err := range map[string]error{
		"1 to 255 bytes":                    d.PutUser(User{}),
		"unknown hashing_algorithm":         d.PutUser(User{Name: "a", HashingAlgorithm: "bcrypt"}),
		"32-byte digest":                    d.PutUser(User{Name: "a", PasswordHash: "hunter2"}),
		"64-byte digest":                    User{Name: "a", PasswordHash: HashPassword(""), HashingAlgorithm: SHA512}.Validate(),
		"no such user: 'bob'":               d.PutPermission(Permission{User: "bob"}),
		"no such user: 'eve'":               d.PutTopicPermission(TopicPermission{User: "eve"}),
		"write permission of user 'ann' in": d.PutPermission(Permission{User: "ann", VHost: "/", Write: "("}),
		`escape \h is not supported`:        Permission{Read: `a\hb`}.Validate(),
		"for topics of exchange 'x'":        TopicPermission{Exchange: "x", Read: "*"}.Validate(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if d.Version() != version || !d.Access("ann", "/").Allows(Write, "q") {
		t.Error("a refused record changed the directory")
	}
}

func TestUserJSON(t *testing.T) {
	for input, want := range map[string]string{
		`{"tags":"a, b,"}`:                   `"tags":["a","b"]}`,
		`{"tags":["a"],"limits":{}}`:         `"tags":["a"]}`,
		`{"tags":"","limits":[]}`:            `"tags":[]}`,
		`{"password_hash":null,"tags":null}`: `"tags":[]}`,
		`{"limits":{"max-channels":2}}`:      `"tags":[],"limits":{"max-channels":2}}`,
	} {
		var user User
		check(t, json.Unmarshal([]byte(input), &user))
		got, err := json.Marshal(user)
		if err != nil || string(got) != `{"name":"","password_hash":"","hashing_algorithm":"",`+want {
			t.Errorf("%s became %s, %v", input, got, err)
		}
	}
	var user User
	if json.Unmarshal([]byte(`{"tags":1}`), &user) == nil {
		t.Error("a number passed for tags")
	}
	d := &Directory{}
	check(t, json.Unmarshal([]byte(`{"name":"ann","password":"in the clear"}`), &user))
	check(t, d.PutUser(user), d.Authenticate("ann", "in the clear"))
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		expression, name string
		want             bool
	}{
		{".*", "any\nthing", true},
		{"", "q", false},
		{"", "", true},
		{"^$", "q", false},
		{"b", "abc", true},
		{"^a$", "abc", false},
		{"^{username}", "ann", false}, // only topic permissions expand
		{`^(amq\.gen.*|amq\.default)$`, "amq.default", true},
		{`^(?!amq\.).*`, "jobs", true},
		{`^(?!amq\.).*`, "amq.topic", false},
		{`^(?!x)[[:digit:]]+\\h$`, `12\h`, true},
		{`(?<!-dead)$`, "jobs-dead", false},
		{`^(\w+)\.\1$`, "a.a", true},
		{`^(?!x)(a|aa|a?)+(\1)b\d`, strings.Repeat("a", 200) + "bc", false}, // must not hang
	} {
		d := withUser(t, "ann")
		check(t, d.PutPermission(Permission{User: "ann", VHost: "/", Read: c.expression}))
		access := d.Access("ann", "/")
		if access.Allows(Read, c.name) != c.want || access.Allows(Write, "q") || access.Allows(Configure, "q") {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestTopicPermissions(t *testing.T) {
	d := withUser(t, "a.n")
	check(t,
		d.PutTopicPermission(TopicPermission{"a.n", "/", "own", "^{username}-{vhost}$", ""}),
		d.PutTopicPermission(TopicPermission{"a.n", "/", "device", "^{client_id}$", ".*"}),
		d.PutTopicPermission(TopicPermission{"a.n", "/", "inbox", "^in.{client_id}$", ""}))
	access := d.Access("a.n", "/")
	for _, c := range []struct {
		action                  Action
		exchange, key, clientID string
		want                    bool
	}{
		{Write, "unlisted", "k", "", true},
		{Write, "own", "a.n-/", "", true},
		{Write, "own", "ann-/", "", false},
		{Read, "own", "a.n-/", "", false},
		{Read, "own", "", "", true},
		{Write, "device", "d1", "d1", true},
		{Write, "inbox", "d1", "d1", false},
		{Write, "device", "d1", "d2", false},
		{Write, "device", "d1", ".*", false},
		{Write, "device", "(", "(", true},
		{Write, "device", "", "", false},
	} {
		if access.AllowsTopic(c.action, c.exchange, c.key, Variables{ClientID: c.clientID}) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestEveryChangeMovesTheVersionAndSparesSnapshots(t *testing.T) {
	describe := func(a *Access) string {
		return fmt.Sprint(a.user != nil, a.Exists(), a.HasTag("monitoring"), a.Allows(Read, "q"), a.AllowsTopic(Read, "x", "k", Variables{}))
	}
	for want, change := range map[string]func(*Directory) bool{
		"true true false true false":    func(d *Directory) bool { return d.PutUser(User{Name: "ann"}) == nil },
		"false false false false false": func(d *Directory) bool { return d.DeleteUser("ann") && !d.DeleteUser("ann") },
		"true true true false false":    func(d *Directory) bool { return d.PutPermission(Permission{User: "ann", VHost: "/"}) == nil },
		"true false true false false":   func(d *Directory) bool { return d.DeletePermission("ann", "/") && !d.DeletePermission("ann", "/") },
		"true true true true true": func(d *Directory) bool {
			return d.DeleteTopicPermission("ann", "/", "x") && !d.DeleteTopicPermission("ann", "/", "x")
		},
	} {
		d := withUser(t, "ann")
		check(t, d.PutTopicPermission(TopicPermission{User: "ann", VHost: "/", Exchange: "x"}))
		before := d.Access("ann", "/")
		if !change(d) || d.Version() == before.Version() {
			t.Errorf("%s: the change failed, or kept the version", want)
		}
		if got := describe(d.Access("ann", "/")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := describe(before); got != "true true true true false" {
			t.Errorf("%s: the old snapshot became %s", want, got)
		}
	}
}

func TestListsAndForgetVHost(t *testing.T) {
	d := &Directory{}
	var group sync.WaitGroup
	for _, user := range []string{"b", "a"} {
		for _, vhost := range []string{"w", "gone", "v"} {
			group.Go(func() {
				err := errors.Join(d.PutUser(User{Name: user}), d.PutPermission(Permission{User: user, VHost: vhost}),
					d.PutTopicPermission(TopicPermission{User: user, VHost: vhost, Exchange: "x"}))
				if err != nil || !d.Access(user, vhost).Exists() {
					t.Errorf("%s in %s: %v", user, vhost, err)
				}
			})
		}
	}
	group.Wait()
	version := d.Version()
	if d.ForgetVHost("gone"); d.Version() == version {
		t.Error("the version stayed")
	}
	if got := fmt.Sprint(d.Permissions(), d.TopicPermissions()); got !=
		"[{a v   } {a w   } {b v   } {b w   }] [{a v x  } {a w x  } {b v x  } {b w x  }]" {
		t.Errorf("got %s", got)
	}
	user, _ := d.User("a")
	if !reflect.DeepEqual(user, d.Users()[0]) {
		t.Errorf("got %v", user)
	}
}
