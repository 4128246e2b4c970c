package websocket

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"postern/broker/frontend"
	"postern/internal/listen"
)

// closeTimeout is how long the closing handshake may take.
const closeTimeout = 5 * time.Second

var errText = errors.New("a text message, where the protocol allows only binary ones")

// A conn is the stream of a WebSocket's messages. Its addresses and deadlines
// are those of the socket beneath. The library's own adapter takes only one type
// of message, and STOMP clients send both.
type conn struct {
	net.Conn
	ws      *websocket.Conn
	text    bool
	carrier listen.Carrier
	message io.Reader // that is being read, or nil
	stall   *time.Timer
	broken  error // of a read within a frame, which cannot be taken up again
}

// Carrier implements [listen.Carried].
func (c *conn) Carrier() listen.Carrier { return c.carrier }

func (c *conn) Read(p []byte) (n int, err error) {
	for err = c.broken; n == 0 && err == nil; {
		if c.message == nil {
			var kind websocket.MessageType
			if kind, c.message, err = c.ws.Reader(context.Background()); websocket.CloseStatus(err) >= 0 {
				return 0, io.EOF
			} else if err != nil {
				return 0, err
			} else if kind == websocket.MessageText && !c.text {
				return 0, errText
			}
		}
		if n, err = c.readMessage(p); err == io.EOF { //nolint:errorlint // Only the bare one is a message's end.
			c.message, err = nil, nil
		}
	}
	return n, err
}

// readMessage watches for a stall itself. The library returns only when it has filled
// the buffer or finished the frame, so until then the front end sees no progress.
func (c *conn) readMessage(p []byte) (int, error) {
	if c.stall == nil {
		c.stall = time.AfterFunc(frontend.StallTimeout, func() { _ = c.SetReadDeadline(time.Now()) })
	} else {
		c.stall.Reset(frontend.StallTimeout)
	}
	defer c.stall.Stop()
	n, err := c.message.Read(p[:min(len(p), frontend.StallStep)])
	if err != nil && err != io.EOF {
		c.broken = err
		return 0, err // What came with it is still masked.
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	kind := websocket.MessageBinary
	if c.text && utf8.Valid(p) {
		kind = websocket.MessageText
	}
	if err := c.ws.Write(context.Background(), kind, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// CloseWrite tells the client that no more is coming, which ends the WebSocket.
func (c *conn) CloseWrite() error { return c.Close() }

// Close does not wait for the closing handshake, without which a browser would
// report an error.
func (c *conn) Close() error {
	go func() {
		// The library would wait for ever for the rest of a frame.
		defer time.AfterFunc(closeTimeout, func() { _ = c.Conn.Close() }).Stop()
		_ = c.ws.Close(websocket.StatusNormalClosure, "") // The socket is closed either way.
	}()
	return nil
}
