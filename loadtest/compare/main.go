//go:build linux

// Compare measures Postern beside RabbitMQ and three baselines, and prints the
// ratios as Markdown. docs/performance.md describes the rows and the method.
//
// It loads only servers that it runs on loopback. A missed target is reported,
// and is not an error.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"postern/loadtest"
)

type settings struct {
	rounds           int
	duration, warmUp time.Duration
	count            int64
	latency          bool
	only             []string
	dir, page        string
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.IntVar(&s.rounds, "rounds", 3, "how many times each contender runs each row")
	flag.DurationVar(&s.duration, "duration", 1500*time.Millisecond, "length of a run")
	flag.DurationVar(&s.warmUp, "warm-up", 500*time.Millisecond, "length of the run that is thrown away before a row")
	flag.Int64Var(&s.count, "count", 100_000_000, "the most messages in a run")
	flag.BoolVar(&s.latency, "latency", true, "also run at each row's fixed rate, for p50 and p99")
	flag.Func("only", "run only these `contenders`, such as postern,sync-floor", func(list string) error {
		s.only = strings.Split(list, ",")
		return nil
	})
	flag.StringVar(&s.dir, "dir", cmp.Or(os.Getenv("RABBITMQ_PEER_HOME"), filepath.Join(os.TempDir(), "rabbitmq-peer")),
		"where RabbitMQ is installed and every server keeps its data; it must be on a disk")
	flag.StringVar(&s.page, "page", "", "put the rows' figures in this Markdown `file`, and their chart beside it")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal does not wait for the cleanup.
	if err := compare(ctx, s, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func usage() {
	log.Print("usage: go run ./loadtest/compare [flags] [ROW...]\n\nFlags:")
	flag.PrintDefaults()
	log.Print("\nRows (the default is all; A5 means A5-*; quote a pattern such as 'H1*'):")
	for _, r := range rows() {
		log.Printf("  %-14s %s", r.id, r.title)
	}
}

func compare(ctx context.Context, s settings, patterns []string) (err error) {
	chosen, err := choose(rows(), patterns, s.only)
	if err != nil {
		return err
	}
	if s.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if s.page != "" && (s.rounds < 3 || s.only != nil || !s.latency) {
		return errors.New("-page takes only whole rows: three rounds or more, every contender, and latency")
	}
	l, err := newLab(s.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	for _, r := range chosen {
		for _, c := range s.contenders(r) {
			if _, err := l.ensure(c.server); err != nil {
				return err
			}
		}
	}
	var outcomes []outcome
	for _, r := range chosen {
		o, failure := s.play(ctx, l, r)
		if err = errors.Join(err, failure); failure == nil {
			outcomes = append(outcomes, o)
		} else if ctx.Err() != nil {
			break
		}
	}
	if len(outcomes) == 0 { // Otherwise they stand, whatever else failed.
		return err
	}
	found := tabulate(outcomes)
	found.method = fmt.Sprintf("Medians of %d rounds of %v. %s; %s.", s.rounds, s.duration, describeMachine(l.scratch), strings.Join(l.versions, ", "))
	fmt.Print(found)
	if s.page != "" {
		err = errors.Join(err, updatePage(s.page, found))
	}
	return err
}

// choose returns the rows that the patterns name.
func choose(all []row, patterns, only []string) (chosen []row, _ error) {
	var names []string
	for _, r := range all {
		for _, c := range (settings{}).contenders(r) {
			names = append(names, c.name)
		}
	}
	slices.Sort(names)
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no contender %q; choose from %s", name, strings.Join(slices.Compact(names), ", "))
		}
	}
	if len(patterns) == 0 {
		return all, nil
	}
	for _, pattern := range patterns {
		found := matching(all, pattern)
		if found == nil {
			found = matching(all, pattern+"-*")
		}
		if found == nil {
			return nil, fmt.Errorf("there is no row %q; -help lists them, and flags go first", pattern)
		}
		chosen = append(chosen, found...)
	}
	return chosen, nil
}

func matching(all []row, pattern string) (found []row) {
	for _, r := range all {
		if ok, _ := filepath.Match(strings.ToLower(pattern), strings.ToLower(r.id)); ok {
			found = append(found, r)
		}
	}
	return found
}

func (s settings) contenders(r row) []contender {
	all := []contender{r.subject}
	for _, p := range r.peers {
		all = append(all, p.contender)
	}
	return slices.DeleteFunc(all, func(c contender) bool { return s.only != nil && !slices.Contains(s.only, c.name) })
}

// An outcome holds each contender's result in each round of a row.
type outcome struct {
	row
	flatOut, paced map[contender][]loadtest.Result
}

// play alternates the contenders, and reverses their order each round.
func (s settings) play(ctx context.Context, l *lab, r row) (outcome, error) {
	o := outcome{r, map[contender][]loadtest.Result{}, map[contender][]loadtest.Result{}}
	contenders := s.contenders(r)
	pass := func(label string, duration time.Duration, rate float64, results map[contender][]loadtest.Result) error {
		for _, c := range contenders {
			if c.server == noServer && rate > 0 {
				continue // The disk alone has a rate, but no latency to compare.
			}
			result, err := l.run(ctx, c, cmp.Or(c.workload, r.workload), loadtest.Options{Duration: duration, Count: s.count, Rate: rate})
			if err != nil {
				return fmt.Errorf("%s, %s: %w", r.id, c.name, err)
			}
			log.Printf("%-13s %-8s %-13s %12s  p50 %-8s p99 %-8s CPU %s", r.id, label, c.name,
				throughput.median(result), percentile(50).median(result), percentile(99).median(result), cpuEach.median(result))
			results[c] = append(results[c], result)
		}
		return nil
	}
	var err error
	if s.warmUp > 0 {
		err = pass("warm-up", s.warmUp, 0, map[contender][]loadtest.Result{})
	}
	for round := 1; round <= s.rounds && err == nil; round++ {
		err = pass(fmt.Sprint("round ", round), s.duration, 0, o.flatOut)
		if err == nil && s.latency && r.offered > 0 {
			err = pass("paced", s.duration, r.offered, o.paced)
		}
		slices.Reverse(contenders)
	}
	return o, err
}

// run gives one workload to one contender, on a quiet machine.
func (l *lab) run(ctx context.Context, c contender, workload loadtest.Workload, options loadtest.Options) (loadtest.Result, error) {
	if err := l.settle(ctx); err != nil {
		return loadtest.Result{}, err
	}
	to := l.running[c.server]
	options.AMQP, options.ServerCPU = to.amqp, func() time.Duration { return cpuTime(to.pids) }
	options.MQTT, options.STOMP, options.Directory = to.mqtt, to.stomp, l.scratch
	if c.http {
		options.HTTP = to.http
	}
	if c.tls {
		options.HTTP, options.AMQP = to.https, to.amqps
	}
	if c.unix {
		options.Socket = to.socket
	}
	result, err := workload.Run(ctx, options)
	if err == nil && to.check != nil {
		err = to.check(result)
	}
	return result, cmp.Or(err, ctx.Err())
}
