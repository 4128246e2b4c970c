package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"postern/broker/store/vfs"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is an open store with one durable lane.
type fixture struct {
	*Store
	t    *testing.T
	lane *Lane
}

func open(t *testing.T, fs vfs.FS, options Options) fixture {
	t.Helper()
	s, err := Open(fs, options)
	if err != nil {
		t.Fatal(err)
	}
	s.Begin()
	defer s.End()
	if len(s.Lanes()) == 0 {
		s.CreateLane("lane", true)
	}
	return fixture{s, t, s.Lanes()[0]}
}

func (f fixture) publish(bodies ...string) error {
	f.Begin()
	for _, body := range bodies {
		f.Enqueue(message.New(message.Parts{Body: []byte(body)}), 0, true, f.lane)
	}
	return f.Commit().Wait()
}

func (f fixture) mustPublish(bodies ...string) {
	f.t.Helper()
	if err := f.publish(bodies...); err != nil {
		f.t.Fatal(err)
	}
}

// drain takes all it can, and settles those that keep does not want.
func (f fixture) drain(keep func(i int) bool) (bodies []string) {
	loaded := make(chan struct{}, 1)
	f.Begin()
	defer f.End()
	f.lane.OnLoad = func() {
		select {
		case loaded <- struct{}{}:
		default:
		}
	}
	for f.lane.Len() > 0 && f.lane.Damage() == nil {
		head := f.lane.Head()
		if head == nil {
			f.End()
			<-loaded
			f.Begin()
			continue
		}
		entry := *head
		if f.lane.Take(head); keep == nil || !keep(len(bodies)) {
			f.lane.Settle(entry.Ref)
		}
		bodies = append(bodies, string(entry.Message.Body()))
	}
	return bodies
}

func (f fixture) expect(want ...string) {
	f.t.Helper()
	if got := f.drain(nil); !slices.Equal(got, want) {
		f.t.Fatalf("the lane holds %q, want %q", got, want)
	}
}

func (f fixture) crash(disk *lossy.Disk) *lossy.Disk {
	next := disk.CutPower(rand.New(rand.NewPCG(1, 1)))
	_ = f.Close()
	return next
}

func edit(t *testing.T, disk vfs.FS, name string, offset int64, change func(b []byte)) {
	t.Helper()
	file, err := disk.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	size, _ := file.Size()
	data := make([]byte, size-offset)
	_, err = file.ReadAt(data, offset)
	change(data)
	if _, writeErr := file.WriteAt(data, offset); err != nil || writeErr != nil {
		t.Fatal(err, writeErr)
	}
}

func flip(b []byte) { b[0] ^= 0x10 }

func segmentBytes(disk vfs.FS) (total int64) {
	names, _ := disk.List()
	for _, name := range names {
		if file, err := disk.Open(name); err == nil && strings.HasSuffix(name, segmentSuffix) {
			size, _ := file.Size()
			total += size
		}
	}
	return total
}

var small = Options{LogSize: 64 << 10, MemoryBudget: 64 << 10, BlockSize: 4 << 10}

