package store

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/store/vfs/lossy"
	"postern/message"
)

// settleAfterCut has a message in flight at a cut, and settles it after a delay.
func settleAfterCut(t *testing.T, disk *lossy.Disk, delay time.Duration) (f fixture, segments int) {
	f = open(t, disk, Options{LogSize: 1 << 20, MemoryBudget: 64 << 10})
	disk.Inject(func(op, name string) error {
		if op == "create" && strings.HasSuffix(name, segmentSuffix) {
			segments++
		}
		return nil
	})
	f.Begin()
	f.Enqueue(message.New(message.Parts{Body: make([]byte, 65<<10)}), 0, true, f.lane)
	head := *f.lane.Head()
	f.lane.Take(&head)
	f.End()
	time.Sleep(delay)
	f.Begin()
	f.lane.Settle(head.Ref)
	f.End()
	time.Sleep(grace)
	f.Begin()
	defer f.End()
	if f.stats.Checkpoints != 1 {
		t.Fatalf("there were %d checkpoints, want 1", f.stats.Checkpoints)
	}
	return f, segments
}

func TestMessageInFlightAtACutIsWrittenOnceIfSettledSoon(t *testing.T) {
	for delay, want := range map[time.Duration]int{grace / 2: 0, 2 * grace: 1} {
		synctest.Test(t, func(t *testing.T) {
			disk := lossy.New()
			f, segments := settleAfterCut(t, disk, delay)
			if segments != want {
				t.Errorf("settled after %v: %d segments were written, want %d", delay, segments, want)
			}
			f = open(t, f.crash(disk), small)
			defer f.Close()
			f.mustPublish("next")
			f.expect("next")
		})
	}
}

func TestLastCommitIsNoTornTailIfTheManifestReliesOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		f, _ := settleAfterCut(t, disk, grace/2)
		last := f.log.offset - pageSize
		disk = f.crash(disk)
		edit(t, disk, "log-0", last+headerSize, flip)
		_, err := Open(disk, Options{})
		expectDamage(t, err, "log-0", last)
		if report, err := Check(disk, nil, Options{}, nil); err != nil || len(report.Losses) != 1 {
			t.Errorf("the check gave %+v, %v; want one loss", report, err)
		}
	})
}
