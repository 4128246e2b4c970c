package store

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"postern/broker/store/vfs/lossy"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the power-cut simulation")
	powerCuts = flag.Int("cuts", 1000, "number of power cuts to simulate")
)

// TestPowerCuts runs random work on a disk that loses unsynced writes, stops it
// at a random file operation, during recovery too, and compares what is left
// with a model. It runs the store's background work itself, so a seed repeats.
func TestPowerCuts(t *testing.T) {
	for seed := range uint64(*powerCuts / cutsPerDisk) {
		t.Run(fmt.Sprint("seed=", *firstSeed+seed), func(t *testing.T) { simulate(t, lossy.New(), *firstSeed+seed) })
	}
}

const cutsPerDisk = 10

// A judge is a [testing.T], or one that expects the failure.
type judge interface {
	Fatalf(format string, args ...any)
}

func simulate(t judge, disk *lossy.Disk, seed uint64) {
	sim := newSimulation(t, disk, seed)
	for sim.cuts < cutsPerDisk {
		sim.life()
	}
	sim.finish()
}

type simulation struct {
	t       judge
	random  *rand.Rand
	options Options
	disk    *lossy.Disk
	cuts    int
	killed  bool // the last life ended with the power still on
	names   int

	store      *Store
	lanes      map[string]*Lane
	background []func()
	model      *model

	confirmed *model // at the last commit that succeeded
	doubtful  *model // at the commit that was being written, if any
	commits   uint64 // the number of the confirmed one
}

func newSimulation(t judge, disk *lossy.Disk, seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	return &simulation{t: t, random: random, disk: disk, confirmed: newModel(), options: Options{
		LogSize:      pageSize << (1 + random.IntN(5)),
		MemoryBudget: 4096 << random.IntN(6),
		BlockSize:    256 << random.IntN(6),
	}}
}

// life is one run of the process, from start to crash or clean exit.
func (sim *simulation) life() {
	kills := 1 // in three
	switch n := sim.random.IntN(6); {
	case n < 1 || n < 4 && sim.killed:
		sim.disk.Inject(stopAtSync("log", sim.random.IntN(4)))
	case n < 2:
		sim.disk.Inject(stopAtSync(".", sim.random.IntN(12)))
		kills = 2 // The next life may then build on a manifest that can still be lost.
	case n < 3:
		sim.disk.Inject(sim.runOutOfSpace)
		fallthrough
	default:
		sim.disk.StopAfter(sim.random.IntN(10 << sim.random.IntN(8)))
	}
	if sim.open() {
		for steps := sim.random.IntN(600); steps > 0 && sim.store.Err() == nil; steps-- {
			sim.step()
		}
		if sim.random.IntN(5) == 0 {
			sim.close()
		}
	}
	if sim.killed = sim.random.IntN(3) < kills; sim.killed {
		sim.disk = sim.disk.Kill()
		return
	}
	sim.disk = sim.disk.CutPower(sim.random)
	sim.cuts++
}

// stopAtSync aims at the moments with the most at stake: it lets some syncs of
// the files with this prefix pass, and stops the disk just before the next.
func stopAtSync(prefix string, passed int) func(op, name string) error {
	return func(op, name string) error {
		if op == "sync" && strings.HasPrefix(name, prefix) {
			passed--
		}
		if passed < 0 {
			return lossy.ErrStopped
		}
		return nil
	}
}

// runOutOfSpace fails some checkpoints; the logs have their space reserved.
func (sim *simulation) runOutOfSpace(op, name string) error {
	if op == "write" && !strings.HasPrefix(name, "log") && sim.random.IntN(8) == 0 {
		return syscall.ENOSPC
	}
	return nil
}

