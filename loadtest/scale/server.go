//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

const (
	patience = server.Patience
	queue    = "scale"
)

// A subject is the server under test.
type subject struct{ server.Server }

func (s *subject) start(ctx context.Context) error {
	if err := s.Start(ctx); err != nil {
		return err
	}
	return s.WithChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(queue, true, false, false, false, nil)
		return err
	})
}

// url publishes to the queue, and ends in a query.
func (s *subject) url() string { return s.HTTPURL() + "/-/-/" + queue + "?" }

func (s *subject) crashAndRestart(ctx context.Context) error {
	s.Kill()
	killed := time.Now()
	if err := s.start(ctx); err != nil {
		return err
	}
	log.Printf("ready %s after SIGKILL", loadtest.Span(time.Since(killed)))
	return nil
}

// checkMemory prints the resident memory, and fails if that is over the limit.
func (s *subject) checkMemory(when string, limitMiB int64) error {
	memory, err := s.Memory()
	if err != nil {
		return err
	}
	log.Printf("%s: %d MiB resident, %d MiB at the peak", when, memory.Resident>>20, memory.Peak>>20)
	if memory.Resident > limitMiB<<20 {
		return fmt.Errorf("%s: over the limit of %d MiB", when, limitMiB)
	}
	return nil
}
