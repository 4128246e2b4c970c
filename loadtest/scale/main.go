//go:build linux

// Scale checks that the real program holds a million delayed messages and ten
// million idempotency keys in the memory promised, and through a SIGKILL.
//
// It loads only a server that it runs on loopback, and measures no speed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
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
	delayed := flag.Int("delayed", 1_000_000, "how many messages to delay; 0 skips the check")
	delay := flag.Duration("delay", 20*time.Second, "when the first is due; filling and restarting must take less")
	keys := flag.Int64("keys", 10_000_000, "how many idempotency keys to use; 0 skips the check")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var checks []check
	if *delayed > 0 {
		checks = append(checks, func(s *subject) error { return checkDelayed(ctx, s, *delayed, *delay) })
	}
	if *keys > 0 {
		checks = append(checks, func(s *subject) error { return checkKeys(ctx, s, *keys) })
	}
	err := run(ctx, checks)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// A check gets a running server with an empty data directory.
type check func(*subject) error

func run(ctx context.Context, checks []check) error {
	scratch, err := os.MkdirTemp("", "postern-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, err := server.Build(ctx, scratch)
	if err != nil {
		return err
	}
	var failures error
	for i, check := range checks {
		s := &subject{server.Server{Binary: binary, DataDir: filepath.Join(scratch, fmt.Sprint("data-", i)), Flags: []string{"--idempotency-window", "1h"}}}
		if err := s.start(ctx); err != nil {
			return err
		}
		failures = errors.Join(failures, check(s))
		s.Kill()
	}
	return failures
}
