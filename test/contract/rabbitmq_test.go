//go:build integration

package contract

import (
	"net/url"
	"testing"

	"postern"
	"postern/broker"
	"postern/broker/auth"
	"postern/internal/rabbittest"
)

// The tests need the vhost "/" and the users to themselves, so they take turns on a node of their own.
type rabbitMQ struct {
	rabbittest.Node
	started bool
}

func init() {
	r := &rabbitMQ{Node: 5}
	modes = append(modes, mode{name: "RabbitMQ as the upstream", upstream: true, serial: true, deploy: r.deploy, tearDown: func() {
		if r.started {
			must(r.Run("stop"))
		}
	}})
}

func (r *rabbitMQ) deploy(t *testing.T, config postern.Config) deployment {
	if !r.started {
		if err := r.Claim(); err != nil {
			t.Fatal(err)
		}
		r.started = true
		must(r.Run("start"))
	}
	for _, kind := range []string{"vhosts", "users"} {
		var all []struct{ Name string }
		check(r.Manage("GET", kind, nil, &all))
		for _, each := range all {
			if each.Name != "guest" {
				check(r.Manage("DELETE", kind+"/"+url.PathEscape(each.Name), nil, nil))
			}
		}
	}
	check(r.PutVHost(broker.VHostSpec{Name: "/"})) // which lets its creator in
	return deployBefore(t, config, r.Address(), r)
}

func (r *rabbitMQ) PutVHost(spec broker.VHostSpec) error {
	return r.Manage("PUT", "vhosts/"+url.PathEscape(spec.Name), spec, nil)
}

func (r *rabbitMQ) PutUser(user auth.User) error {
	return r.Manage("PUT", "users/"+url.PathEscape(user.Name), user, nil)
}

func (r *rabbitMQ) DeleteUser(name string) error {
	return r.Manage("DELETE", "users/"+url.PathEscape(name), nil, nil)
}

func (r *rabbitMQ) PutPermission(p auth.Permission) error {
	return r.Manage("PUT", "permissions/"+url.PathEscape(p.VHost)+"/"+url.PathEscape(p.User), p, nil)
}
