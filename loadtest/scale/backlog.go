//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	"postern/loadtest"
	"postern/loadtest/internal/bare"
	"postern/message"
)

const (
	restLimitMiB = 64
	peakLimitMiB = 256
	// numberSize is how much of a body holds the message's number.
	numberSize   = 8
	backlogQueue = "backlog"
)

// A backlog is a queue of numbered messages.
type backlog struct {
	kind        string
	count, size int
	properties  message.Properties
	priorities  int // if set, the messages take turns at them
	arguments   amqp.Table
	expires     bool // into the subject's queue, which is the one to drain
	timed       bool // draining must be no slower than filling
}

var (
	persistent       = message.Properties{DeliveryMode: message.Persistent}
	plainBacklog     = backlog{kind: "persistent messages of 16 B", count: 100_000_000, size: 16, properties: persistent, timed: true}
	transientBacklog = backlog{kind: "transient messages of 16 B", count: 20_000_000, size: 16}
	largeBacklog     = backlog{kind: "messages of 1 MiB", count: 2000, size: 1 << 20, properties: persistent}
	priorityBacklog  = backlog{
		kind: "messages of 16 B in ten priorities", count: 20_000_000, size: 16, properties: persistent,
		priorities: 10, arguments: amqp.Table{"x-max-priority": 10},
	}
	ttlBacklog = backlog{
		kind: "messages of 16 B with a TTL, and the queue's too", count: 20_000_000, size: 16,
		properties: message.Properties{DeliveryMode: message.Persistent, Expiration: "3600000"}, arguments: amqp.Table{"x-message-ttl": 7_200_000},
	}
	expiredBacklog = backlog{
		kind: "messages of 16 B that expire into another queue", count: 5_000_000, size: 16, properties: persistent, expires: true,
		arguments: amqp.Table{"x-message-ttl": 5000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue},
	}
)

func (b backlog) String() string { return number(b.count) + " " + b.kind }

func (b backlog) check(ctx context.Context, s *subject) error {
	b.count = scaled(b.count)
	filling, err := b.fill(s.AMQP)
	if err != nil {
		return err
	}
	holder := backlogQueue
	if b.expires {
		holder = queue
	}
	if err := eventually(ctx, 5*patience, func() error { return s.expectLength(holder, b.count) }); err != nil {
		return err
	}
	s.atRest(b.String()+", at rest", restLimitMiB)
	draining, err := b.drain(s.AMQP, holder)
	if err != nil {
		return err
	}
	s.peak("The same, filled and drained, each once and in order")
	if b.timed {
		rate := func(d time.Duration) string { return loadtest.Number(float64(b.count)/d.Seconds()) + "/s" }
		s.row("The same, drained", rate(draining), "filled at "+rate(filling), draining <= filling)
	}
	return s.expectLength(holder, 0)
}

// fill declares the queue, publishes as fast as the broker reads, and awaits every confirm.
func (b backlog) fill(address string) (time.Duration, error) {
	if err := declare("amqp://"+address, backlogQueue, b.arguments); err != nil {
		return 0, err
	}
	l, err := openLink(address, &wire.ConfirmSelect{})
	if err != nil {
		return 0, err
	}
	defer l.Close()
	cycle, numberAt, err := b.encode(l)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	go func() { // If a write fails, so does the wait for confirms.
		for sent := 0; sent < b.count; {
			batch := min(len(numberAt), b.count-sent)
			for _, at := range numberAt[:batch] {
				binary.LittleEndian.PutUint64(cycle[at:], uint64(sent))
				sent++
			}
			if _, err := l.Write(cycle[:len(cycle)/len(numberAt)*batch]); err != nil {
				return
			}
		}
	}()
	for confirmed := uint64(0); confirmed < uint64(b.count); {
		frame, err := l.nextFrame()
		if err == nil && frame.Type == wire.FrameMethod {
			confirmed, _, err = wire.ParseAck(frame.Payload)
		}
		if err != nil {
			return 0, fmt.Errorf("filling: %w", err)
		}
	}
	return time.Since(start), nil
}

// encode returns the frames of some messages, all of one size, and where each body begins.
func (b backlog) encode(l link) (cycle []byte, numberAt []int, _ error) {
	body, properties := make([]byte, b.size), b.properties
	rand.Read(body)
	bodyFrames := (b.size-1)/(l.FrameMax-wire.FrameOverhead) + 1
	for len(cycle) < 256<<10 {
		for i := range max(b.priorities, 1) {
			properties.Priority = uint8(min(i+1, b.priorities)) // Leaving out a 0 would change the size.
			encoded, err := properties.Append(nil)
			if err != nil {
				return nil, nil, err
			}
			cycle = l.AppendPublish(cycle, "", backlogQueue, message.New(message.Parts{Properties: encoded, Body: body}))
			numberAt = append(numberAt, len(cycle)-1-(bodyFrames-1)*wire.FrameOverhead-b.size)
		}
	}
	return cycle, numberAt, nil
}

// due returns the number of the message that a consumer must get in this place.
func (b backlog) due(place int) int {
	if b.priorities == 0 {
		return place
	}
	each := b.count / b.priorities
	return place%each*b.priorities + b.priorities - 1 - place/each
}

// receive takes the message in this place.
func (b backlog) receive(l link, place int) error {
	start, err := l.nextBody(b.size)
	if got := int(binary.LittleEndian.Uint64(start[:])); err == nil && got != b.due(place) {
		return fmt.Errorf("%w: message %d came in the place of %d", loadtest.ErrUnaccounted, got, b.due(place))
	}
	return err
}

// drain consumes and acknowledges every message.
func (b backlog) drain(address, name string) (time.Duration, error) {
	const prefetch, ackEvery = 20_000, 1000
	start := time.Now()
	l, err := openLink(address, &wire.BasicQos{PrefetchCount: prefetch}, &wire.BasicConsume{Queue: name})
	if err != nil {
		return 0, err
	}
	defer l.Close()
	for taken := 1; taken <= b.count; taken++ {
		if err = b.receive(l, taken-1); err == nil && (taken%ackEvery == 0 || taken == b.count) {
			_, err = l.Write(wire.AppendAck(nil, bare.Channel, uint64(taken), true))
		}
		if err != nil {
			return 0, fmt.Errorf("draining: %w", err)
		}
	}
	_, err = l.Call[*wire.ChannelCloseOK](&wire.ChannelClose{ReplyCode: 200})
	return time.Since(start), err
}

func checkUnacked(ctx context.Context, s *subject) error {
	const channelLimit = 262_144 // as docs/limits.md gives it
	b := backlog{kind: "messages of 4 KiB", count: scaled(400_000), size: 4 << 10, properties: persistent}
	held := min(b.count, channelLimit)
	if _, err := b.fill(s.AMQP); err != nil {
		return err
	}
	l, err := openLink(s.AMQP, &wire.BasicConsume{Queue: backlogQueue})
	if err != nil {
		return err
	}
	defer l.Close()
	for place := range held {
		if err := b.receive(l, place); err != nil {
			return err
		}
	}
	s.atRest(fmt.Sprintf("%v, of which a consumer with unlimited prefetch holds %s unacknowledged", b, number(held)), restLimitMiB)
	if err := errors.Join(s.expectLength(backlogQueue, b.count-held), l.Close()); err != nil {
		return err
	}
	if err := eventually(ctx, patience, func() error { return s.expectLength(backlogQueue, b.count) }); err != nil {
		return err
	}
	if _, err := b.drain(s.AMQP, backlogQueue); err != nil {
		return err
	}
	s.peak("The same, filled, held, requeued and drained in order")
	return s.expectLength(backlogQueue, 0)
}
