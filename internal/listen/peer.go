package listen

import (
	"crypto/tls"
	"net"

	"github.com/pires/go-proxyproto"
)

// IsLocal reports whether the peer is on loopback or a Unix socket. A client
// behind a proxy never is, whatever the header says. It does not block.
func IsLocal(conn net.Conn) bool {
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
	secure, ok := conn.(*tls.Conn)
	if !ok {
		return "", false
	}
	chains := secure.ConnectionState().VerifiedChains
	if len(chains) == 0 {
		return "", false
	}
	name := chains[0][0].Subject.CommonName
	return name, name != ""
}