func TestRealDirectory(t *testing.T) {
	path := t.TempDir() + "/nested/data"
	dir, err := vfs.OpenDir(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	if _, err := vfs.OpenDir(path); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("a second OpenDir gave %v, want ErrLocked", err)
	}
	f := open(t, dir, small)
	var want []string
	for i := range 100 {
		want = append(want, strings.Repeat(fmt.Sprint(i), 1000))
		f.mustPublish(want[i])
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	f = open(t, dir, small)
	defer f.Close()
	f.expect(want...)
}

func TestTornCommitIsDropped(t *testing.T) {
	for cut := range int64(headerSize + 20) {
		disk := lossy.New()
		f := open(t, disk, small)
		f.mustPublish("whole")
		last := f.log.offset
		f.mustPublish("torn, however little of it is missing")
		disk = f.crash(disk)
		edit(t, disk, "log-0", last+cut, func(b []byte) { clear(b) })

		f = open(t, disk, small)
		f.mustPublish("later")
		f = open(t, f.crash(disk), small)
		f.expect("whole", "later")
		_ = f.Close()
	}
}

func TestDamagedCommitIsReported(t *testing.T) {
	for at := range int64(headerSize + 10) {
		disk := lossy.New()
		f := open(t, disk, small)
		f.mustPublish("first")
		offset := f.log.offset
		f.mustPublish("damaged")
		f.mustPublish("proof that it was durable")
		disk = f.crash(disk)
		edit(t, disk, "log-0", offset+at, flip)

		_, err := Open(disk, small)
		if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Path != "log-0" || damage.Offset != offset {
			t.Fatalf("byte %d: got %v, want damage in log-0 at %d", at, err, offset)
		}
	}
}

func TestDamagedSegmentStopsItsLane(t *testing.T) {
	disk := lossy.New()
	f := open(t, disk, small)
	f.mustPublish("corrupt")
	_ = f.Close()
	name := numberedName(1, segmentSuffix)
	edit(t, disk, name, headerSize+16, flip)

	f = open(t, disk, small)
	defer f.Close()
	f.expect()
	f.Begin()
	if damage, ok := errors.AsType[*DamageError](f.lane.Damage()); !ok || damage.Path != name {
		t.Errorf("got %v, want damage in %s", f.lane.Damage(), name)
	}
	f.lane.Purge()
	f.End()
	f.mustPublish("fine")
	f.expect("fine")
}

func TestRefusesWhatItCannotTrust(t *testing.T) {
	for want, harm := range map[string]func(*lossy.Disk){
		"use a newer Postern": func(d *lossy.Disk) { edit(t, d, manifestName, 3, func(b []byte) { b[0]++ }) },
		"manifest is damaged": func(d *lossy.Disk) { edit(t, d, manifestName, 0, func(b []byte) { clear(b[headerSize:]) }) },
		"manifest is missing": func(d *lossy.Disk) { _ = d.Remove(manifestName) },
	} {
		disk := lossy.New()
		f := open(t, disk, small)
		f.mustPublish("precious")
		_ = f.Close()
		harm(disk)
		disk.Inject(func(op, name string) error {
			if !slices.Contains([]string{"list", "open", "stat", "read"}, op) {
				t.Errorf("%s: the store did %s %s", want, op, name)
			}
			return nil
		})
		if _, err := Open(disk, small); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFailedSyncIsFinal(t *testing.T) {
	disk := lossy.New()
	f := open(t, disk, small)
	disk.Inject(func(op, _ string) error {
		if op == "sync" {
			return syscall.EIO
		}
		return nil
	})
	first := f.publish("one")
	<-f.Failed()
	disk.Inject(nil)
	for _, err := range []error{first, f.publish("two"), f.Close()} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v, want the failure of the sync", err)
		}
	}
}

func TestOnlyTakenMessagesAreMarkedAfterCleanExit(t *testing.T) {
	disk := lossy.New()
	f := open(t, disk, small)
	f.mustPublish("taken")
	f.drain(func(int) bool { return true })
	f.mustPublish("never taken")
	_ = f.Close()

	f = open(t, disk, small)
	if f.lane.seen != 1 {
		t.Errorf("after a clean exit, %d messages count as seen, want 1", f.lane.seen)
	}
	f = open(t, f.crash(disk), small)
	defer f.Close()
	if f.lane.seen != 2 {
		t.Errorf("after a crash, %d messages count as seen, want 2", f.lane.seen)
	}
}

func TestBacklogLeavesMemoryAndSpaceComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		f := open(t, disk, small)
		defer f.Close()
		for range 200 {
			f.mustPublish(slices.Repeat([]string{strings.Repeat("x", 100)}, 50)...)
			synctest.Wait()
		}
		full := segmentBytes(disk)
		if f.unstored > small.MemoryBudget || full < 900_000 {
			t.Fatalf("%d bytes are in memory and %d in segments", f.unstored, full)
		}
		f.drain(func(i int) bool { return i%1000 == 0 })
		time.Sleep(5 * time.Second)
		if left := segmentBytes(disk); left > full/100 {
			t.Errorf("with one message in a thousand unsettled, %d of %d bytes remain", left, full)
		}
	})
}

func TestSlowlyGrowingLaneDoesNotSplinter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, lossy.New(), Options{})
		defer f.Close()
		for range 200 {
			f.Begin()
			f.checkpointWanted = true
			f.End()
			f.mustPublish("x")
			synctest.Wait()
		}
		if blocks := len(f.lane.blocks); blocks > 8 {
			t.Errorf("200 small messages are in %d blocks", blocks)
		}
	})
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

func TestChangesNobodyWaitsForAreWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		f := open(t, disk, small)
		f.mustPublish("settled")
		f.expect("settled")
		time.Sleep(2 * lazyDelay)
		f = open(t, f.crash(disk), small)
		defer f.Close()
		f.expect()
	})
}

func TestValuesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, lossy.New(), small)
		defer f.Close()
		f.Begin()
		f.Set("key", []byte("value"), time.Now().Add(time.Minute))
		data, _ := f.Get("key")
		f.End()
		time.Sleep(time.Minute + 2*time.Second)
		f.Begin()
		defer f.End()
		if _, ok := f.Get("key"); ok || string(data) != "value" || len(f.values.byKey) > 0 {
			t.Errorf("before its expiry the value was %q; after it, found is %v and %d are held", data, ok, len(f.values.byKey))
		}
	})
}

func TestWithheldMessageWaitsForItsSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, syncing := lossy.New(), make(chan struct{})
		f := open(t, disk, small)
		defer f.Close()
		f.mustPublish("free")
		disk.Inject(func(op, _ string) error {
			if op == "sync" {
				<-syncing
			}
			return nil
		})
		f.Begin()
		f.Enqueue(message.New(message.Parts{Body: []byte("withheld")}), 0, true, f.lane)
		f.lane.Withhold()
		f.End()
		drained := make(chan []string, 1)
		go func() { drained <- f.drain(nil) }()
		synctest.Wait()
		if len(drained) > 0 || f.lane.Len() != 1 {
			t.Errorf("before the sync, %d messages are left", f.lane.Len())
		}
		close(syncing)
		if got := <-drained; !slices.Equal(got, []string{"free", "withheld"}) {
			t.Errorf("got %q", got)
		}
	})
}
