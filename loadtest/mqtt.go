package loadtest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/broker/mqtt/wire"
	"postern/loadtest/internal/bare"
)

// MQTT has one client publish to Options.MQTT and one subscribe, in version
// 3.1.1. With QoS 1 the subscriber's session is persistent, and latency runs to
// the PUBACK; with QoS 0 it runs to the delivery. Messages are numbered, and each
// must arrive once and in order.
type MQTT struct {
	Size int // of the body
	QoS  int
	// Window is how many messages may await their PUBACK or, with QoS 0, their
	// delivery: a broker may drop what a subscriber is too slow for.
	Window int
}

// Run implements [Workload].
func (w MQTT) Run(ctx context.Context, o Options) (result Result, err error) {
	err = errors.Join(o.validate(), within("the body size", w.Size, stampSize, 16<<10), within("the QoS", w.QoS, 0, 1),
		within("the window", w.Window, 1, 30_000))
	if err != nil {
		return result, err
	}
	name := "bench-" + rand.Text()
	subscriber, err := subscribeMQTT(o.MQTT, name, w.QoS)
	if err != nil {
		return result, err
	}
	defer func() { // A clean start ends the session.
		last, failure := connectMQTT(o.MQTT, name, true)
		if subscriber.Drop(); failure == nil {
			last.Drop()
		}
		err = errors.Join(err, failure)
	}()
	client, err := connectMQTT(o.MQTT, name+"-publisher", true)
	if err != nil {
		return result, err
	}
	defer client.Drop()
	p := w.newPublisher(client, subscriber, name)
	result, err = measure(ctx, o, []sender{func(abort context.Context, r *run, s *schedule) error {
		group, abort := errgroup.WithContext(abort)
		defer context.AfterFunc(abort, subscriber.Drop)()
		if w.QoS > 0 {
			group.Go(func() error { return subscriber.consume(r) })
		}
		group.Go(func() error { return AMQP{Unconfirmed: w.Window}.sender(p)(abort, r, s) })
		return group.Wait()
	}}, nil)
	if result.Copies = 1; err == nil && result.Consumed != result.Done {
		err = fmt.Errorf("%w: %d were confirmed and %d delivered", ErrUnaccounted, result.Done, result.Consumed)
	}
	return result, err
}

func connectMQTT(address, id string, cleanStart bool) (*bare.MQTT, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	conn, err := bare.Dial("tcp", target.Host, false)
	if err != nil {
		return nil, err
	}
	password, _ := target.User.Password()
	return bare.ConnectMQTT(conn, wire.Connect{Version: wire.V311, ClientID: id, CleanStart: cleanStart, User: target.User.Username(), Password: password})
}

// An mqttSubscriber checks the numbers of its messages.
type mqttSubscriber struct {
	*bare.MQTT
	received uint64
	ended    bool // the empty message that follows the last has come
	acks     []byte
}

func subscribeMQTT(address, name string, qos int) (*mqttSubscriber, error) {
	c, err := connectMQTT(address, name, qos == 0)
	if err != nil {
		return nil, err
	}
	return &mqttSubscriber{MQTT: c}, c.Subscribe(name[:12]+"/+", byte(qos))
}

func (s *mqttSubscriber) consume(r *run) error {
	for !s.ended {
		if err := s.SetReadDeadline(time.Now().Add(quiet + r.Duration)); err != nil {
			return err
		}
		if err := s.receive(r); err != nil {
			return fmt.Errorf("consuming: %w", err)
		}
	}
	return nil
}

