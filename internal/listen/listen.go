// Package listen opens the server's sockets, with TLS and the PROXY protocol
// where an address asks for them, and says who is at the other end of a
// connection. It speaks no application protocol.
//
// A slow peer never holds up Accept. A TLS handshake happens at the first use of
// the connection, so set a deadline before that.
package listen

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// Options apply to the addresses that ask for them.
type Options struct {
	// Certificates serve tls:// addresses.
	Certificates *Certificates
	// Protocols are offered to TLS clients by ALPN.
	Protocols []string
	// TrustedProxies must send a header on proxy:// addresses; nobody else can.
	TrustedProxies []netip.Prefix
	// Logger is told of connections that are closed for lack of room. It may be nil.
	Logger *zap.Logger
}

// A Listener hands out a *tls.Conn if its address has TLS. Until [Welcome], a
// connection may be closed to make room for others.
type Listener struct {
	net.Listener
	// Address is the one that was bound: it has no host name and no port 0.
	Address Address
}

// Local reports whether only this machine can connect, directly or not.
func (l Listener) Local() bool { return !l.Address.Proxy && isLocalAddress(l.Addr()) }

// Open listens on an address. The host "localhost" gives two listeners:
// 127.0.0.1 and, if the machine has it, [::1].
func Open(address Address, options Options) ([]Listener, error) {
	if address.TLS && options.Certificates == nil {
		return nil, fmt.Errorf("%s needs a certificate: set --tls-cert and --tls-key", address)
	}
	if address.Proxy && len(options.TrustedProxies) == 0 {
		return nil, fmt.Errorf("%s needs to know its proxies: set --trusted-proxy", address)
	}
	sockets, err := bind(address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w; stop the program that listens there, or choose another address", err)
	} else if err != nil {
		return nil, err
	}
	listeners := make([]Listener, len(sockets))
	for i, socket := range sockets {
		address.Location = socket.Addr().String()
		socket = doorListener{socket, processDoor(), cmp.Or(options.Logger, zap.NewNop())}
		if address.Proxy {
			socket = acceptProxies(socket, options.TrustedProxies)
		}
		if address.TLS {
			socket = tls.NewListener(socket, options.Certificates.serverConfig(options.Protocols))
		}
		listeners[i] = Listener{socket, address}
	}
	return listeners, nil
}

func bind(address Address) ([]net.Listener, error) {
	if address.Network == "unix" {
		socket, err := bindUnix(address.Location)
		return []net.Listener{socket}, err
	}
	if host, port, _ := net.SplitHostPort(address.Location); host == "localhost" {
		return bindLoopbacks(port)
	}
	socket, err := bindTCP(address.Location)
	return []net.Listener{socket}, err
}

// bindLoopbacks takes the same port on both loopback addresses, since a client
// that is told "localhost" may try either.
func bindLoopbacks(port string) ([]net.Listener, error) {
	for attempt := 1; ; attempt++ {
		v4, err := bindTCP("127.0.0.1:" + port)
		if err != nil {
			return nil, err
		}
		v6, err := bindTCP("[::1]:" + strconv.Itoa(v4.Addr().(*net.TCPAddr).Port))
		if err == nil {
			return []net.Listener{v4, v6}, nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return []net.Listener{v4}, nil // no IPv6 here
		}
		v4.Close()
		if port != "0" || attempt == 10 {
			return nil, err
		}
	}
}

func bindTCP(location string) (net.Listener, error) {
	// Go would spend four system calls on each connection to turn keep-alive on.
	// Connections inherit it from the listening socket for nothing.
	config := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		var err error
		controlErr := raw.Control(func(fd uintptr) {
			err = syscall.SetsockoptInt(socketHandle(fd), syscall.SOL_SOCKET, syscall.SO_KEEPALIVE, 1)
		})
		return errors.Join(controlErr, err)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", location)
}

func bindUnix(path string) (net.Listener, error) {
	if err := removeStaleSocket(path); err != nil {
		return nil, err
	}
	socket, err := net.Listen("unix", path)
	if err != nil || path[0] == '@' { // an abstract socket has no file
		return socket, err
	}
	// Like a loopback port, it is open to every local user who can log in. The
	// mode of its directory narrows that.
	if err := os.Chmod(path, 0o666); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// removeStaleSocket removes a socket that a killed process left, and nothing else.
func removeStaleSocket(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket: remove it, or choose another path", path)
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	switch {
	case err == nil:
		conn.Close()
	case errors.Is(err, syscall.ECONNREFUSED) && path[0] != '@':
		return os.Remove(path)
	}
	return nil
}
