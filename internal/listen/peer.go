package listen

import (
	"crypto/tls"
	"net"

	"github.com/pires/go-proxyproto"
)

// A Carrier is the HTTP connection beneath a WebSocket.
type Carrier struct {
	Socket net.Conn
	Host   string // of the request
	Local  bool   // by the rule for HTTP
}

// Carried is a connection that has a [Carrier]. This package's functions answer
// for that.
type Carried interface{ Carrier() Carrier }

func secured(conn net.Conn) *tls.Conn {
	if carried, ok := conn.(Carried); ok {
		conn = carried.Carrier().Socket
	}
	secure, _ := conn.(*tls.Conn)
	return secure
}

// IsTLS reports whether the connection is encrypted.
func IsTLS(conn net.Conn) bool { return secured(conn) != nil }

// ServerName returns the name by which the client asked for this server, perhaps
// with a port, or "". Call it after the first read.
func ServerName(conn net.Conn) string {
	if carried, ok := conn.(Carried); ok {
		return carried.Carrier().Host
	}
	if secure := secured(conn); secure != nil {
		return secure.ConnectionState().ServerName
	}
	return ""
}

// IsLocal reports whether the peer is on loopback or a Unix socket. A client
// behind a proxy never is, whatever the header says. It does not block.
func IsLocal(conn net.Conn) bool {
	if carried, ok := conn.(Carried); ok {
		return carried.Carrier().Local
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if _, proxied := conn.(*proxyproto.Conn); proxied {
		return false
	}
	return isLocalAddress(conn.RemoteAddr())
}

func isLocalAddress(address net.Addr) bool {
	switch a := address.(type) {
	case *net.TCPAddr:
		return a.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	}
	return false
}

// CertificateUser returns the common name in the client's certificate, if it
// showed one that a configured authority signed. Call it after the first read,
// which completes the handshake.
func CertificateUser(conn net.Conn) (string, bool) {
	secure := secured(conn)
	if secure == nil {
		return "", false
	}
	chains := secure.ConnectionState().VerifiedChains
	if len(chains) == 0 {
		return "", false
	}
	name := chains[0][0].Subject.CommonName
	return name, name != ""
}
