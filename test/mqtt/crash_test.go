package mqtt_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/mqtt"
	"postern/broker/mqtt/wire"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
)

var powerCuts = flag.Int("cuts", 400, "number of simulated power cuts")

func TestSIGKILL(t *testing.T) {
	p := startProgram(t)
	w := newWorld(t, p.dial)
	for range 20 {
		var answers atomic.Int64
		last, process := 50+rand.Int64N(1000), p.command.Process
		w.work(func() {
			if answers.Add(1) == last {
				_ = process.Kill()
			}
		}, p.kill)
		p.start()
		w.checkRetained()
	}
	w.finish()
	t.Run("DUP", func(t *testing.T) { checkDuplicatesAfterKill(t, p) })
}

// checkDuplicatesAfterKill kills the server with a full window out, and more waiting.
func checkDuplicatesAfterKill(t *testing.T, p *program) {
	const window, backlog = 128, 300
	dial := dialer(p.dial)
	s, publisher := dial.connect("silent", false), dial.connect("", true)
	defer s.close()
	defer publisher.close()
	s.subscribe("backlog", 1)
	for id := range uint16(backlog) {
		publisher.output = (&wire.Publish{QoS: 1, ID: id + 1, Topic: []byte("backlog")}).Append(publisher.output, wire.V311)
	}
	for range backlog {
		publisher.next()
	}
	for range window {
		s.next()
	}
	check(t, errors.Join(s.err, publisher.err))
	p.kill()
	p.start()

	s = dial.connect("silent", false)
	defer s.close()
	for i := range backlog {
		var got wire.Publish
		packet := s.next()
		check(t, s.err)
		check(t, packet.Publish(wire.V311, &got))
		if s.ack(wire.TypePuback, got.ID); got.Duplicate != (i < window) {
			t.Errorf("message %d has DUP %t", i, got.Duplicate)
		}
	}
}

func TestPowerCuts(t *testing.T) {
	const cutsPerDisk = 10
	for seed := range uint64(*powerCuts / cutsPerDisk) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, random := &machine{t: t, disk: lossy.New()}, rand.New(rand.NewPCG(seed, 0))
				m.start()
				defer m.stop()
				w := newWorld(t, m.dial)
				for range cutsPerDisk {
					m.disk.StopAfter(random.IntN(80))
					w.work(func() {}, func() {
						m.disk = m.disk.CutPower(random)
						m.stop()
					})
					m.start()
					w.checkRetained()
				}
				w.finish()
			})
		})
	}
}

// A machine is a server on a disk that loses what was not synced.
type machine struct {
	t      *testing.T
	disk   *lossy.Disk
	broker *broker.Broker
	server *frontend.Server
}

func (m *machine) start() {
	var err error
	m.broker, err = broker.Open(broker.Config{
		FS: m.disk, AllowGuest: true, Store: store.Options{LogSize: 64 << 10, MemoryBudget: 32 << 10, BlockSize: 2 << 10},
	})
	check(m.t, err)
	m.server = mqtt.NewServer(m.broker, mqtt.Config{})
}

func (m *machine) stop() {
	check(m.t, m.server.Shutdown(context.Background()))
	_ = m.broker.Close() // It fails after a power cut.
}

type localPipe struct{ net.Conn }

func (localPipe) RemoteAddr() net.Addr { return &net.UnixAddr{} }

func (m *machine) dial() (net.Conn, error) {
	near, far := net.Pipe()
	m.server.ServeConn(localPipe{far})
	return near, nil
}

// A world is clients that outlive the server's crashes and keep to the protocol:
// they send again only what was not acknowledged.
type world struct {
	t           *testing.T
	dial        dialer
	publishers  []*publisher
	subscribers []*subscriber

	mu       sync.Mutex             // guards the rest
	received map[string]map[int]int // by group and topic: how often each number came
	progress chan struct{}
}

