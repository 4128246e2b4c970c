package mqtt_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/frontend"
	"postern/broker/mqtt"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
)

// A fixture is a server on a disk in memory, with a fake clock and pipes for sockets.
type fixture struct {
	t       *testing.T
	version byte
	config  mqtt.Config
	disk    *lossy.Disk
	broker  *broker.Broker
	server  *frontend.Server
	clients map[string]*client
	peer    net.IP // of the next client
	line    string // of the script
}

func withServer(t *testing.T, version byte, config mqtt.Config, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, version: version, config: config, disk: lossy.New(), peer: net.IPv6loopback}
		f.start()
		defer f.stop()
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) start() {
	var err error
	f.broker, err = broker.Open(broker.Config{FS: f.disk, AllowGuest: true, MaxMessageSize: 1 << 20, Store: store.Options{LogSize: 1 << 20}})
	f.must(err)
	f.server, f.clients = mqtt.NewServer(f.broker, f.config), map[string]*client{}
	synctest.Wait()
}

func (f *fixture) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	f.must(f.server.Shutdown(ctx))
	_ = f.broker.Close() // After a power cut it fails.
}

func (f *fixture) crash() {
	next := f.disk.CutPower(rand.New(rand.NewPCG(1, 2)))
	f.stop()
	f.disk = next
	f.start()
}

func (f *fixture) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// addUser gives a user, whose password is their name, everything in a vhost.
func (f *fixture) addUser(name, vhost string) {
	f.must(f.broker.PutVHost(broker.VHostSpec{Name: vhost}))
	f.must(f.broker.PutUser(auth.NewUser(name, name)))
	f.must(f.broker.PutPermission(auth.Permission{User: name, VHost: vhost, Configure: ".*", Write: ".*", Read: ".*"}))
}

// channel returns one such as an AMQP client has.
func (f *fixture) channel() (*broker.Connection, *broker.Channel) {
	connection, err := f.broker.Connect(broker.Client{User: "guest", VHost: "/"})
	f.must(err)
	ch, err := connection.OpenChannel(1)
	f.must(err)
	return connection, ch
}

func (f *fixture) expectQueues(names ...string) {
	f.t.Helper()
	queues := f.broker.Queues("/")
	for _, name := range names {
		if f.broker.Queue("/", name) == nil {
			f.t.Fatalf("there is no queue %s", name)
		}
	}
	if len(queues) != len(names) {
		f.t.Fatalf("there are %d queues, not just %q", len(queues), names)
	}
}

type client struct {
	socket  net.Conn
	closed  atomic.Bool
	reading chan struct{} // the reader waits while this is full

	mu    sync.Mutex // guards inbox
	inbox [][]byte
}

type socketFrom struct {
	net.Conn
	peer net.IP
}

func (s socketFrom) RemoteAddr() net.Addr { return &net.TCPAddr{IP: s.peer} }

func (f *fixture) dial(name string) *client {
	near, far := net.Pipe()
	c := &client{socket: near, reading: make(chan struct{}, 1)}
	f.clients[name] = c
	f.server.ServeConn(socketFrom{far, f.peer})
	go c.read()
	return c
}

func (c *client) read() {
	defer c.closed.Store(true)
	source := bufio.NewReader(c.socket)
	for {
		first, _ := source.ReadByte()
		size, err := binary.ReadUvarint(source)
		if err != nil {
			return
		}
		body := make([]byte, size)
		if _, err := io.ReadFull(source, body); err != nil {
			return
		}
		c.reading <- struct{}{}
		<-c.reading
		c.mu.Lock()
		c.inbox = append(c.inbox, append([]byte{first}, counted(body)...))
		c.mu.Unlock()
	}
}

// send returns when the server has done all that it can, even if that is nothing.
func (c *client) send(data []byte) {
	go func() { _, _ = c.socket.Write(data) }()
	synctest.Wait()
}

// next returns nil if nothing has come.
func (c *client) next() (packet []byte) {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.inbox) > 0 {
		packet, c.inbox = c.inbox[0], c.inbox[1:]
	}
	return packet
}
