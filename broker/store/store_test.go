package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