// receive takes one read's messages, and acknowledges them in one write.
func (s *mqttSubscriber) receive(r *run) error {
	before := s.received
	s.acks = s.acks[:0]
	err := s.ReadOnce(func(packet wire.Packet) error {
		var p wire.Publish
		if err := packet.Publish(wire.V311, &p); err != nil || packet.Type != wire.TypePublish {
			return errors.Join(fmt.Errorf("expected a PUBLISH, and got %v", packet.Type), err)
		}
		if p.QoS > 0 {
			s.acks = wire.Ack{Type: wire.TypePuback, ID: p.ID}.Append(s.acks, wire.V311)
		}
		if s.ended = len(p.Payload) < stampSize; s.ended {
			return nil
		}
		if number := binary.LittleEndian.Uint64(p.Payload); number != s.received {
			return fmt.Errorf("%w: message %d came in the place of %d", ErrUnaccounted, number, s.received)
		}
		s.received++
		return nil
	})
	if s.received > before {
		r.count(&r.consumed, int64(s.received-before), r.now())
	}
	if err == nil && len(s.acks) > 0 {
		_, err = s.Write(s.acks)
	}
	return err
}

// An mqttPublisher writes slices of a cycle of packets that is encoded beforehand.
type mqttPublisher struct {
	*bare.MQTT
	workload    MQTT
	subscriber  *mqttSubscriber
	cycle, last []byte
	packetSize  int
	packets     uint64 // in the cycle; their ids count from 1
	sent, acked uint64
	early       map[uint64]bool // messages acknowledged before an older one
}

func (w MQTT) newPublisher(client *bare.MQTT, subscriber *mqttSubscriber, name string) *mqttPublisher {
	packet := wire.Publish{QoS: byte(w.QoS), Topic: []byte(name[:12] + "/m"), Payload: Messages{Size: w.Size}.body()}
	p := &mqttPublisher{MQTT: client, workload: w, subscriber: subscriber, packetSize: packet.Size(wire.V311), packets: uint64(2 * w.Window)}
	p.early = map[uint64]bool{}
	for range p.packets {
		packet.ID++
		p.cycle = packet.Append(p.cycle, wire.V311)
	}
	packet.Payload = nil
	p.last = packet.Append(nil, wire.V311)
	return p
}

func (p *mqttPublisher) batch() int {
	return min(batchBytes/p.packetSize+1, int(p.packets-p.sent%p.packets))
}

func (p *mqttPublisher) publish(origins []time.Duration) error {
	batch := p.cycle[int(p.sent%p.packets)*p.packetSize:][:len(origins)*p.packetSize]
	for body := p.packetSize - p.workload.Size; body < len(batch); body += p.packetSize {
		binary.LittleEndian.PutUint64(batch[body:], p.sent)
		p.sent++
	}
	_, err := p.Write(batch)
	return err
}

func (p *mqttPublisher) awaitConfirms(deadline time.Time, r *run, pending *unconfirmed) (err error) {
	before := p.acked
	if p.workload.QoS == 0 {
		if err = p.subscriber.SetReadDeadline(deadline); err == nil {
			err = p.subscriber.receive(r)
		}
		p.acked = p.subscriber.received
	} else if err = p.SetReadDeadline(deadline); err == nil {
		err = p.ReadOnce(p.takeAck)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || err == nil && p.acked == before {
		return nil
	}
	if err != nil {
		return err
	}
	now := r.now()
	r.count(&r.done, int64(p.acked-before), now)
	return pending.settle(p.acked, true, now)
}

func (p *mqttPublisher) takeAck(packet wire.Packet) error {
	ack, err := packet.Ack(wire.V311)
	if err != nil {
		return err
	}
	// RabbitMQ sorts a group of acks by id, so they are out of order where the ids wrap.
	ahead := (uint64(ack.ID) - 1 + p.packets - p.acked%p.packets) % p.packets
	if ack.Type != wire.TypePuback || p.acked+ahead >= p.sent || p.early[p.acked+ahead] {
		return fmt.Errorf("%w: %v answers no message that is outstanding", ErrUnaccounted, ack)
	}
	if ahead > 0 {
		p.early[p.acked+ahead] = true
		return nil
	}
	for p.acked++; p.early[p.acked]; p.acked++ {
		delete(p.early, p.acked)
	}
	return nil
}

func (p *mqttPublisher) finish() error {
	_, err := p.Write(p.last)
	return err
}