func (sim *simulation) open() bool {
	s := newStore(sim.disk, sim.options)
	sim.store, sim.background = s, nil
	s.spawn = func(task func()) { sim.background = append(sim.background, task) }
	close(s.stopping)  // No pauses,
	s.lazyArmed = true // and no timer.
	if err := s.recover(); err != nil {
		if !strings.Contains(err.Error(), lossy.ErrStopped.Error()) && !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
			sim.t.Fatalf("recovery: %v", err)
		}
		return false
	}
	switch {
	case s.log.commit == sim.commits+1 && sim.doubtful != nil:
		sim.confirmed, sim.commits = sim.doubtful, s.log.commit
	case s.log.commit != sim.commits:
		sim.t.Fatalf("recovered up to commit %d, but %d was the last confirmed", s.log.commit, sim.commits)
	}
	sim.model, sim.doubtful, sim.lanes = sim.confirmed.afterRestart(), nil, map[string]*Lane{}
	for _, lane := range s.Lanes() {
		sim.lanes[lane.Name()] = lane
	}
	sim.compare()
	sim.commit()
	return s.Err() == nil
}

func (sim *simulation) close() {
	for len(sim.background) > 0 {
		sim.runBackground()
	}
	sim.store.checkpointWanted, sim.store.sealing = true, true
	sim.commit()
	for len(sim.background) > 0 {
		sim.runBackground()
	}
}

// finish drains a healthy disk and checks that all the space comes back.
func (sim *simulation) finish() {
	if !sim.open() {
		sim.t.Fatalf("a healthy disk did not open")
	}
	for _, name := range slices.Sorted(maps.Keys(sim.lanes)) {
		for sim.model.lanes[name].head() != nil {
			sim.take(name)
			sim.settle(name)
			sim.runBackground()
		}
	}
	sim.close()
	sim.close()
	files, _ := sim.disk.List()
	if left := slices.DeleteFunc(files, func(n string) bool { return !strings.HasSuffix(n, segmentSuffix) }); len(left) > 0 {
		// Void entries are found only when their block is next read.
		if !slices.ContainsFunc(sim.store.Lanes(), func(l *Lane) bool { return len(l.blocks) > 0 && l.blocks[0].inherited }) {
			sim.t.Fatalf("every lane is empty, but %v remain", left)
		}
	}
	if sim.store.unstored != 0 {
		sim.t.Fatalf("every lane is empty, but %d bytes of memory are counted", sim.store.unstored)
	}
}

func (sim *simulation) step() {
	switch n := sim.random.IntN(20); {
	case n < 3:
		sim.commit()
	case n < 6:
		sim.runBackground()
	case n < 7:
		sim.store.upkeep()
	default:
		sim.store.Begin()
		defer sim.store.End()
		for range 1 + sim.random.IntN(6) {
			sim.operate()
		}
		sim.compare()
	}
}

func (sim *simulation) commit() {
	if sim.store.Err() != nil {
		return
	}
	sim.doubtful = sim.model.afterRestart()
	commit := sim.store.forming
	if cut := sim.store.commit(); cut != nil {
		sim.store.spawn(func() { sim.store.checkpoint(cut) })
	}
	if commit.Wait() == nil {
		sim.confirmed, sim.doubtful = sim.doubtful, nil
		sim.commits++
	}
}

func (sim *simulation) runBackground() {
	if len(sim.background) > 0 {
		i := sim.random.IntN(len(sim.background))
		task := sim.background[i]
		sim.background = slices.Delete(sim.background, i, i+1)
		task()
	}
}

// compare checks all that can be seen without taking messages.
func (sim *simulation) compare() {
	got, want := map[string]tally{}, map[string]tally{}
	for _, lane := range sim.store.Lanes() {
		got[lane.Name()] = tally{int64(lane.Len()), lane.Bytes()}
	}
	for name, lane := range sim.model.lanes {
		want[name] = lane.ready()
	}
	if !maps.Equal(got, want) {
		sim.t.Fatalf("the lanes hold %v, want %v", got, want)
	}
	values := map[string]string{}
	for key, data := range sim.store.Values("") {
		values[key] = string(data)
	}
	if !maps.Equal(values, sim.model.values) {
		sim.t.Fatalf("the values are %v, want %v", values, sim.model.values)
	}
}
