package api

import (
	"context"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"postern/gateway"
	"postern/internal/webserver"
	"postern/pool"
)

// A peer is the other end of one connection.
type peer struct {
	webserver.Peer
	// last spares the next request on the connection the decoding and hashing of
	// the same login. It is atomic because HTTP/2 runs requests side by side.
	last atomic.Pointer[acceptedClaim]
}

// A claim is all that decides whether a request may log in.
type claim struct {
	authorization string
	vhost         string
	local         bool
}

type acceptedClaim struct {
	claim
	session *gateway.Session
}

type peerKey struct{}

func withPeer(ctx context.Context, connection net.Conn) context.Context {
	if lazy, ok := connection.(*lazyConn); ok {
		connection = lazy.Conn
	}
	return context.WithValue(ctx, peerKey{}, &peer{Peer: webserver.PeerOf(connection)})
}

func peerOf(r *http.Request) *peer { return r.Context().Value(peerKey{}).(*peer) }

func (p *peer) isLocalClient(host string, headers *requestHeaders) bool {
	return p.IsLocalClient(host, headers.origin, headers.forwarded)
}

// recall returns the session of the connection's last login, if the claim is the
// same and that login still stands.
func (p *peer) recall(c claim) *gateway.Session {
	last := p.last.Load()
	// A proxy puts many callers on one connection, so the comparison must not leak.
	if last != nil && last.vhost == c.vhost && last.local == c.local &&
		subtle.ConstantTimeCompare([]byte(last.authorization), []byte(c.authorization)) == 1 && last.session.Valid() {
		return last.session
	}
	return nil
}

var errNoLogin = &gateway.Problem{
	Kind:   gateway.BadLogin,
	Detail: "the request has no Basic authorization; send a user and password, as with curl -u user:password",
}

func (p *peer) logIn(g *gateway.Gateway, c claim) (*gateway.Session, *gateway.Problem) {
	request := http.Request{Header: http.Header{"Authorization": {c.authorization}}}
	user, password, ok := request.BasicAuth()
	if !ok {
		return nil, errNoLogin
	}
	// The pool keeps the vhost, and must not keep the whole request line with it.
	c.vhost = strings.Clone(c.vhost)
	session, problem := g.Login(pool.Login{VHost: c.vhost, User: user, Password: password, Local: c.local}, p.Address)
	if problem == nil {
		p.Welcome()
		p.last.Store(&acceptedClaim{c, session})
	}
	return session, problem
}
