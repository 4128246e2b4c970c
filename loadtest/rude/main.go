//go:build linux

// Rude checks the real program's guards against clients that misbehave, on every
// listener. Each must be refused or held back, while a good client of the same
// listener keeps half its rate and the server stays within 512 MiB.
//
// It loads only a server that it runs on loopback, and prints a Markdown table.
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
	"regexp"
	"syscall"
	"time"

	"go.uber.org/zap"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

const memoryCap = 512 << 20

var (
	only      = flag.String("run", "", "a regular expression for the rows to run, as LISTENER/CLIENT")
	measure   = flag.Duration("measure", time.Second, "how long each rate is measured")
	leastRate = flag.Float64("least", 0.5, "the share of its rate that a good client must keep; 0 suits a busy machine")
	patient   = flag.Bool("patient", false, "wait the ten minutes until the broker cuts off those that never read")
	program   = flag.String("program", "", "the program to check; the default is to build it")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "postern-rude-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := &server.Server{Binary: *program, DataDir: filepath.Join(dir, "data"), Flags: []string{"--memory-limit", fmt.Sprint(memoryCap)}, Muted: zap.FatalLevel}
	if s.Binary == "" {
		if s.Binary, err = server.Build(ctx, dir); err != nil {
			return err
		}
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	defer s.Kill()
	if err := addRudeUser(s); err != nil {
		return err
	}

	var trials []*trial
	for _, l := range listenersOf(s) {
		for _, b := range l.behaviours {
			if wanted.MatchString(l.name + "/" + b.name) {
				trials = append(trials, &trial{behaviour: b, server: s, listener: l})
			}
		}
	}
	if len(trials) == 0 {
		return fmt.Errorf("no row matches %q", *only)
	}
	if err := runAll(ctx, trials); err != nil {
		return err
	}
	return report(s, trials)
}

// runAll starts those that linger first, so that they wait out their timeouts
// together, while the others take their turns.
func runAll(ctx context.Context, trials []*trial) (err error) {
	for _, t := range trials {
		if l := t.listener; l.alone == 0 {
			if l.alone, err = l.good(ctx); err != nil {
				return fmt.Errorf("a good client of %s, alone: %w", l.name, err)
			}
		}
	}
	allMeasured, endMeasuring := context.WithCancel(ctx)
	defer endMeasuring()
	for _, lingering := range []bool{true, false} {
		for _, t := range trials {
			if ctx.Err() != nil {
				return ctx.Err()
			} else if t.lingers == lingering {
				t.start(ctx, allMeasured)
			}
		}
	}
	endMeasuring()
	for _, t := range trials {
		select {
		case <-t.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func report(s *server.Server, trials []*trial) error {
	var failures []error
	fmt.Println("| Listener | Rude client | What it got | Good client's rate | Of its rate alone | Resident |\n| --- | --- | --- | --: | --: | --: |")
	for _, t := range trials {
		share := t.rate / t.listener.alone
		err := errors.Join(t.rudeErr, t.goodErr)
		if err == nil && share < *leastRate {
			err = fmt.Errorf("the good client kept %.0f%% of its rate", 100*share)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s/%s: %w", t.listener.name, t.name, err))
		}
		if t.rudeErr != nil {
			t.outcome = "FAILED"
		}
		fmt.Printf("| %s | %s | %s | %s/s | %.0f%% | %d MiB |\n", t.listener.name, t.name, t.outcome, loadtest.Number(t.rate), 100*share, t.resident>>20)
	}
	memory, err := s.Memory()
	fmt.Printf("\nThe server's peak was %d MiB, of %d allowed.\n", memory.Peak>>20, memoryCap>>20)
	if memory.Peak > memoryCap {
		err = errors.New("the server took too much memory")
	}
	return errors.Join(append(failures, err)...)
}
