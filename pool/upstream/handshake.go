package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

// maxCredentials keeps a login within the 8 KiB that RabbitMQ allows a frame
// before the limit is negotiated. An OAuth token can come close.
const maxCredentials = 7 << 10

var errNoGreeting = errors.New("no AMQP greeting in time")

type login struct {
	vhost, user, password string
	external              bool
}

// logIn opens a connection to this node.
func (n *node) logIn(ctx context.Context, l login) (*Conn, error) {
	switch {
	case len(l.user)+len(l.password) > maxCredentials || strings.ContainsRune(l.user+l.password, 0):
		return nil, pool.ErrBadLogin // NUL is the separator of SASL PLAIN
	case len(l.vhost) > message.MaxName:
		return nil, pool.ErrNoVHost
	}
	connection, socket, err := n.handshake(ctx, &l)
	if err != nil {
		return nil, err
	}
	return newConn(n, connection, socket, l)
}

// probe waits for the node's greeting and hangs up. It needs no credentials.
func (n *node) probe(ctx context.Context) {
	_, _, _ = n.handshake(ctx, nil) // which records its verdict
}

// handshake judges the node by its greeting alone. What comes after depends on
// the login, and no caller may get a node declared down.
func (n *node) handshake(parent context.Context, l *login) (*amqp.Connection, *socket, error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	impatience := time.AfterFunc(n.greetingTimeout, func() { cancel(errNoGreeting) })
	defer impatience.Stop()
	greeted := false
	greet := func() {
		impatience.Stop()
		greeted = true
		n.judge(nil)
	}

	socket, err := n.openSocket(ctx)
	if err == nil {
		stop := context.AfterFunc(ctx, socket.abort)
		var connection *amqp.Connection
		connection, err = amqp.Open(socket, n.config(l, greet))
		if stop() && err == nil {
			return connection, socket, nil
		}
		socket.Close()
	}
	if errors.Is(err, amqp.ErrSASL) {
		greet()
	}
	switch {
	case parent.Err() != nil:
		n.suspect()
		return nil, nil, fmt.Errorf("%w: the login did not finish in time", pool.ErrUnavailable)
	case greeted:
		return nil, nil, loginRefusal(err)
	case ctx.Err() != nil:
		err = errNoGreeting
	}
	n.judge(err)
	return nil, nil, n.unreachable(err)
}

func (n *node) openSocket(ctx context.Context) (*socket, error) {
	config, err := n.tlsConfig()
	if err != nil {
		return nil, err
	}
	raw, err := n.dialer.connect(ctx, "tcp", n.address)
	if err != nil {
		return nil, err
	}
	if config == nil {
		return newSocket(raw, raw), nil
	}
	secure := tls.Client(raw, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, err
	}
	return newSocket(secure, raw), nil
}

// config is made for each dial, because the library writes into it. With no
// login it offers no mechanism, and so the handshake ends at the greeting.
func (n *node) config(l *login, greet func()) amqp.Config {
	config := amqp.Config{
		ChannelMax: n.uri.ChannelMax,
		FrameSize:  128 << 10,
		Heartbeat:  n.heartbeat,
		Locale:     "en_US",
		Properties: amqp.Table{"product": "Postern", "connection_name": "postern"},
	}
	if l != nil {
		var mechanism amqp.Authentication = &amqp.PlainAuth{Username: l.user, Password: l.password}
		if l.external {
			mechanism = new(amqp.ExternalAuth)
		}
		config.Vhost = l.vhost
		config.SASL = []amqp.Authentication{&candidAuth{mechanism, config.Properties, greet}}
	}
	return config
}

// candidAuth asks the broker to say so when it refuses a login. Otherwise
// RabbitMQ waits three seconds and hangs up, just as if it had died. The library
// overwrites the capabilities, and Response is its only call between that and
// sending them.
type candidAuth struct {
	amqp.Authentication
	properties amqp.Table
	greet      func()
}

func (a *candidAuth) Response() string {
	a.greet()
	if capabilities, ok := a.properties["capabilities"].(amqp.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return a.Authentication.Response()
}
