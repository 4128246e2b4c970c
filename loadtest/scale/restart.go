//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

const (
	timesSooner = 20
	// checkpointCycle is about how many messages come between two checkpoints. A restart
	// replays those since the last, so each round ends at another point of the cycle.
	checkpointCycle = 400_000
)

// A crasher is a broker that can be killed and started again.
type crasher interface {
	amqpAddress() string
	kill() error
	// revive starts the broker, and returns when the probe first succeeds.
	revive(ctx context.Context, probe func() error) (time.Time, error)
}

func checkRestart(ctx context.Context, s *subject) (err error) {
	small, large := plainBacklog, plainBacklog
	small.count, large.count = scaled(1_000_000), scaled(10_000_000)
	type contender struct {
		crasher
		backlog
		times []time.Duration
	}
	contenders := []*contender{{s, small, nil}, {s, large, nil}}
	if peer := rabbitMQ(*peerNode); peer != 0 {
		if peer.script("pid") == nil {
			return fmt.Errorf("RabbitMQ's node %d is in use; choose another with -rabbitmq", peer)
		}
		defer func() { err = errors.Join(err, peer.script("stop")) }()
		if err := peer.script("start"); err != nil {
			return err
		}
		contenders = append(contenders, &contender{peer, small, nil})
	}
	for round := range *rounds {
		for _, c := range contenders {
			b := c.backlog
			b.count += scaled(checkpointCycle) * round / *rounds
			took, err := timeRestart(ctx, c.crasher, b)
			if err != nil {
				return err
			}
			c.times = append(c.times, took)
		}
	}
	median := func(i int) time.Duration { return slices.Sorted(slices.Values(contenders[i].times))[*rounds/2] }
	spread := func(i int) string {
		times := contenders[i].times
		return fmt.Sprintf("%s (%s to %s)", loadtest.Span(median(i)), loadtest.Span(slices.Min(times)), loadtest.Span(slices.Max(times)))
	}
	const load = "Ready after SIGKILL, with "
	if len(contenders) > 2 {
		s.row(load+small.String(), fmt.Sprintf("%s, %.0f× sooner than a RabbitMQ classic queue's %s", loadtest.Span(median(0)),
			float64(median(2))/float64(median(0)), loadtest.Span(median(2))), fmt.Sprint(timesSooner, "× sooner"), median(0)*timesSooner <= median(2))
	}
	s.row(load+large.String(), spread(1), "a tenth's "+spread(0), median(1) <= median(0))
	return nil
}

// timeRestart kills a broker at the last confirm of a fill. It is ready once the
// queue has every message and delivers one.
func timeRestart(ctx context.Context, broker crasher, b backlog) (time.Duration, error) {
	if _, err := b.fill(broker.amqpAddress()); err != nil {
		return 0, err
	}
	if err := broker.kill(); err != nil {
		return 0, err
	}
	with := func(use func(*amqp.Channel) error) error {
		return server.WithChannel("amqp://"+broker.amqpAddress(), use)
	}
	start := time.Now()
	ready, err := broker.revive(ctx, func() error {
		return with(func(channel *amqp.Channel) error {
			if err := expectLength(channel, backlogQueue, b.count); err != nil {
				return err
			}
			if _, found, err := channel.Get(backlogQueue, true); !found {
				return cmp.Or(err, errors.New("the queue delivers nothing"))
			}
			return nil
		})
	})
	if err != nil {
		return 0, err
	}
	return ready.Sub(start), with(func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(backlogQueue, false, false, false)
		return err
	})
}

func (s *subject) amqpAddress() string { return s.AMQP }

func (s *subject) kill() error {
	s.Kill()
	return nil
}

func (s *subject) revive(ctx context.Context, probe func() error) (time.Time, error) {
	err := s.Start(ctx)
	if err == nil {
		err = probe()
	}
	return time.Now(), err
}

// A rabbitMQ is the number of a node of scripts/rabbitmq-peer.
type rabbitMQ int

func (r rabbitMQ) script(action string) error {
	output, err := exec.Command("scripts/rabbitmq-peer", action, strconv.Itoa(int(r))).CombinedOutput()
	if err != nil {
		return fmt.Errorf("rabbitmq-peer %s: %w\n%s", action, err, output)
	}
	return nil
}

func (r rabbitMQ) amqpAddress() string { return fmt.Sprintf("127.0.0.1:2%d000", r) }

func (r rabbitMQ) kill() error { return r.script("kill") }

// revive does not count the time that the script takes to notice the node, and
// outlasts the script's patience.
func (r rabbitMQ) revive(ctx context.Context, probe func() error) (time.Time, error) {
	started := make(chan error)
	go func() { started <- r.script("start") }()
	err := eventually(ctx, 10*patience, probe)
	ready := time.Now()
	if failure := <-started; err != nil {
		return ready, errors.Join(err, failure)
	}
	return ready, nil
}
