package api

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/gateway"
	"postern/message"
	"postern/pool"
	"postern/pool/pooltest"
)

// A pipeListener hands the server one in-memory connection, which runs on a test's fake clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if connection, ok := <-l; ok {
		return connection, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return new(net.TCPAddr) }

func connect(t *testing.T) net.Conn { return connectTo(t, newServer(t)) }

func connectTo(t *testing.T, server *Server) net.Conn {
	client, accepted := net.Pipe()
	listener := make(pipeListener, 1)
	listener <- loopbackConn{accepted}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		client.Close()
		server.Close()
		time.Sleep(time.Second) // net/http lingers over unread content
	})
	return client
}

const requestHead = "POST /-/-/q HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic dTpw\r\nContent-Length: %d\r\n\r\n"

func TestSlowUploads(t *testing.T) {
	for _, c := range []struct {
		name                  string
		length, piece, pieces int
		pause                 time.Duration
		status                int
		took                  time.Duration
	}{
		{"small and stalled", 100, 10, 1, 0, 408, DefaultStallTimeout},
		{"large and stalled", 1 << 20, uploadStep, 2, 0, 408, DefaultStallTimeout},
		{"a trickle", 1 << 20, 1, 4, 3 * time.Second, 408, DefaultStallTimeout},
		{"slow but steady", 20 * uploadStep, uploadStep, 20, 9 * time.Second, 204, 19 * 9 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, started := connect(t), time.Now()
				fmt.Fprintf(client, requestHead, c.length)
				for i := range c.pieces {
					if i > 0 {
						time.Sleep(c.pause)
					}
					fmt.Fprint(client, strings.Repeat("x", c.piece))
				}
				response, err := http.ReadResponse(bufio.NewReader(client), nil)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				if took := time.Since(started); response.StatusCode != c.status || took != c.took || response.Close != (c.status == 408) {
					t.Fatalf("status %d after %v, closing %v", response.StatusCode, took, response.Close)
				}
			})
		})
	}
}

func TestSilentCallersAreDropped(t *testing.T) {
	for name, sent := range map[string]string{
		"no request":         "",
		"unfinished headers": "POST /-/-/q HTTP/1.1\r\n",
		"an unread answer":   fmt.Sprintf(requestHead, 1) + "x",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := connect(t)
				fmt.Fprint(client, sent)
				time.Sleep(time.Minute)
				if n, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
					t.Fatalf("read %d bytes, error %v", n, err)
				}
			})
		})
	}
}

func send(client net.Conn, query, content string) {
	fmt.Fprintf(client, strings.Replace(requestHead, "/q", "/q?"+query, 1)+"%s", len(content), content)
	synctest.Wait()
}

func wantStatus(t *testing.T, client net.Conn, status int) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status {
		t.Fatalf("got %d %.200s, want %d; error %v", response.StatusCode, body, status, err)
	}
}

func TestASlowExchangeIsNotTakenForAHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = DefaultStallTimeout + time.Second
		client := connectTo(t, newServerOn(t, &pooltest.Backend{OnPublish: func(time.Time, message.Message, bool) error {
			time.Sleep(slow)
			return nil
		}}, gateway.Options{ConfirmTimeout: 2 * slow}))
		send(client, "raw=true", "") // a slow confirm after a login
		wantStatus(t, client, 204)
		for range 20 { // a slow reader; the reply and a hang-up would race
			send(client, "reply=1s", strings.Repeat("x", 8<<10))
			time.Sleep(2*slow + time.Second)
			wantStatus(t, client, 200)
		}
	})
}

func TestFailuresThatAreNotReadCountAgainstTheMemoryLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &pooltest.Backend{OnPublish: func(time.Time, message.Message, bool) error { return pool.ErrUnroutable }}
		server, batch := newServerOn(t, backend, gateway.Options{MaxBody: 1000, MaxInFlight: 80_000}), strings.Repeat("x\n", 100)
		idle, other := connectTo(t, server), connectTo(t, server)
		send(idle, "batch=lines", batch)
		send(other, "batch=lines", batch)
		wantStatus(t, other, 503)
		wantStatus(t, idle, 422)
		send(other, "batch=lines", batch)
		wantStatus(t, other, 422)
	})
}
