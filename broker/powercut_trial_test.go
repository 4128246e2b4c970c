package broker_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
)

var firstSeed = flag.Uint64("seed", 1, "first seed of TestPowerCutsAgainstModel")

// TestPowerCutsAgainstModel does every kind of work, and cuts the power at a
// random file operation, during recovery too. What is then there must be exactly
// what the model held after some step, and none before the last confirmed one.
// A seed repeats the work, though not how the broker's goroutines interleave.
func TestPowerCutsAgainstModel(t *testing.T) {
	const cutsPerDisk = 10
	var total trialCounts
	for seed := range uint64(*powerCuts / cutsPerDisk) {
		t.Run(fmt.Sprint("seed=", *firstSeed+seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				trial := newTrial(t, *firstSeed+seed, &total)
				defer func() { _ = trial.f.Close() }()
				for goal := total.cuts + cutsPerDisk; total.cuts < goal; {
					trial.life()
				}
			})
		})
	}
	t.Logf("%+v", total)
}

type trialCounts struct{ cuts, cutsInRecovery, kills, steps, checkpoints int }

// A trial is the lives of a broker on one disk.
type trial struct {
	*rand.Rand
	*trialCounts
	f              *fixture
	client, worker *client // the worker uses transactions
	items          []item  // all that were made, by number
	keys           int     // how many were made

	world     world
	possible  []world // after the last confirmed step, and each one since
	unsettled bool    // the last step may have left the broker work to do
}

func newTrial(t *testing.T, seed uint64, counts *trialCounts) *trial {
	random := rand.New(rand.NewPCG(seed, 0))
	f := &fixture{t: t, disk: lossy.New(), config: broker.Config{AllowGuest: true, Store: store.Options{
		LogSize: 16 << 10 << random.IntN(3), MemoryBudget: 4 << 10 << random.IntN(4), BlockSize: 256 << random.IntN(4),
	}}}
	f.config.Idempotency.Window, f.config.ConsumerTimeout = 1000*time.Hour, 1000*time.Hour
	trial := &trial{Rand: random, trialCounts: counts, f: f, world: world{queues: map[string][]item{dueQueue: nil}, bound: map[string]bool{}}}
	trial.start()
	trial.client.queue(dueQueue)
	trial.client.exchange("later", broker.DelayedExchange, "x-delayed-type", "fanout")
	trial.client.bind("later", "", dueQueue)
	for _, queue := range sourceQueues {
		_, err := trial.declare()
		f.must(err)
		trial.client.queue(queue + deadSuffix)
		trial.client.bind("amq.fanout", "", queue)
		trial.world.queues[queue+deadSuffix], trial.world.bound[queue] = nil, true
	}
	return trial
}

func (t *trial) start() {
	t.f.open()
	t.client, t.worker = t.f.connect("guest", "/"), t.f.connect("guest", "/")
	t.f.must(t.worker.EnableTransactions())
}

// life works until the disk stops, crashes, and checks what the next start finds.
func (t *trial) life() {
	t.possible = []world{t.world.clone()}
	t.f.disk.StopAfter(t.IntN(8 << t.IntN(7)))
	for steps := t.IntN(100); steps > 0 && !t.f.disk.Stopped(); steps-- {
		t.step()
	}
	t.checkpoints += int(t.f.Health().Store.Checkpoints)
	// Closing requeues, which the quorum queue would take for a failure.
	if t.IntN(8) == 0 && !slices.ContainsFunc(t.world.queues[quorumQueue], func(m item) bool { return m.holder != nil }) {
		if t.f.Close() == nil {
			t.possible = t.possible[len(t.possible)-1:]
		}
	}
	t.crash()
	for t.IntN(4) == 0 {
		t.crashInRecovery()
	}
	t.start()
	t.tick()
	t.tick() // The first may have been short.
	t.verify()
}

func (t *trial) step() {
	t.steps++
	promised, err := pick(t, workMix)(t)
	if err != nil && !t.f.disk.Stopped() {
		t.f.t.Fatal(err)
	}
	if promised && err == nil {
		t.possible = t.possible[:0]
	}
	if t.possible = append(t.possible, t.world.clone()); t.unsettled && !t.f.disk.Stopped() {
		t.tick()
	}
	t.unsettled = false
}

func (t *trial) tick() {
	t.f.pass(modelTick - time.Duration(time.Now().UnixNano())%modelTick)
	t.world.catchUp()
}

// crash cuts the power or, now and then, only kills the process. What that left
// unsynced can be lost in a later cut.
func (t *trial) crash() (cut bool) {
	if cut = t.IntN(5) > 0; cut {
		t.f.disk = t.f.disk.CutPower(t.Rand)
		t.cuts++
	} else {
		t.f.disk = t.f.disk.Kill()
		t.kills++
	}
	_ = t.f.Close()
	return cut
}

func (t *trial) crashInRecovery() {
	t.f.disk.StopAfter(t.IntN(100))
	t.f.config.FS = t.f.disk
	if b, err := broker.Open(t.f.config); err == nil {
		t.f.Broker = b
		t.tick()
	} else if !t.f.disk.Stopped() {
		t.f.t.Fatal(err)
	}
	if t.crash() {
		t.cutsInRecovery++
	}
}

func (t *trial) verify() {
	got := t.look()
	for _, w := range slices.Backward(t.possible) {
		if t.world = w.afterRestart(); t.world.sighting().equal(got) {
			return
		}
	}
	t.f.t.Fatalf("after a crash the broker matches none of %d possible states\n      it has: %v\n   confirmed: %v\nlast written: %v",
		len(t.possible), got, t.possible[0].afterRestart().sighting(), t.possible[len(t.possible)-1].afterRestart().sighting())
}

func (t *trial) look() sighting {
	got := sighting{"note " + string(t.client.connection.Annex().Group("model")["note"]): nil, "keys": nil}
	for key := range t.keys {
		if t.client.IsRepeat(keyed(key).Once) {
			got["keys"] = append(got["keys"], key)
		}
	}
	for _, binding := range t.f.BindingsFrom("/", "amq.fanout") {
		got["binding of "+binding.Spec.Destination] = nil
	}
	for _, q := range t.f.Queues("/") {
		bodies, _ := t.client.peekAll(q.Name, nil)
		if got[q.Name] = nil; len(bodies) != t.client.length(q.Name) {
			t.f.t.Fatalf("%s counts %d messages, and holds %d", q.Name, t.client.length(q.Name), len(bodies))
		}
		for _, body := range bodies {
			number, err := strconv.Atoi(body[:min(len(body), 7)])
			if err != nil || number >= len(t.items) || body != t.items[number].body() {
				t.f.t.Fatalf("%s has a message that was never published: %.80q", q.Name, body)
			}
			got[q.Name] = append(got[q.Name], number)
		}
	}
	return got
}
