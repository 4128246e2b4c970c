//go:build linux

// Scale checks that the real program holds huge backlogs, and many connections,
// queues, delayed messages and keys, in the memory promised. Each case prints
// rows of a Markdown table, and fails past its limit.
//
// It loads only servers that it runs on loopback.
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
	"slices"
	"syscall"
	"time"

	"postern/loadtest/internal/server"
)

var (
	share     = flag.Float64("share", 1, "the share of each case's full size to run, from 0.001 to 1")
	delay     = flag.Duration("delay", 20*time.Second, "delayed: when the first is due; filling and restarting must take less")
	rounds    = flag.Int("rounds", 3, "restart: how many crashes give each median")
	peerNode  = flag.Int("rabbitmq", 7, "restart: the node of scripts/rabbitmq-peer to start, crash and remove; 0 leaves RabbitMQ out")
	cgroupDir = flag.String("cgroup", "", "container: the memory cgroup to make one in; the default is this process's own")
)

// scaled returns the size to run in place of a full one, as a multiple of 10.
func scaled(full int) int { return max(int(float64(full)**share)/10, 1) * 10 }

// A check gets a running server with an empty data directory.
type check struct {
	name, about string
	run         func(context.Context, *subject) error
}

var checks = []check{
	{"idle", "an idle server", checkIdle},
	{"amqp-connections", "10,000 connections, each with a consumer", checkAMQPConnections},
	{"mqtt-connections", "10,000 connections, each with a subscription", checkMQTTConnections},
	{"queues", "10,000 durable queues", checkQueues},
	{"backlog", "100 million messages of 16 B, filled and drained; takes 4 GB of disk", plainBacklog.check},
	{"priority", "a backlog in ten priorities", priorityBacklog.check},
	{"ttl", "a backlog with a time to live", ttlBacklog.check},
	{"expired", "a backlog that expires into another queue", expiredBacklog.check},
	{"transient", "a backlog of transient messages", transientBacklog.check},
	{"large", "a backlog of 1 MiB messages", largeBacklog.check},
	{"unacked", "a consumer with unlimited prefetch that never acknowledges", checkUnacked},
	{"restart", "ready after SIGKILL, beside RabbitMQ", checkRestart},
	{"container", "the memory alarm in a cgroup; needs the right to make one", checkContainer},
	{"delayed", "a million delayed messages, through SIGKILL", checkDelayed},
	{"keys", "ten million idempotency keys, through SIGKILL", checkKeys},
}

func usage() {
	log.Print("usage: scale [flags] [case...]\n\nWith no case named, all are run:")
	for _, c := range checks {
		log.Printf("  %-17s %s", c.name, c.about)
	}
	log.Print("\nFlags:")
	flag.PrintDefaults()
}

func main() {
	log.SetFlags(0)
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, chosen)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func choose(names []string) (chosen []check, _ error) {
	if !(*share >= 0.001 && *share <= 1) || *rounds < 1 {
		return nil, errors.New("-share must be from 0.001 to 1, and -rounds at least 1")
	}
	if len(names) == 0 {
		return checks, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(checks, func(c check) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; -help lists them", name)
		}
		chosen = append(chosen, checks[i])
	}
	return chosen, nil
}

func run(ctx context.Context, checks []check) (failures error) {
	scratch, err := os.MkdirTemp("", "postern-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, err := server.Build(ctx, scratch)
	if err != nil {
		return err
	}
	fmt.Print("| Load | Measured | Limit | Result |\n| --- | --- | --- | --- |\n")
	for _, c := range checks {
		s := &subject{Binary: binary, DataDir: filepath.Join(scratch, "data"), Flags: []string{"--idempotency-window", "1h"}}
		if err := s.start(ctx); err != nil {
			return errors.Join(failures, err)
		}
		if err := errors.Join(c.run(ctx, s), s.misses); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
		}
		s.Kill()
		if err := os.RemoveAll(s.DataDir); err != nil {
			return errors.Join(failures, err)
		}
	}
	return failures
}
