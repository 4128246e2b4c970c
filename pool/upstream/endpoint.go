package upstream

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/clienttls"
)

const (
	defaultHeartbeat = 5 * time.Second
	// defaultGreetingTimeout bounds the time to a node's first frame. The kernel
	// accepts connections for a frozen process, so only that frame shows life.
	defaultGreetingTimeout = 2 * time.Second
)

var queryParameters = []string{
	"auth_mechanism", "cacertfile", "certfile", "channel_max", "connection_timeout",
	"heartbeat", "keyfile", "server_name_indication", "verify",
}

// An endpoint is a parsed URL.
type endpoint struct {
	uri             amqp.URI
	address         string
	hasLogin        bool // rather than the default of guest
	external        bool // the client certificate is the login
	heartbeat       time.Duration
	greetingTimeout time.Duration
}

// The parsers' own errors quote the URL, and with it the password.
var errSyntax = errors.New("write it as amqp://HOST:PORT or amqps://USER:PASSWORD@HOST:PORT/VHOST, " +
	"with any of @ : / ? # % , and space in the user, password or vhost percent-encoded, and numbers as digits")

// ParseURL fails if part of a password may have been taken for the host, as an @
// or a # after it shows. It gives no error, which would quote the password.
func ParseURL(text string) (_ *url.URL, ok bool) {
	u, err := url.Parse(text)
	return u, err == nil && u.Opaque == "" && u.Fragment == "" && !strings.Contains(u.EscapedPath()+u.RawQuery, "@")
}

func parseEndpoint(text string) (endpoint, error) {
	parsed, ok := ParseURL(text)
	if !ok || parsed.Hostname() == "" {
		return endpoint{}, errSyntax
	}
	uri, err := amqp.ParseURI(text)
	if err != nil || uri.Port < 1 || uri.Port > 65535 {
		return endpoint{}, errSyntax
	}
	e := endpoint{
		uri:             uri,
		address:         net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)),
		heartbeat:       defaultHeartbeat,
		greetingTimeout: defaultGreetingTimeout,
	}
	if err := e.readQuery(parsed.Query()); err != nil {
		return endpoint{}, err
	}
	e.hasLogin = parsed.User != nil || e.external
	_, err = e.tlsConfig()
	return e, err
}

func (e *endpoint) readQuery(query url.Values) error {
	for name := range query {
		if !slices.Contains(queryParameters, name) {
			return fmt.Errorf("the parameter %q is not supported; there are %s", name, strings.Join(queryParameters, ", "))
		}
	}
	if seconds, _ := strconv.Atoi(query.Get("heartbeat")); seconds > 0 {
		e.heartbeat = time.Duration(seconds) * time.Second
	}
	if e.uri.ConnectionTimeout > 0 {
		e.greetingTimeout = time.Duration(e.uri.ConnectionTimeout) * time.Millisecond
	}
	mechanism := strings.ToLower(query.Get("auth_mechanism"))
	e.external = mechanism == "external"
	switch u := e.uri; {
	case mechanism != "" && mechanism != "plain" && !e.external:
		return errors.New("auth_mechanism must be plain or external")
	case query.Has("verify") && query.Get("verify") != "verify_peer":
		return errors.New("the server's certificate is always verified; name its authority with cacertfile")
	case u.Scheme != "amqps" && u.CACertFile+u.CertFile+u.KeyFile+u.ServerName != "":
		return errors.New("it has TLS parameters, so it must begin with amqps://")
	case (u.CertFile == "") != (u.KeyFile == ""):
		return errors.New("certfile and keyfile go together")
	}
	return nil
}

// tlsConfig returns nil for amqp://. It reads the files anew, so that a renewed
// certificate needs no restart.
func (e *endpoint) tlsConfig() (*tls.Config, error) {
	if e.uri.Scheme != "amqps" {
		return nil, nil
	}
	config, err := clienttls.Load(e.uri.CACertFile, e.uri.CertFile, e.uri.KeyFile)
	if err == nil {
		config.ServerName = cmp.Or(e.uri.ServerName, e.uri.Host)
	}
	return config, err
}
