// Package websocket makes WebSocket clients look like those of any listener, so
// a front end serves them unchanged. It reads nothing of what they send.
//
// A page of any site may connect, since it must still log in. Only one that is
// local, by the rule for HTTP, can do so as guest.
package websocket

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"go.uber.org/zap"

	"postern/internal/listen"
	"postern/internal/webserver"
)

// Path is where clients connect, as on RabbitMQ.
const Path = "/ws"

// A Protocol is what is spoken over the WebSocket.
type Protocol struct {
	// Names are the subprotocols, the most preferred first.
	Names []string
	// Text allows text messages, and has them sent wherever the bytes are UTF-8.
	Text bool
}

// The protocols of Postern's front ends.
var (
	STOMP = Protocol{Names: []string{"v12.stomp", "v11.stomp", "v10.stomp"}, Text: true}
	MQTT  = Protocol{Names: []string{"mqtt", "mqttv3.1"}}
)

type listener struct {
	net.Listener
	protocol Protocol
	server   *http.Server
	accepted chan net.Conn
	closed   chan struct{}
	close    sync.Once
}

type socketKey struct{}

// Listen serves HTTP on sockets, and returns a listener of its WebSocket clients.
func Listen(sockets net.Listener, protocol Protocol, logger *zap.Logger) net.Listener {
	l := &listener{Listener: sockets, protocol: protocol, accepted: make(chan net.Conn), closed: make(chan struct{})}
	l.server = webserver.New(http.HandlerFunc(l.upgrade), webserver.DefaultStallTimeout, 0, logger)
	l.server.SetKeepAlivesEnabled(false)
	l.server.ConnContext = func(ctx context.Context, socket net.Conn) context.Context {
		return context.WithValue(ctx, socketKey{}, socket)
	}
	go func() {
		_ = l.server.Serve(sockets) // It ends only when the sockets are closed.
		_ = l.Close()
	}()
	return l
}

func (l *listener) upgrade(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != Path {
		http.Error(w, "Nothing is here; open a WebSocket to "+Path+".", http.StatusNotFound)
		return
	}
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: l.protocol.Names, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered.
	}
	ws.SetReadLimit(-1) // A message is read as a stream, under the protocol's own limits.
	socket, forwarded := r.Context().Value(socketKey{}).(net.Conn), false
	for name := range r.Header {
		forwarded = forwarded || webserver.IsForwardingHeader(name)
	}
	c := &conn{Conn: socket, ws: ws, text: l.protocol.Text, carrier: listen.Carrier{
		Socket: socket, Host: r.Host, Local: webserver.PeerOf(socket).IsLocalClient(r.Host, r.Header.Get("Origin"), forwarded),
	}}
	select {
	case l.accepted <- c:
	case <-l.closed:
		_ = ws.CloseNow()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close leaves the clients that were accepted connected.
func (l *listener) Close() error {
	l.close.Do(func() { close(l.closed) })
	return l.server.Close()
}
