package auth

import (
	"slices"
	"sync/atomic"
)

// Access is what one user could do in one vhost at one moment. It is safe for
// concurrent use, and stale once [Directory.Version] differs from its Version.
type Access struct {
	version uint64
	user    *User                  // nil if there is no such user
	grant   *grant                 // nil if the user may not enter the vhost
	topics  map[string]*topicGrant // by exchange; never changed
	// lastExpanded saves compiling a {client_id} pattern for each message.
	lastExpanded atomic.Pointer[topicGrant]
}

// Variables are the values for a topic permission that the directory cannot know.
type Variables struct {
	ClientID string // of an MQTT client
}

// Version returns the version of the directory that this was taken from.
func (a *Access) Version() uint64 { return a.version }

// Exists reports whether the user has a permission for the vhost, and so may
// connect to it.
func (a *Access) Exists() bool { return a.grant != nil }

// HasTag reports whether the user has this tag.
func (a *Access) HasTag(tag string) bool { return a.user != nil && slices.Contains(a.user.Tags, tag) }

// Allows reports whether the user may do this to the queue or exchange.
func (a *Access) Allows(action Action, name string) bool {
	return a.grant != nil && a.grant.patterns[action](name)
}

// AllowsTopic reports whether the user may publish (Write) or bind (Read) with
// this key on a topic exchange. With no topic permission for the exchange, every
// key is allowed. It is asked in addition to Allows.
func (a *Access) AllowsTopic(action Action, exchange, key string, variables Variables) bool {
	if a.grant == nil {
		return false
	}
	g := a.topics[exchange]
	if g == nil {
		return true
	}
	if g.perClient && variables.ClientID != "" {
		expanded := a.lastExpanded.Load()
		if expanded == nil || expanded.record.Exchange != exchange || expanded.clientID != variables.ClientID {
			var err error
			if expanded, err = g.record.compile(variables.ClientID); err != nil {
				return false
			}
			a.lastExpanded.Store(expanded)
		}
		g = expanded
	}
	return g.patterns[action](key)
}
