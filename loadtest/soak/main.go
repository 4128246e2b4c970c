//go:build linux

// Soak keeps the real program under a steady load on every protocol, from clients
// that come and go. It fails if a message is unaccounted for, or if goroutines,
// descriptors, memory or disk do not level off.
//
// It loads only a server that it runs on loopback, and measures no speed.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"postern/loadtest/internal/server"
)

func main() {
	log.SetFlags(0)
	duration := flag.Duration("duration", 20*time.Minute, "how long the load lasts; under 10m is too short for the store to level off")
	rate := flag.Int("rate", 1000, "messages offered each second; every receiver gets them all")
	flag.Parse()
	if *duration < time.Second || *rate < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *duration, *rate)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, duration time.Duration, rate int) error {
	scratch, err := os.MkdirTemp("", "postern-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// Keys must expire within the warm-up for memory to level off.
	s := &server.Server{DataDir: filepath.Join(scratch, "data"), Flags: []string{"--idempotency-window", "30s"}}
	if s.Binary, err = server.Build(ctx, scratch); err != nil {
		return err
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	defer s.Kill()
	if err := s.WithChannel(declareQueues); err != nil {
		return err
	}
	l, err := newLoad(ctx, s)
	if err != nil {
		return err
	}
	w, err := newWatch(s)
	if err != nil {
		return err
	}
	if err := l.run(ctx, duration, rate, func(ctx context.Context) error { return w.follow(ctx, duration) }); err != nil {
		return err
	}
	l.print(os.Stdout)
	return errors.Join(w.judge(ctx, os.Stdout), s.WithChannel(checkQueuesEmpty))
}
