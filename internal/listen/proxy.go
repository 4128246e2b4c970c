package listen

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/pires/go-proxyproto"
)

// ParseProxies parses IP addresses and CIDR ranges.
func ParseProxies(texts []string) ([]netip.Prefix, error) {
	prefixes := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil {
			prefixes[i] = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
		} else if prefixes[i], err = netip.ParsePrefix(text); err != nil {
			return nil, fmt.Errorf("bad proxy %q: write an IP address or a range, such as 10.0.0.7 or 10.0.0.0/24", text)
		}
	}
	return prefixes, nil
}

// headerTimeout is how long a proxy may take to send its header.
const headerTimeout = 10 * time.Second

// A proxyListener requires a header from trusted peers. Others are served as
// they come, so a header from one of them is just a malformed request.
//
// Headers are read on the side. The library would read one at the first call of
// RemoteAddr, and servers make that call in their accept loops.
type proxyListener struct {
	net.Listener
	trusted  []netip.Prefix
	accepted chan accepted
	open     context.Context // ends at Close
	cancel   context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func acceptProxies(socket net.Listener, trusted []netip.Prefix) net.Listener {
	l := &proxyListener{Listener: socket, trusted: trusted, accepted: make(chan accepted)}
	l.open, l.cancel = context.WithCancel(context.Background())
	go l.acceptUntilClosed()
	return l
}

func (l *proxyListener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *proxyListener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

func (l *proxyListener) acceptUntilClosed() {
	for l.open.Err() == nil {
		if conn, err := l.Listener.Accept(); err == nil && l.trusts(conn) {
			go l.readHeader(conn)
		} else {
			l.handOver(conn, err)
		}
	}
}

func (l *proxyListener) trusts(conn net.Conn) bool {
	peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
	return slices.ContainsFunc(l.trusted, func(p netip.Prefix) bool { return p.Contains(peer) })
}

func (l *proxyListener) readHeader(conn net.Conn) {
	stop := context.AfterFunc(l.open, func() { conn.Close() })
	proxied := proxyproto.NewConn(conn, proxyproto.WithPolicy(proxyproto.REQUIRE), proxyproto.SetReadHeaderTimeout(headerTimeout))
	header := proxied.ProxyHeader()
	if !stop() || header == nil {
		conn.Close()
		return
	}
	l.handOver(proxied, nil)
}

func (l *proxyListener) handOver(conn net.Conn, err error) {
	select {
	case l.accepted <- accepted{conn, err}:
	case <-l.open.Done():
		if conn != nil {
			conn.Close()
		}
	}
}
