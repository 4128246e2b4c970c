package servertest

import (
	"fmt"
	"net"
	"testing"
)

// The system hands out none of these ports by itself, and Postern and scripts/rabbitmq-peer use none.
const firstReservable, lastReservable = 12000, 14999

// ReserveAddress returns a loopback address that no other test gets before this one
// ends, for a server that stops and comes back. A port chosen by ":0" would be anybody's in between.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	for port := firstReservable; port <= lastReservable; port++ {
		address := fmt.Sprint("127.0.0.1:", port)
		// The UDP port of the same number is the lock, which holds across processes.
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}
