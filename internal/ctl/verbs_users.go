package ctl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/broker/auth"
)

var userVerbs = []verb{
	{usage: "list_users", summary: "List users and their tags", list: &listing{path: "/users", note: "Listing users ...", usual: "user=name tags"}},
	{
		usage: "add_user NAME [PASSWORD]", summary: "Add a user; a password that is left out is asked for", run: addUser,
		done: "Added the user {name}, who has no permissions yet: see set_permissions",
	},
	{usage: "delete_user USER", summary: "Delete a user, and close their connections", request: "DELETE /users/{user}", done: "Deleted the user {user}"},
	{
		usage: "change_password USER [PASSWORD]", summary: "Set a user's password; one that is left out is asked for",
		done: "Changed the password of {user}", run: editUser(changePassword),
	}, {
		usage: "clear_password USER", summary: "Let no password log a user in", done: "Cleared the password of {user}",
		run: editUser(func(_ *call, user row) error {
			user["password_hash"] = ""
			return nil
		}),
	},
	{usage: "authenticate_user USER [PASSWORD]", summary: "Succeed if this is the user's password", run: authenticateUser, done: "Success"},
	{
		usage: "set_user_tags USER [TAG...]", summary: "Replace a user's tags", done: "Set the tags of {user}",
		run: editUser(func(c *call, user row) error {
			user["tags"] = strings.Join(c.rest, ",")
			return nil
		}),
	}, {
		usage: "list_permissions", summary: "List who may do what in a vhost",
		list: &listing{path: "/vhosts/{vhost}/permissions", note: "Listing permissions for vhost {vhost} ...", usual: "user configure write read"},
	}, {
		usage: "list_user_permissions USER", summary: "List what a user may do in each vhost",
		list: &listing{path: "/users/{user}/permissions", note: "Listing permissions for user {user} ...", usual: "vhost configure write read"},
	}, {
		usage: "set_permissions USER CONFIGURE WRITE READ", summary: "Let a user into a vhost, with three patterns for names",
		run: setPermissions, done: "Set the permissions of {user} in vhost {vhost}",
	}, {
		usage: "set_permissions_globally USER CONFIGURE WRITE READ", summary: "Do the same for every vhost that there is now",
		run: setPermissionsGlobally, done: "Set the permissions of {user} in every vhost",
	}, {
		usage: "clear_permissions USER", summary: "Shut a user out of a vhost",
		request: "DELETE /permissions/{vhost}/{user}", done: "Cleared the permissions of {user} in vhost {vhost}",
	}, {
		usage: "list_topic_permissions", summary: "List the limits on routing keys in a vhost",
		list: &listing{path: "/vhosts/{vhost}/topic-permissions", note: "Listing topic permissions for vhost {vhost} ...", usual: "user exchange write read"},
	}, {
		usage: "list_user_topic_permissions USER", summary: "List the limits on a user's routing keys",
		list: &listing{path: "/users/{user}/topic-permissions", note: "Listing topic permissions for user {user} ...", usual: "vhost exchange write read"},
	}, {
		usage: "set_topic_permissions USER EXCHANGE WRITE READ", summary: "Limit a user's routing keys on a topic exchange",
		request: "PUT /topic-permissions/{vhost}/{user}", body: members("exchange", "write", "read"),
		done: "Set the topic permissions of {user} on {exchange} in vhost {vhost}",
	}, {
		usage: "clear_topic_permissions USER [EXCHANGE]", summary: "Lift that limit, on one exchange or on all",
		run: clearTopicPermissions, done: "Cleared topic permissions of {user} in vhost {vhost}",
	}, {
		usage: "list_user_limits", summary: "List users' limits",
		list: &listing{path: "/user-limits", note: "Listing limits of users ...", usual: "user limits=value"},
	}, {
		usage: "set_user_limits USER JSON", summary: "Set a user's max-connections or max-channels",
		run: setUserLimits, done: "Set the limits of {user}",
	}, {
		usage: "clear_user_limits USER LIMIT", summary: "Lift a user's max-connections, max-channels or all",
		run: clearUserLimits, done: "Cleared limits of {user}",
	},
}

