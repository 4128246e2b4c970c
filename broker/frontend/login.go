package frontend

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/auth"
	"postern/internal/listen"
	"postern/internal/throttle"
	"postern/message"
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
		logins.throttle.BeforeRefusal()
		return errThrottled
	}
	// Checking here is cheap, so one that has just failed gets another chance.
	if err := b.Authenticate(user, password, local); err != nil {
		logins.throttle.Failed(attempt)
		logins.throttle.BeforeRefusal()
		return err
	}
	logins.throttle.Succeeded(attempt)
	return nil
}

// AuthenticateUnnamed takes a client that names nobody for its certificate's user,
// or else for guest.
func (l *Link) AuthenticateUnnamed(b *broker.Broker) (user, mechanism string, _ error) {
	if user, certified := listen.CertificateUser(l.Socket); certified {
		return user, "EXTERNAL", b.AuthenticateByName(user, listen.IsLocal(l.Socket))
	}
	return "guest", "ANONYMOUS", l.Authenticate(b, "guest", "guest")
}

// LogRefusal notes a login that failed. A stranger cannot make the line long.
func (l *Link) LogRefusal(user, mechanism string, reason error) {
	l.Log().Warn("refused a login", zap.String("user", user[:min(len(user), message.MaxName)]), zap.String("mechanism", mechanism), zap.NamedError("reason", reason))
}
