package listen

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/pires/go-proxyproto"
	"go.uber.org/zap"
)

// A porch is a listener of pipes behind a door.
type porch struct {
	net.Listener
	t       *testing.T
	door    *door
	next    net.Conn
	clients []net.Conn
}

func (p *porch) Accept() (conn net.Conn, _ error) {
	if conn, p.next = p.next, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

// arrive returns the server's end, or nil if the client was refused.
func (p *porch) arrive() net.Conn {
	var client net.Conn
	client, p.next = net.Pipe()
	p.clients = append(p.clients, client)
	conn, _ := doorListener{p, p.door, zap.NewNop()}.Accept()
	return conn
}

func (p *porch) say(client int, conn net.Conn, size int) {
	go func() { _, _ = p.clients[client].Write(make([]byte, size)) }()
	must(io.ReadFull(conn, make([]byte, size)))
}

func (p *porch) expectClosed(want ...int) {
	p.t.Helper()
	var closed []int
	for i, client := range p.clients {
		if errors.Is(client.SetDeadline(time.Time{}), io.ErrClosedPipe) {
			closed = append(closed, i)
		}
	}
	if !slices.Equal(closed, want) {
		p.t.Fatalf("the clients %v are closed, want %v", closed, want)
	}
}

func TestOldestStrangerMakesRoom(t *testing.T) {
	p := &porch{t: t, door: &door{maxOpen: 10, maxStrangers: 2, maxBytes: 100}}
	Welcome(tls.Server(proxyproto.NewConn(p.arrive()), nil))
	p.arrive()
	p.arrive()
	p.expectClosed()
	p.arrive()
	p.expectClosed(1)
}

func TestConnectionsLeaveDescriptorsOver(t *testing.T) {
	p := &porch{t: t, door: &door{maxOpen: 2, maxStrangers: 10, maxBytes: 100}}
	first, stranger := p.arrive(), p.arrive()
	Welcome(first)
	Welcome(p.arrive())
	p.expectClosed(1)
	stranger.Close() // as its server would, which must not free a second place
	if p.arrive() != nil {
		t.Error("one too many was accepted")
	}
	p.expectClosed(1, 3)
	first.Close()
	p.arrive()
	p.expectClosed(0, 1, 3)
	if limit := descriptorLimit(); processDoor().maxOpen >= limit {
		t.Errorf("connections may take all %d descriptors", limit)
	}
}

func TestStrangersShareOneLimitOnBytes(t *testing.T) {
	p := &porch{t: t, door: &door{maxOpen: 10, maxStrangers: 10, maxBytes: 100}}
	quiet, known, answered, first, second := p.arrive(), p.arrive(), p.arrive(), p.arrive(), p.arrive()
	p.say(0, quiet, 10)
	p.say(1, known, 80)
	Welcome(known)
	p.say(1, known, 1000)
	p.say(2, answered, 80)
	Answered(answered)
	p.say(3, first, 80)
	p.expectClosed()
	p.say(4, second, 11)
	p.expectClosed(3)
	for _, conn := range []net.Conn{quiet, known, answered, first, second} {
		conn.Close()
	}
	if d := p.door; d.open != 0 || d.bytes != 0 || d.strangers.Len()+d.talkers.Len() != 0 {
		t.Errorf("the door still counts %d connections and %d bytes", d.open, d.bytes)
	}
}
