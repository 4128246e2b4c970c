package webserver

import (
	"net"
	"net/netip"
	"net/url"
	"strings"

	"postern/internal/listen"
)

// A Peer is the other end of one connection.
type Peer struct {
	Address netip.Addr // zero on a Unix socket
	Nearby  bool       // on loopback or a Unix socket

	connection net.Conn
}

// Welcome says that the peer has logged in; see [listen.Welcome].
func (p Peer) Welcome() { listen.Welcome(p.connection) }

// PeerOf describes the other end of a connection from package listen.
func PeerOf(connection net.Conn) Peer {
	p := Peer{Nearby: listen.IsLocal(connection), connection: connection}
	if address, ok := connection.RemoteAddr().(*net.TCPAddr); ok {
		p.Address = address.AddrPort().Addr().Unmap()
	}
	return p
}

// IsLocalClient reports whether a request comes from this machine: not through a
// proxy on it, and not from a page whose name was pointed at it. The request is
// forwarded if it has a header for which [IsForwardingHeader] is true.
func (p Peer) IsLocalClient(host, origin string, forwarded bool) bool {
	if !p.Nearby || forwarded || (host != "" && !namesLoopback(host)) {
		return false
	}
	if origin == "" {
		return true
	}
	page, err := url.Parse(origin)
	return err == nil && namesLoopback(page.Host)
}

// IsForwardingHeader reports whether a canonical name is of a header that proxies add.
func IsForwardingHeader(name string) bool {
	switch name {
	case "Forwarded", "Via", "X-Real-Ip", "X-Client-Ip", "True-Client-Ip", "Cf-Connecting-Ip":
		return true
	}
	return strings.HasPrefix(name, "X-Forwarded")
}

// namesLoopback takes a host with or without a port.
func namesLoopback(host string) bool {
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && !strings.HasSuffix(host, "]") {
		host = host[:colon]
	}
	if host == "127.0.0.1" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && address.IsLoopback()
}
