package stomp

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/stomp/wire"
	"postern/internal/servertest"
)

// A site is a broker with an empty vhost.
type site struct {
	t       *testing.T
	vhost   string
	amqpURL string
	dial    func() (net.Conn, error)
}

var sites = map[string]func(*testing.T) *site{
	"postern": func(t *testing.T) *site {
		s := servertest.StartWith(t, postern.Config{STOMP: []string{"127.0.0.1:0"}})
		return &site{t, "/", s.AMQPURL, func() (net.Conn, error) { return net.Dial("tcp", s.STOMPAddresses()[0]) }}
	},
	"postern-websocket": func(t *testing.T) *site {
		s := servertest.StartWith(t, postern.Config{WebSTOMP: []string{"127.0.0.1:0"}})
		return &site{t, "/", s.AMQPURL, func() (net.Conn, error) { return dialWeb("ws://"+s.WebSTOMPAddresses()[0]+"/ws", nil) }}
	},
}

// dialWeb returns the stream of a WebSocket's messages.
func dialWeb(url string, options *websocket.DialOptions) (net.Conn, error) {
	ctx := context.Background()
	ws, _, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // The library does.
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(-1)
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		for {
			_, data, err := ws.Read(ctx)
			if err != nil {
				return
			}
			_, _ = far.Write(data)
		}
	}()
	go func() {
		_, _ = io.Copy(websocket.NetConn(ctx, ws, websocket.MessageBinary), far)
		_ = ws.CloseNow()
	}()
	return near, nil
}

func everywhere(t *testing.T, test func(t *testing.T, s *site)) {
	for name, open := range sites {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func onPostern(t *testing.T, test func(t *testing.T, s *site)) {
	for _, name := range []string{"postern", "postern-websocket"} {
		t.Run(name, func(t *testing.T) { test(t, sites[name](t)) })
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) channel() *amqp.Channel {
	connection := must(amqp.Dial(s.amqpURL))
	s.t.Cleanup(func() { _ = connection.Close() })
	return must(connection.Channel())
}

type client struct {
	net.Conn
	t      *testing.T
	reader *wire.Reader
	early  []*wire.Frame // that came while another kind was awaited
}

func newClient(t *testing.T, conn net.Conn) *client {
	t.Cleanup(func() { _ = conn.Close() })
	c := &client{Conn: conn, t: t, reader: wire.NewReader(conn)}
	c.reader.MaxBody = 1 << 20
	return c
}

func (s *site) open() *client { return newClient(s.t, must(s.dial())) }

func (s *site) connect(version wire.Version, headers ...string) *client {
	s.t.Helper()
	c := s.open()
	c.send("CONNECT", "", append(headers, "accept-version:"+version.String(), "host:"+s.vhost, "login:guest", "passcode:guest")...)
	c.expect("CONNECTED", "version:"+version.String())
	c.reader.Version = version
	return c
}

func (c *client) write(data string) {
	c.t.Helper()
	if _, err := io.WriteString(c, data); err != nil {
		c.t.Fatal(err)
	}
}

// send takes headers as name:value, unescaped.
func (c *client) send(command, body string, headers ...string) {
	c.t.Helper()
	frame := &wire.Frame{Command: command, Body: []byte(body)}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		frame.Headers = append(frame.Headers, wire.Header{Name: name, Value: value})
	}
	c.write(string(c.reader.Version.Append(nil, frame)))
}

// do is send, and waits for the receipt.
func (c *client) do(command, body string, headers ...string) {
	c.t.Helper()
	c.send(command, body, append(headers, "receipt:done")...)
	c.expect("RECEIPT", "receipt-id:done")
}

func (c *client) next() (*wire.Frame, error) {
	for err := c.SetReadDeadline(time.Now().Add(time.Minute)); ; err = c.reader.Fill() {
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			return nil, err
		}
		if frame, err := c.reader.Next(); frame != nil || err != nil {
			return frame.Clone(), err
		}
		if err != nil {
			return nil, err
		}
	}
}

// expect returns the next frame of a kind, and checks some of its headers.
func (c *client) expect(command string, headers ...string) *wire.Frame {
	c.t.Helper()
	for i := 0; ; i++ {
		if i == len(c.early) {
			frame, err := c.next()
			if err != nil || frame.Command == "ERROR" && command != "ERROR" {
				c.t.Fatalf("waiting for %s: got %+v, %v", command, frame, err)
			}
			c.early = append(c.early, frame)
		}
		frame := c.early[i]
		if frame.Command != command {
			continue
		}
		c.early = append(c.early[:i], c.early[i+1:]...)
		for _, header := range headers {
			if name, want, _ := strings.Cut(header, ":"); frame.Get(name) != want {
				c.t.Fatalf("%s has %s:%q, want %q", command, name, frame.Get(name), want)
			}
		}
		return frame
	}
}

func (c *client) receive(body string, headers ...string) *wire.Frame {
	c.t.Helper()
	frame := c.expect("MESSAGE", headers...)
	if string(frame.Body) != body {
		c.t.Fatalf("got the message %.50q, want %.50q", frame.Body, body)
	}
	return frame
}

// settle sends an ACK or a NACK in the client's version.
func (c *client) settle(command string, m *wire.Frame, headers ...string) {
	c.t.Helper()
	if c.reader.Version == wire.V12 {
		c.do(command, "", append(headers, "id:"+m.Get("ack"))...)
	} else {
		c.do(command, "", append(headers, "message-id:"+m.Get("message-id"), "subscription:"+m.Get("subscription"))...)
	}
}

func (c *client) expectClosed() {
	c.t.Helper()
	if frame, err := c.next(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("got %+v, %v; want the connection closed", frame, err)
	}
}

func (c *client) disconnect() {
	c.t.Helper()
	c.do("DISCONNECT", "")
	c.expectClosed()
}

// expectQueue checks all that a queue holds, by putting a marker behind it.
func (s *site) expectQueue(destination string, bodies ...string) {
	s.t.Helper()
	c := s.connect(wire.V12)
	c.do("SEND", "end", "destination:"+destination)
	c.do("SUBSCRIBE", "", "destination:"+destination, "id:all")
	for _, body := range append(bodies, "end") {
		c.receive(body)
	}
	c.disconnect()
}
