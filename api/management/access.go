package management

import (
	"slices"

	"postern/broker/auth"
)

// A role is what a route asks of its caller. An administrator has them all.
type role int

const (
	anybody       role = iota // needs no login
	manager                   // has any of the four tags, and a permission for the vhost
	observer                  // is a manager or, in any vhost, a monitor
	policymaker               // has that tag, and a permission for the vhost
	monitor                   // has the tag monitoring
	administrator             // has that tag
)

// A caller is somebody who has logged in.
type caller struct {
	name    string
	tags    auth.Tags
	trusted bool // came through the owner's socket, and has no name
}

func (c caller) is(r role) bool {
	has := func(tag string) bool { return slices.Contains(c.tags, tag) }
	switch r {
	case manager, observer:
		return has("management") || c.is(policymaker) || c.is(monitor)
	case policymaker:
		return has("policymaker") || c.is(administrator)
	case monitor:
		return has("monitoring") || c.is(administrator)
	}
	return has("administrator")
}

func (c caller) require(r role) error {
	if c.is(r) {
		return nil
	}
	return unauthorised(map[role]string{
		manager: "Not management user", observer: "Not management user", policymaker: "Not policymaker user",
		monitor: "Not monitor user", administrator: "Not administrator user",
	}[r])
}

// visibleAs returns a test of whether a vhost is open to the caller in this role.
func (r *request) visibleAs(needed role) func(vhost string) bool {
	if r.caller.is(administrator) || r.caller.is(monitor) && (needed == observer || needed == monitor) {
		return func(string) bool { return true }
	}
	known := map[string]bool{}
	return func(vhost string) bool {
		open, ok := known[vhost]
		if !ok {
			open = r.server.broker.Access(r.caller.name, vhost).Exists()
			known[vhost] = open
		}
		return open
	}
}

// inView keeps the items of the request's vhost or, if it names none, of those
// that are open to the caller in this role.
func inView[T any](r *request, needed role, items []T, vhostOf func(T) string) []T {
	visible := r.visibleAs(needed)
	return slices.DeleteFunc(items, func(item T) bool {
		vhost := vhostOf(item)
		return r.vhost != "" && vhost != r.vhost || !visible(vhost)
	})
}

// keep is the reverse of [slices.DeleteFunc].
func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(items, func(item T) bool { return !wanted(item) })
}

// one returns the first item that is wanted.
func one[T any](items []T, wanted func(T) bool) (item T, err error) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i], nil
	}
	return item, errNotFound
}
