// Package bare has clients of the broker's protocols that cost next to nothing:
// no goroutine, no heartbeat and no copy. A library's would be the bottleneck of
// a run, and could not be held ten thousand times.
//
// They know no workload. Each is for one goroutine, though any may drop it.
package bare

import (
	"crypto/tls"
	"net"
	"time"
)

const (
	// Patience is the longest that any one answer is awaited.
	Patience = time.Minute
	// DialTimeout bounds connecting.
	DialTimeout = 10 * time.Second
)

// Dial connects, with no keep-alive.
func Dial(network, address string, useTLS bool) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: DialTimeout, KeepAlive: -1}
	if useTLS {
		return (&tls.Dialer{NetDialer: dialer}).Dial(network, address)
	}
	return dialer.Dial(network, address)
}

type socket struct{ net.Conn }

// Drop ends the connection at once, with no goodbye.
func (s socket) Drop() { _ = s.Close() }

// Send writes frames or packets.
func (s socket) Send(data []byte) error {
	_, err := s.Write(data)
	return err
}

// call sends a request and awaits its answer, or else drops the connection. It
// leaves no deadline set.
func (s socket) call(request []byte, await func() error) error {
	err := s.SetDeadline(time.Now().Add(Patience))
	if err == nil {
		err = s.Send(request)
	}
	if err == nil {
		err = await()
	}
	if err != nil {
		s.Drop()
		return err
	}
	return s.SetDeadline(time.Time{})
}
