package websocket

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/frontend"
)

// pipes is a listener that accepts what it is sent.
type pipes struct {
	net.Listener
	sockets chan net.Conn
	closed  chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case socket := <-p.sockets:
		return socket, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error {
	close(p.closed)
	return nil
}

// withEndlessFrame has a client send the start of one. Gone is closed with its socket.
func withEndlessFrame(t *testing.T, sent int, test func(t *testing.T, conn net.Conn, gone <-chan struct{})) {
	synctest.Test(t, func(t *testing.T) {
		sockets := pipes{sockets: make(chan net.Conn), closed: make(chan struct{})}
		listener := Listen(sockets, MQTT, nil)
		defer listener.Close()
		client, far := net.Pipe()
		defer client.Close()
		sockets.sockets <- far
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			_, _ = io.Copy(io.Discard, client)
		}()
		go func() {
			_, _ = io.WriteString(client, "GET /ws HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
				"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
			const endless, mask = "\x82\xff\x40\x00\x00\x00\x00\x00\x00\x00", "mask"
			_, _ = client.Write(append([]byte(endless+mask), make([]byte, sent)...))
		}()
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		test(t, conn, gone)
	})
}

func TestFrameIsSeenAsItArrivesAndMayNotStall(t *testing.T) {
	withEndlessFrame(t, frontend.StallStep+1, func(t *testing.T, conn net.Conn, _ <-chan struct{}) {
		start, buffer := time.Now(), make([]byte, 1<<20)
		if n, err := conn.Read(buffer); n != frontend.StallStep || err != nil {
			t.Fatalf("read %d bytes: %v", n, err)
		}
		for range 2 { // The failure stands, and no masked byte comes with it.
			_ = conn.SetReadDeadline(time.Time{})
			if n, err := conn.Read(buffer); n != 0 || err == nil || time.Since(start) != frontend.StallTimeout {
				t.Errorf("read %d bytes after %v: %v", n, time.Since(start), err)
			}
		}
	})
}

func TestCloseDoesNotWaitForTheRestOfAFrame(t *testing.T) {
	withEndlessFrame(t, 10, func(t *testing.T, conn net.Conn, gone <-chan struct{}) {
		if _, err := conn.Read(make([]byte, 10)); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		conn.Close()
		if <-gone; time.Since(start) != closeTimeout {
			t.Errorf("the socket was closed after %v", time.Since(start))
		}
	})
}