type publisher struct {
	topic       string
	qos         byte
	next        int   // the number of the next message
	packets     int   // tells the copies of one message of QoS 1 apart
	acked       int   // how many were
	unacked     []int // numbers, in order
	uncompleted []int
}

type subscriber struct {
	id, filter string
	taken      map[uint16]bool // QoS 2 messages that await their PUBREL
	last       map[string]int  // number of QoS 2, by topic
	seen       map[string]bool // bodies of QoS 1
}

func newWorld(t *testing.T, dial dialer) *world {
	w := &world{
		t: t, dial: dial, received: map[string]map[int]int{}, progress: make(chan struct{}, 1),
		publishers:  []*publisher{{topic: "t/once", qos: 2}, {topic: "t/retained", qos: 2}, {topic: "t/at-least-once", qos: 1}},
		subscribers: []*subscriber{{id: "alone", filter: "t/+"}, {id: "first", filter: "$share/g/t/+"}, {id: "second", filter: "$share/g/t/+"}},
	}
	for _, s := range w.subscribers {
		s.taken, s.last, s.seen = map[uint16]bool{}, map[string]int{}, map[string]bool{}
		c := dial.connect(s.id, false)
		c.subscribe(s.filter, 2)
		check(t, c.err)
		c.close()
	}
	for _, p := range w.publishers {
		c := dial.connect(p.topic, false)
		check(t, c.err)
		c.close()
	}
	return w
}

func (w *world) resume(id string) *connection {
	c := w.dial.connect(id, false)
	if c.err == nil && !c.sessionPresent {
		w.t.Errorf("the session of %s is gone", id)
	}
	return c
}

// work runs all clients until the publishers lose the server, which crash then ends for good.
func (w *world) work(onAnswer, crash func()) {
	var publishers, subscribers sync.WaitGroup
	// Publishers connect first, or the quickest could use up the disk's life before the others had begun.
	var connections []*connection
	for _, p := range w.publishers {
		connections = append(connections, w.resume(p.topic))
	}
	for _, s := range w.subscribers {
		subscribers.Go(func() { w.consume(s, w.resume(s.id)) })
	}
	for i, p := range w.publishers {
		publishers.Go(func() { p.publish(connections[i], 8, onAnswer) })
	}
	publishers.Wait()
	crash()
	subscribers.Wait()
}

// packetID is soon used again, so that a record that outstays its PUBREL shows.
func packetID(number int) uint16 { return uint16(number%16) + 1 }

// publish keeps a window of messages under way or, with none, finishes those that are.
func (p *publisher) publish(c *connection, window int, onAnswer func()) {
	defer c.close()
	send := func(number int, again bool) {
		p.packets++
		body := fmt.Sprint(number, p.packets, strings.Repeat(" ", number*37%300))
		c.output = (&wire.Publish{
			QoS: p.qos, Duplicate: again, Retain: p.topic == "t/retained", ID: packetID(number), Topic: []byte(p.topic), Payload: []byte(body),
		}).Append(c.output, wire.V311)
	}
	for _, number := range p.uncompleted {
		c.ack(wire.TypePubrel, packetID(number))
	}
	for _, number := range p.unacked {
		send(number, true)
	}
	for c.err == nil && window+len(p.unacked)+len(p.uncompleted) > 0 {
		for ; len(p.unacked)+len(p.uncompleted) < window; p.next++ {
			send(p.next, false)
			p.unacked = append(p.unacked, p.next)
		}
		switch c.next().Type {
		case wire.TypePubrec:
			p.uncompleted = append(p.uncompleted, p.unacked[0])
			c.ack(wire.TypePubrel, packetID(p.unacked[0]))
			fallthrough
		case wire.TypePuback:
			p.unacked, p.acked = p.unacked[1:], p.acked+1
			onAnswer()
		case wire.TypePubcomp:
			p.uncompleted = p.uncompleted[1:]
		}
	}
}

