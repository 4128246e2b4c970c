package listen

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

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

// acceptProxies requires a header from trusted peers. Other peers are served as
// they come, so a header from one of them is just a malformed request.
func acceptProxies(socket net.Listener, trusted []netip.Prefix) net.Listener {
	return &proxyproto.Listener{
		Listener: socket,
		ConnPolicy: func(conn proxyproto.ConnPolicyOptions) (proxyproto.Policy, error) {
			peer := conn.Upstream.(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
			if slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(peer) }) {
				return proxyproto.REQUIRE, nil
			}
			return proxyproto.SKIP, nil
		},
	}
}
