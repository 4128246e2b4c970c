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

func TestFrameIsSeenAsItArrivesAndMayNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sockets := pipes{sockets: make(chan net.Conn), closed: make(chan struct{})}
		listener := Listen(sockets, MQTT, nil)
		defer listener.Close()
		client, far := net.Pipe()
		defer client.Close()
		sockets.sockets <- far
		go func() { _, _ = io.Copy(io.Discard, client) }()
		go func() {
			_, _ = io.WriteString(client, "GET /ws HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
				"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
			const endless, mask = "\x82\xff\x40\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00"
			_, _ = client.Write(append([]byte(endless+mask), make([]byte, frontend.StallStep+1)...))
		}()
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		start, buffer := time.Now(), make([]byte, 1<<20)
		if n, err := conn.Read(buffer); n != frontend.StallStep || err != nil {
			t.Fatalf("read %d bytes: %v", n, err)
		}
		if _, err := io.Copy(io.Discard, conn); err == nil || time.Since(start).Truncate(time.Minute) != frontend.StallTimeout {
			t.Errorf("it ended after %v: %v", time.Since(start), err)
		}
	})
}