func numberOf(p *wire.Publish) int {
	digits, _, _ := strings.Cut(string(p.Payload), " ")
	number, _ := strconv.Atoi(digits)
	return number
}

func (w *world) consume(s *subscriber, c *connection) {
	defer c.close()
	for packet := c.next(); c.err == nil; packet = c.next() {
		if packet.Type == wire.TypePubrel {
			release, _ := packet.Ack(wire.V311)
			delete(s.taken, release.ID)
			c.ack(wire.TypePubcomp, release.ID)
			continue
		}
		var p wire.Publish
		if err := packet.Publish(wire.V311, &p); err != nil {
			w.t.Error(err)
		}
		topic, number := string(p.Topic), numberOf(&p)
		if p.QoS == 1 {
			c.ack(wire.TypePuback, p.ID)
			w.checkDuplicate(s, &p)
		} else {
			if c.ack(wire.TypePubrec, p.ID); s.taken[p.ID] {
				continue
			}
			if number < s.last[topic] && s.id == "alone" {
				w.t.Errorf("%s: %d came after %d", topic, number, s.last[topic])
			}
			s.taken[p.ID], s.last[topic] = true, number
		}
		w.count(s.filter+" "+topic, number, p.QoS)
	}
}

// checkDuplicate cannot ask the converse, as a crash loses what is on its way.
func (w *world) checkDuplicate(s *subscriber, p *wire.Publish) {
	if s.seen[string(p.Payload)] && !p.Duplicate && s.id == "alone" {
		w.t.Errorf("%d came again without DUP", numberOf(p))
	}
	s.seen[string(p.Payload)] = true
}

func (w *world) count(stream string, number int, qos byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.received[stream] == nil {
		w.received[stream] = map[int]int{}
	}
	if w.received[stream][number]++; qos == 2 && w.received[stream][number] > 1 {
		w.t.Errorf("%s: %d was delivered twice", stream, number)
	}
	select {
	case w.progress <- struct{}{}:
	default:
	}
}

func (w *world) checkRetained() {
	p := w.publishers[1]
	if p.acked == 0 {
		return
	}
	c := w.dial.connect("", true)
	defer c.close()
	c.subscribe(p.topic, 0)
	var retained wire.Publish
	packet := c.next()
	check(w.t, c.err)
	if err := packet.Publish(wire.V311, &retained); err != nil || !retained.Retain || numberOf(&retained) < p.acked-1 {
		w.t.Errorf("%d is retained, and %d was acknowledged (%v)", numberOf(&retained), p.acked-1, err)
	}
}

// finish checks that every message has reached the one subscriber, and the group.
func (w *world) finish() {
	for _, p := range w.publishers {
		p.publish(w.resume(p.topic), 0, func() {})
	}
	var subscribers sync.WaitGroup
	defer subscribers.Wait()
	timedOut := make(chan struct{}, len(w.subscribers))
	for _, s := range w.subscribers {
		c := w.resume(s.id)
		defer c.close()
		subscribers.Go(func() {
			w.consume(s, c)
			timedOut <- struct{}{}
		})
	}
	for w.missing() != "" {
		select {
		case <-w.progress:
		case <-timedOut:
			w.t.Fatal(w.missing())
		}
	}
	if slices.ContainsFunc(w.publishers, func(p *publisher) bool { return p.acked == 0 }) {
		w.t.Fatal("a publisher never had an answer")
	}
	w.t.Logf("%d messages of QoS 2 and %d of QoS 1", w.publishers[0].next+w.publishers[1].next, w.publishers[2].next)
}

func (w *world) missing() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.publishers {
		for _, s := range w.subscribers {
			if got := len(w.received[s.filter+" "+p.topic]); got != p.next {
				return fmt.Sprintf("%s got %d of the %d messages of %s", s.filter, got, p.next, p.topic)
			}
		}
	}
	return ""
}
