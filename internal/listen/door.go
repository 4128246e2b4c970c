package listen

import (
	"container/list"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/pires/go-proxyproto"
	"go.uber.org/zap"
)

// A stranger is a connection on which nobody has logged in. These bound all of
// them together, since each one's own limits mean little to who opens thousands.
const (
	maxStrangers     = 12_000
	maxStrangerBytes = 32 << 20
)

// A door counts connections. It makes room by closing the oldest stranger, so
// that whoever logs in promptly gets in, however many others are loitering.
type door struct {
	maxOpen, maxStrangers, maxBytes int

	mutex     sync.Mutex // guards the rest, and what the visitors say it does
	open      int
	bytes     int       // that strangers have sent
	strangers list.List // of *visitor, the oldest first
	talkers   list.List // those of them that have sent more than their share
}

// processDoor serves every listener, as they share the descriptors. It leaves some
// for the store, which cannot go on if it cannot open a file.
var processDoor = sync.OnceValue(func() *door {
	const mostReserved = 2048
	limit := descriptorLimit()
	return &door{maxOpen: limit - min(limit/4, mostReserved), maxStrangers: maxStrangers, maxBytes: maxStrangerBytes}
})

type doorListener struct {
	net.Listener
	door *door
	log  *zap.Logger
}

func (l doorListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		v := &visitor{Conn: socket, door: l.door, log: l.log}
		switch surplus := l.door.enter(v); surplus {
		case nil:
			return v, nil
		case v:
			v.turnAway("refused a connection: there are too many; raise the limit on open files")
		default:
			surplus.turnAway("closed the oldest connection that has not logged in, to make room")
			return v, nil
		}
	}
}

// enter returns who must leave for it, if anybody.
func (d *door) enter(v *visitor) (surplus *visitor) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.open++
	if v.asStranger = d.strangers.PushBack(v); d.open > d.maxOpen || d.strangers.Len() > d.maxStrangers {
		surplus = d.strangers.Front().Value.(*visitor)
		d.leave(surplus)
	}
	return surplus
}

// hear returns who must leave for the bytes that a stranger has sent.
func (d *door) hear(v *visitor, bytes int) (surplus []*visitor) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if v.asStranger == nil {
		return nil
	}
	d.bytes += bytes
	if v.bytes += bytes; v.asTalker == nil && v.bytes > d.maxBytes/d.maxStrangers {
		v.asTalker = d.talkers.PushBack(v)
	}
	for d.bytes > d.maxBytes && d.talkers.Len() > 0 {
		oldest := d.talkers.Front().Value.(*visitor)
		d.leave(oldest)
		surplus = append(surplus, oldest)
	}
	return surplus
}

// The caller of these three holds the mutex.

func (d *door) forgetBytes(v *visitor) {
	if v.asTalker != nil {
		d.talkers.Remove(v.asTalker)
	}
	d.bytes -= v.bytes
	v.bytes, v.asTalker = 0, nil
}

func (d *door) forgetStranger(v *visitor) {
	if d.forgetBytes(v); v.asStranger != nil {
		d.strangers.Remove(v.asStranger)
		v.asStranger = nil
	}
}

func (d *door) leave(v *visitor) {
	if d.forgetStranger(v); !v.left {
		v.left = true
		d.open--
	}
}

// A visitor is a socket that has come through a door.
type visitor struct {
	net.Conn
	door  *door
	log   *zap.Logger
	known atomic.Bool

	// The rest is guarded by the door's mutex.
	asStranger, asTalker *list.Element
	bytes                int
	left                 bool
}

func (v *visitor) Read(buffer []byte) (int, error) {
	n, err := v.Conn.Read(buffer)
	if n > 0 && !v.known.Load() {
		for _, surplus := range v.door.hear(v, n) {
			surplus.turnAway("closed a connection that has sent much and not logged in, to make room")
		}
	}
	return n, err
}

func (v *visitor) CloseWrite() error {
	if halves, ok := v.Conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (v *visitor) Close() error {
	v.tell((*door).leave)
	return v.Conn.Close()
}

func (v *visitor) turnAway(why string) {
	v.log.Warn(why, zap.Stringer("client", v.RemoteAddr()))
	_ = v.Conn.Close()
}

func (v *visitor) tell(change func(*door, *visitor)) {
	v.door.mutex.Lock()
	defer v.door.mutex.Unlock()
	change(v.door, v)
}

// Welcome says that somebody has logged in on the connection, so that it is never
// closed to make room.
func Welcome(conn net.Conn) {
	if v := strangerOn(conn); v != nil {
		v.known.Store(true)
		v.tell((*door).forgetStranger)
	}
}

// Answered says that nothing is held any more of what the connection has sent.
func Answered(conn net.Conn) {
	if v := strangerOn(conn); v != nil {
		v.tell((*door).forgetBytes)
	}
}

func strangerOn(conn net.Conn) *visitor {
	for {
		switch c := conn.(type) {
		case *visitor:
			if c.known.Load() {
				return nil
			}
			return c
		case interface{ NetConn() net.Conn }: // as TLS has
			conn = c.NetConn()
		case *proxyproto.Conn:
			conn = c.Raw()
		case Carried:
			conn = c.Carrier().Socket
		default:
			return nil
		}
	}
}
