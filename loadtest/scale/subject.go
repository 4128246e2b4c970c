//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

const (
	patience = server.Patience
	queue    = "scale"
	// restTime is how long a server has had no work when it is measured at rest.
	restTime = 10 * time.Second
)

// A subject is the server under test, and the limits that it has missed.
type subject struct {
	server.Server
	misses error
}

// start returns once the server has the queue.
func (s *subject) start(ctx context.Context) error {
	if err := s.Start(ctx); err != nil {
		return err
	}
	return declare(s.AMQPURL(), queue, nil)
}

func declare(url, name string, arguments amqp.Table) error {
	return server.WithChannel(url, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
}

// expectLength fails unless a queue has this many ready messages.
func expectLength(channel *amqp.Channel, name string, want int) error {
	state, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
	if err == nil && state.Messages != want {
		err = fmt.Errorf("%w: the queue has %d, not %d", loadtest.ErrUnaccounted, state.Messages, want)
	}
	return err
}

func (s *subject) expectLength(name string, want int) error {
	return s.WithChannel(func(channel *amqp.Channel) error { return expectLength(channel, name, want) })
}

// url publishes to the queue, and ends in a query.
func (s *subject) url() string { return s.HTTPURL() + "/-/-/" + queue + "?" }

// crash returns the words for a row about the server that it has started again.
func (s *subject) crash(ctx context.Context) (string, error) {
	s.Kill()
	killed := time.Now()
	err := s.start(ctx)
	return "ready " + loadtest.Span(time.Since(killed)) + " after SIGKILL", err
}

// row prints a measurement. A miss fails the case, which goes on all the same.
func (s *subject) row(load, measured, limit string, met bool) {
	result := "met"
	if !met {
		result, s.misses = "**missed**", errors.Join(s.misses, fmt.Errorf("%s: %s, against a limit of %s", load, measured, limit))
	}
	fmt.Printf("| %s | %s | %s | %s |\n", load, measured, limit, result)
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20)) }

func number(n int) string { return loadtest.Number(float64(n)) }

// resident prints a row for the memory now.
func (s *subject) resident(load string, limitMiB int64) {
	memory, err := s.Memory()
	s.misses = errors.Join(s.misses, err)
	s.row(load, mebibytes(memory.Resident)+" (peak "+mebibytes(memory.Peak)+")", mebibytes(limitMiB<<20), err == nil && memory.Resident <= limitMiB<<20)
}

// atRest is like resident, after a time without work.
func (s *subject) atRest(load string, limitMiB int64) {
	time.Sleep(restTime)
	s.resident(load, limitMiB)
}

// peak prints a row for the most memory that the process has had.
func (s *subject) peak(load string) {
	memory, err := s.Memory()
	s.misses = errors.Join(s.misses, err)
	s.row(load, "peak "+mebibytes(memory.Peak), mebibytes(peakLimitMiB<<20), err == nil && memory.Peak <= peakLimitMiB<<20)
}

// eventually repeats a probe until it succeeds, and otherwise returns its last error.
func eventually(ctx context.Context, within time.Duration, probe func() error) error {
	for deadline := time.Now().Add(within); ; time.Sleep(20 * time.Millisecond) {
		if err := probe(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
