package upstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern/broker/amqp/wire"
	"postern/message"
	"postern/pool"
)

// A cluster is scripted nodes behind a dialer, on pipes and a fake clock. A pipe
// has no buffer, so a node that does not read stalls a write at once.
type cluster struct {
	*testing.T
	*Dialer
	servers []*server
	log     *observer.ObservedLogs
}

// A server behaves as RabbitMQ does, as far as these tests look.
type server struct {
	mutex     sync.Mutex // guards all of it
	dead      bool
	frozen    chan struct{} // while not nil, nothing is read or written
	alarm     chan struct{} // while not nil, a connection that publishes is blocked
	frameMax  uint32
	onLogin   func(*session) bool                         // false ends the handshake
	onPublish func(s *session, d delivery) (handled bool) // otherwise it is acked
	sessions  []*session
	dials     []time.Time
	received  []message.Message
}

type session struct {
	server *server
	conn   net.Conn
	out    chan []byte
	ended  chan struct{}
	end    func()
	writes atomic.Int64 // that the client has made
	open   bool         // guarded by server.mutex
}

// A clientEnd is the dialer's end of a session's pipe.
type clientEnd struct {
	net.Conn
	session *session
}

func (c clientEnd) Write(data []byte) (int, error) {
	c.session.writes.Add(1)
	return c.Conn.Write(data)
}

type delivery struct {
	message.Message
	channel uint16
	tag     uint64
}

func run(t *testing.T, nodes int, test func(*cluster)) { runAs(t, "", nodes, test) }

func runAs(t *testing.T, userinfo string, nodes int, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		core, log := observer.New(zap.DebugLevel)
		c, byAddress := &cluster{T: t, log: log}, map[string]*server{}
		var urls []string
		for i := range nodes {
			address := fmt.Sprintf("node%d:5672", i)
			byAddress[address] = &server{frameMax: 131072}
			urls, c.servers = append(urls, "amqp://"+userinfo+address), append(c.servers, byAddress[address])
		}
		c.Dialer = must(NewDialer(urls, zap.New(core)))
		c.connect = func(_ context.Context, _, address string) (net.Conn, error) { return byAddress[address].accept() }
		c.turn.Store(uint32(nodes - 1))
		defer func() {
			c.Close()
			for _, s := range c.servers {
				s.kill()
			}
			time.Sleep(2 * closeTimeout) // the bubble fails the test if a goroutine is left
		}()
		test(c)
	})
}

func (s *server) locked(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
}

func read[T any](s *server, field *T) (value T) {
	s.locked(func() { value = *field })
	return value
}

func (s *server) accept() (net.Conn, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.dials = append(s.dials, time.Now()); s.dead {
		return nil, syscall.ECONNREFUSED
	}
	near, far := net.Pipe()
	n := &session{server: s, conn: far, out: make(chan []byte, 1<<16), ended: make(chan struct{})}
	n.end = sync.OnceFunc(func() {
		far.Close()
		close(n.ended)
	})
	s.sessions = append(s.sessions, n)
	go n.write()
	go n.serve()
	return clientEnd{near, n}, nil
}

func (s *server) kill() {
	s.locked(func() { s.dead = true })
	for _, n := range read(s, &s.sessions) {
		n.end()
	}
}

func (s *server) hold(gate *chan struct{}) (release func()) {
	held := make(chan struct{})
	s.locked(func() { *gate = held })
	return func() {
		s.locked(func() { *gate = nil })
		close(held)
	}
}

func (s *server) connections() (open int) {
	synctest.Wait()
	s.locked(func() {
		for _, n := range s.sessions {
			if n.open && !isClosed(n.ended) {
				open++
			}
		}
	})
	return open
}

func (n *session) pass(gate chan struct{}) {
	if gate != nil {
		select {
		case <-gate:
		case <-n.ended:
		}
	}
}

func (n *session) write() {
	for {
		var frames []byte
		select {
		case frames = <-n.out:
		case <-time.After(2 * time.Second):
			if !read(n.server, &n.open) {
				continue
			}
			frames = wire.AppendHeartbeat(nil)
		case <-n.ended:
			return
		}
		n.pass(read(n.server, &n.server.frozen))
		if _, err := n.conn.Write(frames); err != nil {
			n.end()
		}
	}
}

func (n *session) send(channel uint16, method wire.Method) {
	n.out <- wire.AppendMethod(nil, channel, method)
}

func (n *session) giveBack(d delivery) {
	returned := &wire.BasicReturn{ReplyCode: 312, ReplyText: "NO_ROUTE", Exchange: d.Exchange(), RoutingKey: d.RoutingKey()}
	n.out <- wire.AppendContent(wire.AppendMethod(nil, d.channel, returned), d.channel, d.Message, 131072)
}

func (n *session) Read(buffer []byte) (int, error) {
	n.pass(read(n.server, &n.server.frozen))
	return n.conn.Read(buffer)
}

func (n *session) serve() {
	defer n.end()
	reader := wire.NewReader(n)
	reader.SetMaxFrame(int(read(n.server, &n.server.frameMax)))
	if reader.ReadProtocolHeader() != nil {
		return
	}
	n.send(0, &wire.ConnectionStart{VersionMinor: 9, Mechanisms: "PLAIN", Locales: "en_US"})
	channels := map[uint16]*channelState{}
	for reader.Fill() == nil {
		for {
			frame, ok, err := reader.Next()
			if err != nil {
				return
			} else if !ok {
				break
			}
			n.pass(read(n.server, &n.server.frozen))
			if channels[frame.Channel] == nil {
				channels[frame.Channel] = new(channelState)
			}
			if !n.handle(frame, channels[frame.Channel]) {
				return
			}
		}
	}
}

