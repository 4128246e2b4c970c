package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/store/vfs/lossy"
	"postern/message"
)

// fill adds messages of 100 bytes, of which every third is transient.
func (f fixture) fill(lane *Lane, count int) {
	m := message.New(message.Parts{Body: []byte(strings.Repeat("x", 100))})
	for i := 0; i < count; {
		f.Begin()
		for end := min(i+50, count); i < end; i++ {
			f.Enqueue(m, 0, i%3 != 2, lane)
		}
		if err := f.Commit().Wait(); err != nil {
			f.t.Fatal(err)
		}
		synctest.Wait()
	}
}

func (f fixture) within(work func()) {
	f.Begin()
	defer f.End()
	work()
}

// TestSpaceComesBack has a backlog share its segments with an old message of
// another lane. It must go with any room on the disk, however little.
func TestSpaceComesBack(t *testing.T) {
	ways := map[string]func(fixture){
		"settle":                    func(f fixture) { f.drain(nil) },
		"purge":                     func(f fixture) { f.within(func() { f.lane.Purge() }) },
		"drop":                      func(f fixture) { f.within(f.lane.Drop) },
		"all but one in a thousand": func(f fixture) { f.drain(func(i int) bool { return i%1000 == 0 }) },
		"all but one in a hundred":  func(f fixture) { f.drain(func(i int) bool { return i%100 == 0 }) },
	}
	for way, empty := range ways {
		for room, free := range map[string]int64{"plenty": 1 << 30, "low": small.MemoryBudget, "none": 0} {
			if free == 0 && way == "all but one in a hundred" {
				continue // Every segment keeps a message, and there is nowhere to move it.
			}
			t.Run(way+"/"+room, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { spaceComesBack(t, empty, free) })
			})
		}
	}
}

func spaceComesBack(t *testing.T, empty func(fixture), free int64) {
	disk, options := lossy.New(), small
	var low atomic.Bool
	options.OnLowDisk = low.Store
	f := open(t, disk, options)
	other := f
	f.within(func() { other.lane = f.CreateLane("other", true) })
	other.mustPublish("old")
	f.fill(f.lane, 10_000)
	f.within(func() {
		if f.unstored > small.MemoryBudget {
			t.Errorf("%d bytes of the backlog are in memory", f.unstored)
		}
	})
	time.Sleep(5 * time.Second)
	full := segmentBytes(disk)
	leave(disk, free)
	time.Sleep(5 * time.Second)
	if low.Load() != (free < options.MemoryBudget*budgetsInReserve) || full < 1_000_000 {
		t.Fatalf("%d bytes are in segments, and the alarm is %v", full, low.Load())
	}

	empty(f)
	time.Sleep(10 * time.Second)
	if left := segmentBytes(disk); left > full/50 || low.Load() {
		t.Errorf("%d of %d bytes remain, and the alarm is %v", left, full, low.Load())
	}
	f = open(t, f.crash(disk), small)
	defer f.Close()
	f.within(func() { f.lane = f.Lanes()[len(f.Lanes())-1] })
	f.expect("old")
}

// leave fills the disk, as another program might, but for so many bytes.
func leave(disk *lossy.Disk, free int64) {
	disk.SetCapacity(1 << 40)
	now, _ := disk.Free()
	disk.SetCapacity(1<<40 - now + free)
}

// Segments that are deleted to make room are still in the manifest.
func TestCrashAfterMakingRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		f := open(t, disk, small)
		f.fill(f.lane, 5000)
		f.mustPublish("last")
		full := segmentBytes(disk)
		disk.Inject(func(op, name string) error {
			if op == "write" && !strings.HasPrefix(name, "log") {
				return syscall.ENOSPC
			}
			return nil
		})
		f.drain(func(i int) bool { return i == 5000 })
		time.Sleep(5 * time.Second)
		if left := segmentBytes(disk); left > full/10 {
			t.Errorf("%d of %d bytes remain", left, full)
		}
		_ = disk.SyncDir()
		f = open(t, f.crash(disk), small)
		defer f.Close()
		f.expect("last")
	})
}

func TestFullDiskIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, options := lossy.New(), Options{LogSize: 1 << 20, MemoryBudget: 64 << 10}
		f := open(t, disk, options)
		leave(disk, 0)
		body := strings.Repeat("x", 100<<10)
		f.mustPublish(body)
		time.Sleep(time.Hour) // A try each second would use up the log.
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
		f = open(t, disk, options)
		defer f.Close()
		f.expect(body)
	})
}

// One message for many lanes can need more than the reserve.
func TestCheckpointWithoutRoomRaisesTheAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, options := lossy.New(), small
		var low atomic.Bool
		options.OnLowDisk = low.Store
		f := open(t, disk, options)
		defer f.Close()
		leave(disk, 2*budgetsInReserve*small.MemoryBudget)
		var lanes []*Lane
		f.within(func() {
			for i := range 100 {
				lanes = append(lanes, f.CreateLane(fmt.Sprint(i), true))
			}
			f.Enqueue(message.New(message.Parts{Body: make([]byte, 10_000)}), 0, true, lanes...)
		})
		time.Sleep(5 * time.Second)
		raised := low.Load()
		leave(disk, 1<<30)
		if time.Sleep(5 * time.Second); !raised || low.Load() {
			t.Errorf("the alarm without room: %v; with room: %v", raised, low.Load())
		}
	})
}

// TestNothingIsConfirmedAfterAFailure fails each write and sync in turn, once.
// Only a checkpoint's write may be tried again, as nothing depends on it yet.
func TestNothingIsConfirmedAfterAFailure(t *testing.T) {
	for _, cause := range []error{syscall.EIO, syscall.ENOSPC} {
		turn := 0
		for reached := true; reached; turn++ {
			synctest.Test(t, func(t *testing.T) { reached = failOnce(t, turn, cause) })
		}
		t.Log(cause, "in", turn-1, "places")
	}
}

func failOnce(t *testing.T, turn int, cause error) (reached bool) {
	disk, options := lossy.New(), Options{LogSize: 4 * pageSize, MemoryBudget: 8 << 10}
	f := open(t, disk, options)
	var final atomic.Bool
	disk.Inject(func(op, name string) error {
		if op != "write" && op != "sync" {
			return nil
		} else if turn--; turn != -1 {
			return nil
		}
		final.Store(op == "sync" || strings.HasPrefix(name, "log"))
		return cause
	})
	var confirmed []string
	for i := range 10 {
		body, failedBefore := strings.Repeat(fmt.Sprint(i), 2000), final.Load()
		if err := f.publish(body); err == nil && !failedBefore {
			confirmed = append(confirmed, body)
		} else if !errors.Is(err, cause) || !final.Load() {
			t.Fatalf("message %d got %v; the store has to stop: %v", i, err, final.Load())
		}
		time.Sleep(1500 * time.Millisecond)
	}
	if final.Load() {
		<-f.Failed()
	}
	f = open(t, f.crash(disk), options)
	defer f.Close()
	if got := f.drain(nil); len(got) < len(confirmed) || !slices.Equal(got[:len(confirmed)], confirmed) {
		t.Fatalf("%d messages were confirmed, and %d are left", len(confirmed), len(got))
	}
	return turn < 0
}

func TestLowDiskIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, options, low := lossy.New(), small, make(chan bool, 1)
		options.OnLowDisk = func(now bool) { low <- now }
		f := open(t, disk, options)
		defer f.Close()
		disk.SetCapacity(2*small.LogSize + small.MemoryBudget)
		started := <-low
		disk.SetCapacity(1 << 30)
		if ended := !<-low; !started || !ended {
			t.Errorf("the alarm started: %v; ended: %v", started, ended)
		}
	})
}

func TestCongestedUntilCheckpointSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		f := open(t, disk, Options{LogSize: 1 << 20, MemoryBudget: 64 << 10})
		defer f.Close()
		disk.SetCapacity(2 << 20)
		body := strings.Repeat("x", 200<<10)
		f.mustPublish(body)
		time.Sleep(time.Minute)
		relief := f.Congested()
		if relief == nil {
			t.Fatal("memory is over its limit, and the store is not congested")
		}
		disk.SetCapacity(1 << 30)
		<-relief
		f.expect(body)
	})
}
