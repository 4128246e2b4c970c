//go:build integration

// Package differential plays the same frames to Postern and to RabbitMQ, and
// fails if they answer differently. It has no opinion on what the answers should
// be, and does not test timers, restarts or speed. docs/compatibility.md
// explains the method.
package differential

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

var (
	sequences  = flag.Int("sequences", enoughForCoverage, "how many random sequences to compare")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first sequence; the others count up from it")
	shrinkTime = flag.Duration("shrink", 15*time.Second, "how long to spend shortening a sequence that differs")
	mostFailed = flag.Int64("failures", 3, "stop after this many sequences differ")
	workers    = flag.Int("workers", 2, "how many sequences to play at once; raise -parallel with it")
	tallyFile  = flag.String("tally", "", "a file in which coverage adds up over several runs")
)

const (
	// replays is how often RabbitMQ may try to do what Postern did. Postern plays
	// only once, so this forgives races in RabbitMQ and none in Postern.
	replays = 3
	// enoughForCoverage is how many sequences must reach every method.
	enoughForCoverage = 300
)

func TestRandomSequences(t *testing.T) {
	reached := loadCoverage(t, *tallyFile)
	var started, failed atomic.Int64
	t.Run("workers", func(t *testing.T) {
		for worker := range *workers {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				r := newRealm(t)
				for n := started.Add(1); n <= int64(*sequences) && failed.Load() < *mostFailed; n = started.Add(1) {
					if !compareSequence(t, r, *firstSeed+uint64(n-1), reached) {
						failed.Add(1)
					}
				}
			})
		}
	})
	reached.save(t, *tallyFile)
	if t.Failed() {
		return
	}
	t.Log(reached)
	if missed := reached.missedMethods(); len(missed) > 0 && *sequences >= enoughForCoverage {
		t.Errorf("no sequence reached %v", missed)
	}
}

func compareSequence(t *testing.T, r *realm, seed uint64, reached *coverage) (same bool) {
	g := newGenerator(seed, r)
	recorded, err := r.record(g.model, g.steps)
	if err != nil {
		t.Fatalf("-seed %d: Postern: %v, after %v", seed, err, recorded.script())
	}
	var found *difference
	for attempt, p := 0, brisk; attempt < replays; attempt, p = attempt+1, patient {
		found, err = r.replay(recorded, p)
		if must(t, err); found == nil {
			reached.add(recorded, attempt > 0)
			return true
		}
	}
	t.Errorf("-seed %d -sequences 1 differs at step %d:\n%s", seed, found.index, describeDifference(r.shrink(recorded.script(), found)))
	return false
}
