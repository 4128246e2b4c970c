package frontend

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"

	"postern/broker"
	"postern/broker/auth"
	"postern/internal/listen"
	"postern/internal/throttle"
)

var errThrottled = fmt.Errorf("%w: too many logins as this user have failed from this address, so this one was not checked", auth.ErrBadLogin)

type logins struct {
	throttle *throttle.Throttle
	secret   string
}

func newLogins() logins { return logins{throttle.New(), rand.Text()} }

// Authenticate checks the client's password. Guessing is slowed down, but never
// a password that has been right before.
func (l *Link) Authenticate(b *broker.Broker, user, password string) error {
	var peer netip.Addr
	if address, ok := l.Socket.RemoteAddr().(*net.TCPAddr); ok {
		peer = address.AddrPort().Addr().Unmap()
	}
	logins, local := &l.server.logins, listen.IsLocal(l.Socket)
	attempt := throttle.NewAttempt(peer, user, sha256.Sum256(fmt.Appendf(nil, "%s %t %q %s", logins.secret, local, user, password)))
	if logins.throttle.Judge(attempt) == throttle.TooMany {
		return errThrottled
	}
	// Checking here is cheap, so one that has just failed gets another chance.
	if err := b.Authenticate(user, password, local); err != nil {
		logins.throttle.Failed(attempt)
		return err
	}
	logins.throttle.Succeeded(attempt)
	return nil
}
