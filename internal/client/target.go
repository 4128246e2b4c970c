// Package client is what the commands "postern publish" and "postern consume"
// do. It is for a shell: it keeps nothing on disk, and a consumer does not reconnect.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"postern/internal/clienttls"
)

// networkTimeout bounds connecting, and each wait for an answer. It outlasts
// the server's wait for a confirm, so that the server gets to say what happened.
const networkTimeout = time.Minute

var errUnreachable = errors.New(`start the server with "postern serve", or give its address with --url`)

// A Target is a server and a login.
type Target struct {
	// URL may hold a login, and for AMQP a vhost. It may also be unix:PATH.
	URL string
	// User, Password and VHost override the URL.
	User, Password, VHost string
	// DefaultUser and DefaultPassword give way to the URL, and default to guest.
	DefaultUser, DefaultPassword string
	// CAFile holds the authorities to trust instead of the system's. CertFile
	// and KeyFile hold a client certificate.
	CAFile, CertFile, KeyFile string
}

// An endpoint is a target made ready for use.
type endpoint struct {
	url            *url.URL // without the login
	socket         string   // the path of a Unix socket, or empty
	user, password string
	tls            *tls.Config
}

// resolve takes the plain scheme of the protocol; with an s added it means TLS.
func (t Target) resolve(scheme string) (*endpoint, error) {
	e := &endpoint{}
	text := t.URL
	if path, found := strings.CutPrefix(text, "unix:"); found {
		e.socket, text = path, "localhost"
	}
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	var err error
	// The parser's error would repeat the URL, password and all.
	if e.url, err = url.Parse(text); err != nil || strings.TrimSuffix(e.url.Scheme, "s") != scheme || e.url.Host == "" {
		return nil, fmt.Errorf("bad URL: write %[1]s://HOST:PORT, %[1]ss://HOST:PORT or unix:PATH, and percent-encode a password in it", scheme)
	}
	password, _ := e.url.User.Password()
	e.user = cmp.Or(t.User, e.url.User.Username(), t.DefaultUser, "guest")
	e.password = cmp.Or(t.Password, password, t.DefaultPassword, "guest")
	e.url.User = nil
	e.tls, err = clienttls.Load(t.CAFile, t.CertFile, t.KeyFile)
	return e, err
}

func (e *endpoint) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if e.socket != "" {
		network, address = "unix", e.socket
	}
	conn, err := (&net.Dialer{Timeout: networkTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("%w; %w", err, errUnreachable)
	}
	return conn, nil
}
