package management

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"strings"

	"postern/broker"
	"postern/broker/auth"
	"postern/internal/throttle"
	"postern/internal/webserver"
	"postern/message"
)

var (
	errNoLogin   = badLogin("the request has no login; send a user and password, as with curl -u user:password")
	errNoSession = badLogin("the session has ended; log in again")
	errThrottled = &refusal{http.StatusTooManyRequests, "throttled",
		"too many logins as this user have failed from this address; this one was not checked, so wait and try again"}
)

func badLogin(reason string) error {
	return &refusal{http.StatusUnauthorized, "not_authorized", reason}
}

// logins says who a request is from. It is safe for concurrent use.
type logins struct {
	broker   *broker.Broker
	throttle *throttle.Throttle
	secret   string // of the fingerprints
	sessions sessions
}

func newLogins(b *broker.Broker) *logins {
	return &logins{broker: b, throttle: throttle.New(), secret: rand.Text()}
}

func (l *logins) identify(r *http.Request) (caller, error) {
	if r.Context().Value(trustedKey{}) != nil {
		return caller{tags: auth.Tags{"administrator"}, trusted: true}, nil
	}
	if name, password, ok := r.BasicAuth(); ok {
		user, err := l.checkPassword(r, name, password)
		return caller{name: user.Name, tags: user.Tags}, err
	}
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return caller{}, errNoLogin
	}
	if s, ok := l.sessions.find(cookie.Value); ok {
		user, _ := l.broker.User(s.user)
		if user.PasswordHash == s.passwordHash && l.broker.AuthenticateByName(s.user, isLocalClient(r)) == nil {
			return caller{name: user.Name, tags: user.Tags}, nil
		}
		l.sessions.end(cookie.Value)
	}
	return caller{}, errNoSession
}

func (l *logins) checkPassword(r *http.Request, name, password string) (_ auth.User, err error) {
	defer func() {
		if err != nil {
			l.throttle.BeforeRefusal()
		}
	}()
	if len(name) > message.MaxName {
		return auth.User{}, badLogin(auth.ErrBadLogin.Error())
	}
	local := isLocalClient(r)
	fingerprint := sha256.Sum256(fmt.Appendf(nil, "%s %t %q %s", l.secret, local, name, password))
	attempt := throttle.NewAttempt(peerOf(r).Address, name, fingerprint)
	switch l.throttle.Judge(attempt) {
	case throttle.KnownBad:
		return auth.User{}, badLogin(auth.ErrBadLogin.Error())
	case throttle.TooMany:
		return auth.User{}, errThrottled
	case throttle.Check:
	}
	user, _ := l.broker.User(name) // first, so that a session never has a newer hash than the one it passed
	if err := l.broker.Authenticate(name, password, local); err != nil {
		l.throttle.Failed(attempt)
		return auth.User{}, badLogin(err.Error())
	}
	l.throttle.Succeeded(attempt)
	return user, nil
}

func peerOf(r *http.Request) webserver.Peer {
	peer, _ := r.Context().Value(peerKey{}).(webserver.Peer)
	return peer
}

func isLocalClient(r *http.Request) bool {
	forwarded := false
	for name := range r.Header {
		forwarded = forwarded || webserver.IsForwardingHeader(name)
	}
	return peerOf(r).IsLocalClient(r.Host, r.Header.Get("Origin"), forwarded)
}

// cookieName has the port in it, as servers on one host share their cookies.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "postern_session" + port
}

// setCookie names no path, so that the browser takes /api, behind a prefix too.
func (r *request) setCookie(token string, seconds int) {
	http.SetCookie(r.writer, &http.Cookie{
		Name: cookieName(r.Request), Value: token, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

func (s *Server) loginRoutes() []route {
	return []route{
		{"POST", "/api/login", anybody, s.logIn},
		{"POST", "/api/logout", anybody, s.logOut},
		{"GET", "/api/whoami", manager, whoAmI},
		{"GET", "/api/auth", anybody, constant(object{{"oauth_enabled", false}})},
	}
}

func (s *Server) logIn(r *request) (any, error) {
	const maxLoginSize = 8 << 10
	var body struct{ Username, Password string }
	if err := r.decodeUpTo(maxLoginSize, &body); err != nil {
		return nil, err
	}
	user, err := s.logins.checkPassword(r.Request, body.Username, body.Password)
	if err != nil {
		return nil, err
	}
	r.caller = caller{name: user.Name, tags: user.Tags}
	if err := r.caller.require(manager); err != nil {
		return nil, err
	}
	r.setCookie(s.logins.sessions.start(user), int(sessionLifetime.Seconds()))
	return whoAmI(r)
}

func (s *Server) logOut(r *request) (any, error) {
	if cookie, err := r.Cookie(cookieName(r.Request)); err == nil {
		s.logins.sessions.end(cookie.Value)
	}
	r.setCookie("", -1)
	return nil, nil
}

func whoAmI(r *request) (any, error) {
	return object{{"name", r.caller.name}, {"tags", r.caller.tags}, {"is_internal_user", true}}, nil
}

// constant serves an answer that never changes.
func constant(answer any) handler { return func(*request) (any, error) { return answer, nil } }