type channelState struct {
	address       []byte
	builder       message.Builder
	tag           uint64
	transactional bool
}

func (n *session) handle(frame wire.Frame, state *channelState) bool {
	s := n.server
	switch frame.Type {
	case wire.FrameHeartbeat:
		return true
	case wire.FrameMethod:
		return n.answer(frame, state)
	case wire.FrameHeader:
		if alarm := read(s, &s.alarm); alarm != nil {
			n.send(0, &wire.ConnectionBlocked{Reason: "low on memory"})
			n.pass(alarm)
			n.send(0, &wire.ConnectionUnblocked{})
		}
		size, properties, _ := wire.ParseContentHeader(frame.Payload)
		state.builder.Start(state.address, properties, int(size))
	case wire.FrameBody:
		state.builder.Append(frame.Payload)
	}
	if state.builder.Missing() == 0 && !state.transactional {
		state.tag++
		d := delivery{state.builder.Finish(), frame.Channel, state.tag}
		s.locked(func() { s.received = append(s.received, d.Message) })
		if onPublish := read(s, &s.onPublish); onPublish == nil || !onPublish(n, d) {
			n.send(d.channel, &wire.BasicAck{DeliveryTag: d.tag})
		}
	}
	return true
}

func (n *session) answer(frame wire.Frame, state *channelState) bool {
	s := n.server
	switch m := must(wire.Decode(frame.Payload)).(type) {
	case *wire.ConnectionStartOK:
		if onLogin := read(s, &s.onLogin); onLogin != nil && !onLogin(n) {
			return false
		}
		capabilities, _ := m.ClientProperties.Get("capabilities")
		switch _, candid := capabilities.(message.Table).Get("authentication_failure_close"); {
		case strings.HasSuffix(m.Response, "\x00secret"):
			n.send(0, &wire.ConnectionTune{ChannelMax: 2047, FrameMax: read(s, &s.frameMax), Heartbeat: 60})
		case candid:
			n.send(0, &wire.ConnectionClose{ReplyCode: 403, ReplyText: "ACCESS_REFUSED - Login was refused"})
		default:
			time.Sleep(3 * time.Second)
			return false
		}
	case *wire.ConnectionOpen:
		if refusal, refused := strings.CutPrefix(m.VirtualHost, "refuse: "); refused {
			n.send(0, &wire.ConnectionClose{ReplyCode: 530, ReplyText: "NOT_ALLOWED - " + refusal})
			break
		}
		s.locked(func() { n.open = true })
		n.send(0, &wire.ConnectionOpenOK{})
	case *wire.ConnectionClose:
		n.send(0, &wire.ConnectionCloseOK{})
	case *wire.ChannelOpen:
		*state = channelState{}
		n.send(frame.Channel, &wire.ChannelOpenOK{})
	case *wire.ChannelClose:
		n.send(frame.Channel, &wire.ChannelCloseOK{})
	case *wire.ConfirmSelect:
		n.send(frame.Channel, &wire.ConfirmSelectOK{})
	case *wire.TxSelect:
		state.transactional = true
		n.send(frame.Channel, &wire.TxSelectOK{})
	case *wire.TxRollback:
		n.send(frame.Channel, &wire.TxRollbackOK{})
	case *wire.BasicPublish:
		state.address = message.New(message.Parts{Exchange: m.Exchange, RoutingKey: m.RoutingKey}).Address()
	}
	return true
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (c *cluster) script(onPublish func(*session, delivery) bool) {
	for _, s := range c.servers {
		s.locked(func() { s.onPublish = onPublish })
	}
}

func (c *cluster) logIn() *Conn { return must(c.dialAs(c.Context(), "/", "ann", "secret")) }

func (c *cluster) open(conn *Conn) *Channel {
	channel := must(conn.openChannel(c.Context()))
	c.Cleanup(channel.Close)
	return channel
}

func (c *cluster) want(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got %v, want %v", err, want)
	}
}

// within checks how much of the fake clock's time something takes.
func (c *cluster) within(limit time.Duration, do func()) {
	c.Helper()
	start := time.Now()
	if do(); time.Since(start) > limit {
		c.Fatalf("it took %v, more than %v", time.Since(start), limit)
	}
}

const timeout = 10 * time.Second

func compose(exchange, key string, properties message.Properties, body string) pool.Publishing {
	parts := message.Parts{Exchange: exchange, RoutingKey: key, Properties: must(properties.Append(nil)), Body: []byte(body)}
	return pool.Publishing{Message: message.New(parts), Mandatory: true}
}

func to(key string) pool.Publishing { return compose("", key, message.Properties{}, "x") }

func large(size int) pool.Publishing {
	return compose("", "q", message.Properties{}, strings.Repeat("x", size))
}

func publish(channel pool.Channel, batch ...pool.Publishing) (outcomes []error) {
	channel.Publish(time.Now().Add(timeout), batch)
	for _, p := range batch {
		outcomes = append(outcomes, p.Outcome)
	}
	return outcomes
}

func (c *cluster) wantEach(outcomes []error, wants ...error) {
	c.Helper()
	for i, want := range wants {
		if !errors.Is(outcomes[i], want) {
			c.Fatalf("message %d: got %v, want %v", i, outcomes[i], want)
		}
	}
}
