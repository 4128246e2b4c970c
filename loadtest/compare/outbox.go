//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"postern"
	"postern/broker"
	"postern/loadtest"
	"postern/loadtest/internal/server"
)

var posternOutbox = contender{name: "outbox", server: &service{start: startOutbox}, http: true}

// startOutbox gives Postern an upstream that is down, except between runs.
func startOutbox(l *lab) (*endpoints, error) {
	placeholder, err := net.Listen("tcp", server.FreePort)
	if err != nil {
		return nil, err
	}
	defer placeholder.Close() // not sooner, or the gateway might take its port
	upstream := placeholder.Addr().String()
	s := &server.Server{Listeners: gatewayAlone, Flags: []string{"--outbox", "--upstream", "amqp://guest:guest@" + upstream}, Muted: zap.WarnLevel}
	if err := l.serve("outbox", s); err != nil {
		return nil, err
	}
	return &endpoints{http: "http://" + s.HTTP + anyQueue, pids: []int{s.PID()}, check: func(result loadtest.Result) error {
		return drainOutbox(filepath.Join(l.scratch, "outbox-upstream"), upstream, result.Done)
	}}, nil
}

// drainOutbox is the upstream for as long as it takes to count what was accepted.
func drainOutbox(dir, address string, accepted int64) (err error) {
	const poll, longestSilence = 10 * time.Millisecond, 30 * time.Second
	queue, definitions := filepath.Base(anyQueue), dir+".json"
	if err := os.WriteFile(definitions, fmt.Appendf(nil, `{"queues": [{"name": %q}]}`, queue), 0o600); err != nil {
		return err
	}
	upstream, err := postern.Start(postern.Config{AMQP: []string{address}, DataDir: dir, Definitions: definitions})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, upstream.Close(), os.RemoveAll(dir)) }()
	connection, err := upstream.Broker().Connect(broker.Client{VHost: "/", Internal: true})
	if err != nil {
		return err
	}
	channel, err := connection.OpenChannel(1)
	if err != nil {
		return err
	}
	var arrived int64
	first, last := time.Now(), time.Now()
	// A quiet second at the end lets the last confirms out, and a surplus show.
	for ; time.Since(last) < time.Second || arrived < accepted && time.Since(last) < longestSilence; time.Sleep(poll) {
		status, err := channel.DeclareQueue(broker.QueueSpec{Name: queue, Passive: true})
		if err != nil {
			return err
		}
		if arrived == 0 {
			first = time.Now()
		}
		if int64(status.Messages) > arrived {
			arrived, last = int64(status.Messages), time.Now()
		}
	}
	if arrived != accepted {
		return fmt.Errorf("%w: the outbox accepted %d and forwarded %d", loadtest.ErrUnaccounted, accepted, arrived)
	}
	log.Printf("the outbox drained %d messages in %v", arrived, last.Sub(first).Round(poll))
	return nil
}