// members makes a body of arguments, under their own names.
func members(names ...string) func(*call) row {
	return func(c *call) row {
		body := row{}
		for _, name := range names {
			body[name] = c.named[name]
		}
		return body
	}
}

func (c *call) passwordArgument(ask func() (string, error)) (string, error) {
	if password, given := c.named["password"]; given {
		return password, nil
	}
	return ask()
}

func addUser(c *call) error {
	if _, err := get[row](c, "/users/{name}"); err == nil {
		return fmt.Errorf("the user %q already exists; change_password sets a new password", c.named["name"])
	} else if !isAbsence(err) {
		return err
	}
	password, err := c.passwordArgument(c.newPassword)
	if err != nil {
		return err
	}
	return c.do("PUT /users/{name}", row{"password": password, "tags": ""}, nil)
}

func changePassword(c *call, user row) error {
	password, err := c.passwordArgument(c.newPassword)
	if err == nil && password == "" { // as from a variable that is not set
		return errors.New("the password is empty, which would lock the user out; clear_password does that")
	}
	delete(user, "password_hash")
	user["password"] = password
	return err
}

// editUser sends the rest of a user back, since a PUT replaces all of them.
func editUser(edit func(c *call, user row) error) func(*call) error {
	return func(c *call) error {
		user, err := get[row](c, "/users/{user}")
		if err == nil {
			err = edit(c, user)
		}
		if err != nil {
			return err
		}
		return c.do("PUT /users/{user}", user, nil)
	}
}

// authenticateUser checks the hash here, because the API lets only managers log in.
func authenticateUser(c *call) error {
	user, err := get[auth.User](c, "/users/{user}")
	if err != nil {
		return err
	}
	password, err := c.passwordArgument(func() (string, error) { return c.password("Password") })
	if err != nil {
		return err
	}
	var directory auth.Directory
	if err := directory.PutUser(user); err != nil {
		return err
	}
	return directory.Authenticate(user.Name, password)
}

func setPermissions(c *call) error {
	return c.do("PUT /permissions/{vhost}/{user}", members("configure", "write", "read")(c), nil)
}

func setPermissionsGlobally(c *call) error {
	vhosts, err := get[[]struct{ Name string }](c, "/vhosts?columns=name")
	for i := 0; i < len(vhosts) && err == nil; i++ {
		c.named["vhost"] = vhosts[i].Name
		err = setPermissions(c)
	}
	return err
}

func clearTopicPermissions(c *call) error {
	if _, one := c.named["exchange"]; one {
		return c.do("DELETE /topic-permissions/{vhost}/{user}/{exchange}", nil, nil)
	}
	return c.do("DELETE /topic-permissions/{vhost}/{user}", nil, nil)
}

var userLimits = []string{"max-connections", "max-channels"}

// setUserLimits checks them all first, as each takes a request of its own.
func setUserLimits(c *call) error {
	var limits map[string]*int
	valid := decode(strings.NewReader(c.named["json"]), &limits) == nil
	for name, value := range limits {
		valid = valid && value != nil && slices.Contains(userLimits, name)
	}
	if !valid {
		return errors.New(`write whole numbers for max-connections or max-channels, as in '{"max-connections":10}'`)
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		c.named["limit"] = name
		if err := c.do("PUT /user-limits/{user}/{limit}", row{"value": limits[name]}, nil); err != nil {
			return err
		}
	}
	return nil
}

func clearUserLimits(c *call) error {
	names := userLimits
	if limit := c.named["limit"]; slices.Contains(names, limit) {
		names = []string{limit}
	} else if limit != "all" {
		return fmt.Errorf("there is no limit %q; write max-connections, max-channels or all", limit)
	}
	for _, name := range names {
		if err := c.do("DELETE /user-limits/{user}/"+name, nil, nil); err != nil {
			return err
		}
	}
	return nil
}
