package broker

import (
	"cmp"
	"sync/atomic"

	"postern/broker/auth"
	"postern/message"
)

// A Client is somebody whom a front end has authenticated.
type Client struct {
	User     string
	VHost    string
	Protocol string
	// ClientID is what {client_id} stands for in a topic permission.
	ClientID string
	// Internal marks a part of Postern itself, such as a shovel. It has no user,
	// and no permission or limit applies to it.
	Internal bool
	// Unlisted marks the connection of a single management request. Permissions
	// apply to it, but it is in no list, count or limit.
	Unlisted bool
	// Notify is called when the connection has events to [Connection.Receive].
	// It must not block or call the broker. It may be nil for a client that only
	// publishes.
	Notify func()
	Details
}

// A Connection is a client's place in a vhost. It is safe for concurrent use.
type Connection struct {
	broker      *Broker
	vhost       *vhost
	client      Client
	serial      uint64
	connectedAt int64
	access      atomic.Pointer[auth.Access]
	err         atomic.Pointer[Error] // set inside a transaction

	// The rest is guarded by the transaction.
	usage            *usage // nil if it is unlisted
	channels         map[*Channel]struct{}
	exclusive        map[*queue]struct{}
	mailbox          mailbox
	uncommittedBytes int
}

// usage is what one user has open, for their limits.
type usage struct{ connections, channels int }

// Connect admits a client to its vhost.
func (b *Broker) Connect(client Client) (*Connection, error) {
	b.begin()
	defer b.end()
	if b.closed {
		return nil, ErrShutdown
	}
	v, err := b.vhost(client.VHost)
	if err != nil {
		return nil, err
	}
	access := b.users.Access(client.User, v.name)
	if !access.Exists() && !client.Internal {
		return nil, NotAllowed.Errorf("access to vhost '%s' refused for user '%s'", v.name, client.User)
	}
	if client.Unlisted {
		return b.newConnection(v, client, access), nil
	}
	if limit, ok := reached(v.spec.Limits, "max-connections", v.connections.clients); ok && !client.Internal {
		return nil, NotAllowed.Errorf("access to vhost '%s' refused for user '%s': connection limit (%d) is reached",
			v.name, client.User, limit).because(ErrLimit)
	}
	used := cmp.Or(b.usage[client.User], &usage{})
	user, _ := b.users.User(client.User)
	if limit, ok := reached(user.Limits, "max-connections", used.connections); ok {
		return nil, NotAllowed.Errorf("connection refused for user '%s': user connection limit (%d) is reached",
			client.User, limit).because(ErrLimit)
	}
	c := b.newConnection(v, client, access)
	b.churn.ConnectionsOpened++
	c.serial, c.connectedAt = b.churn.ConnectionsOpened, b.now
	c.usage, b.usage[client.User] = used, used
	used.connections++
	v.connections.add(client, 1)
	return c, nil
}

// connectionCounts keeps the internal ones apart, as no limit is on them.
type connectionCounts struct{ clients, internal int }

func (n *connectionCounts) add(client Client, change int) {
	if client.Internal {
		n.internal += change
	} else {
		n.clients += change
	}
}

func (b *Broker) newConnection(v *vhost, client Client, access *auth.Access) *Connection {
	c := &Connection{broker: b, vhost: v, client: client, channels: map[*Channel]struct{}{}, exclusive: map[*queue]struct{}{}}
	c.access.Store(access)
	c.mailbox.onEvents = client.Notify
	b.connections[c] = struct{}{}
	return c
}

// Err returns nil while the connection is open, and then why it ended.
func (c *Connection) Err() error {
	if err := c.err.Load(); err != nil {
		return err
	}
	return nil
}

// Close closes the channels and deletes the exclusive queues. It reports whether
// the connection was open; if the broker closed it first, there is an event.
func (c *Connection) Close() (wasOpen bool) {
	c.broker.begin()
	defer c.broker.end()
	return c.close(errConnectionClosed)
}

// Evict closes the connection from the broker's side, with an event.
func (c *Connection) Evict(reason *Error) {
	c.broker.begin()
	defer c.broker.end()
	c.evict(reason)
}

func (c *Connection) evict(reason *Error) {
	if c.close(reason) {
		c.post(Event{Kind: ConnectionClosed})
	}
}

func (c *Connection) close(reason *Error) (wasOpen bool) {
	if !c.err.CompareAndSwap(nil, reason) {
		return false
	}
	for ch := range c.channels {
		ch.close(reason)
	}
	for q := range c.exclusive {
		q.delete()
	}
	delete(c.broker.connections, c)
	if c.client.Unlisted {
		return true
	}
	c.broker.churn.ConnectionsClosed++
	c.vhost.connections.add(c.client, -1)
	if c.usage.connections--; c.usage.connections == 0 {
		delete(c.broker.usage, c.client.User)
	}
	return true
}

// currentAccess needs no transaction.
func (c *Connection) currentAccess() *auth.Access {
	access := c.access.Load()
	if access.Version() != c.broker.users.Version() {
		access = c.broker.users.Access(c.client.User, c.vhost.name)
		c.access.Store(access)
	}
	return access
}

// permit needs no transaction.
func (c *Connection) permit(action auth.Action, r resource) error {
	if r.name == "" && r.kind == "exchange" {
		r.name = "amq.default"
	}
	if c.client.Internal || c.currentAccess().Allows(action, r.name) {
		return nil
	}
	return AccessRefused.Errorf("%v access to %v refused for user '%s'", action, r, c.client.User)
}

func (c *Connection) permitTopic(action auth.Action, exchange resource, key string) error {
	if c.client.Internal || c.currentAccess().AllowsTopic(action, exchange.name, key, auth.Variables{ClientID: c.client.ClientID}) {
		return nil
	}
	return AccessRefused.Errorf("%v access to topic '%s' in %v refused for user '%s'", action, key, exchange, c.client.User)
}

// permitKeys checks CC and BCC too, or they would be a way around the permission.
func (c *Connection) permitKeys(exchange resource, m message.Message, headers message.RawTable) error {
	for _, key := range appendExtraKeys([]string{m.RoutingKey()}, headers, m.Annotations()) {
		if err := c.permitTopic(auth.Write, exchange, key); err != nil {
			return err
		}
	}
	return nil
}
