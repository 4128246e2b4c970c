//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"postern/internal/pause"
	"postern/loadtest/internal/server"
)

const (
	samples = 400
	mib     = 1 << 20
	// growth is how far a gauge may rise, besides its slack, and still be level.
	growth = 1.1
)

// A gauge is something that must not grow with time.
type gauge struct {
	name string
	read func() (float64, error)
	// slack allows for what comes and goes with the clients and the checkpoints.
	slack float64
	// kept is how much more than before the load may remain after it.
	kept float64

	before float64
	series []float64
}

// quarter returns the median of one quarter of the series, counting from 1.
func (g *gauge) quarter(n int) float64 {
	part := slices.Sorted(slices.Values(g.series[(n-1)*len(g.series)/4 : n*len(g.series)/4]))
	return part[len(part)/2]
}

// judge compares the last quarter with the second, since the first is a warm-up.
func (g *gauge) judge(after float64) error {
	if second, last := g.quarter(2), g.quarter(4); last > second*growth+g.slack {
		return fmt.Errorf("%s did not level off: from %.1f to %.1f", g.name, second, last)
	}
	if !g.returned(after) {
		return fmt.Errorf("%s stayed at %.1f after the load, from %.1f before it", g.name, after, g.before)
	}
	return nil
}

func (g *gauge) returned(after float64) bool { return after <= g.before+g.kept }

type watch []*gauge

func newWatch(s *server.Server) (watch, error) {
	metric := func(name string, unit float64) func() (float64, error) {
		return func() (float64, error) {
			value, err := s.Metric(name)
			return value / unit, err
		}
	}
	disk := func() (float64, error) {
		bytes, err := s.Disk()
		return float64(bytes) / mib, err
	}
	w := watch{
		{name: "Goroutines", read: metric("go_goroutines", 1), slack: 5, kept: 3},
		{name: "Descriptors", read: metric("process_open_fds", 1), slack: 3, kept: 3},
		{name: "Queues", read: metric("rabbitmq_queues", 1), slack: 5},
		{name: "Thousand messages", read: metric("rabbitmq_queue_messages", 1000), slack: 10, kept: 1},
		{name: "Resident MiB", read: metric("process_resident_memory_bytes", mib), slack: 8, kept: 32},
		{name: "Heap MiB", read: metric("go_memstats_heap_alloc_bytes", mib), slack: 8, kept: 8},
		{name: "Disk MiB", read: disk, slack: 16, kept: 160}, // The two logs stay, to be overwritten.
	}
	return w, each(w, func(g *gauge) (err error) {
		g.before, err = g.read()
		return err
	})
}

// follow samples the gauges for this long.
func (w watch) follow(ctx context.Context, duration time.Duration) error {
	start := time.Now()
	for i := 1; i <= samples && pause.For(ctx, time.Until(start.Add(duration/samples*time.Duration(i)))) == nil; i++ {
		line := fmt.Sprintf("%6v", time.Since(start).Round(time.Second))
		for _, g := range w {
			value, err := g.read()
			if err != nil {
				return err
			}
			g.series, line = append(g.series, value), fmt.Sprintf("%s  %s %.0f", line, g.name, value)
		}
		if i%(samples/20) == 0 {
			log.Print(line)
		}
	}
	return ctx.Err()
}

// judge prints a row for each gauge, once the server has had time to come to rest.
func (w watch) judge(ctx context.Context, out io.Writer) (failures error) {
	ctx, cancel := context.WithTimeout(ctx, 2*server.Patience)
	defer cancel()
	fmt.Fprint(out, "\n| Median | Before | 1st quarter | 2nd | 3rd | 4th | After |\n| --- | --- | --- | --- | --- | --- | --- |\n")
	for _, g := range w {
		after, err := g.read()
		for err == nil && !g.returned(after) && pause.For(ctx, 10*time.Second) == nil {
			after, err = g.read()
		}
		fmt.Fprintf(out, "| %s | %.0f | %.0f | %.0f | %.0f | %.0f | %.0f |\n", g.name, g.before, g.quarter(1), g.quarter(2), g.quarter(3), g.quarter(4), after)
		failures = errors.Join(failures, err, g.judge(after))
	}
	return failures
}
