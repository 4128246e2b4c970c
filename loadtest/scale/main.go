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
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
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
		checks = append(checks, func(s *server) error { return checkDelayed(ctx, s, *delayed, *delay) })
	}
	if *keys > 0 {
		checks = append(checks, func(s *server) error { return checkKeys(ctx, s, *keys) })
	}
	err := run(ctx, checks)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// A check gets a running server with an empty data directory.
type check func(*server) error

func run(ctx context.Context, checks []check) error {
	scratch, err := os.MkdirTemp("", "postern-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "postern")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "postern/cmd/postern").CombinedOutput(); err != nil {
		return fmt.Errorf("building the server: %w\n%s", err, output)
	}
	var failures error
	for i, check := range checks {
		s := &server{binary: binary, dataDir: filepath.Join(scratch, fmt.Sprint("data-", i))}
		if err := s.start(ctx); err != nil {
			return err
		}
		failures = errors.Join(failures, check(s))
		s.kill()
	}
	return failures
}
