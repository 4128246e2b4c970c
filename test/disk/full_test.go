//go:build integration && linux

package disk_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"postern"
	"postern/broker"
	"postern/broker/store/vfs"
	"postern/internal/servertest"
)

var fileSystem = flag.String("fs", "tmpfs", "the file system to fill: tmpfs, or ext4 on a loop device")

// diskSize has room for the default logs and reserve, and 100 MiB of messages.
const diskSize = 400 << 20

// mountSmallDisk needs root.
func mountSmallDisk(t *testing.T) (path string) {
	run := func(command ...string) {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", command, err, output)
		}
	}
	path = t.TempDir()
	if image := filepath.Join(t.TempDir(), "image"); *fileSystem == "ext4" {
		run("mkfs.ext4", "-q", "-m", "0", image, fmt.Sprint((diskSize+diskSize/8)>>20, "M"))
		run("mount", "-o", "loop", image, path)
	} else {
		run("mount", "-t", *fileSystem, "-o", fmt.Sprint("size=", diskSize), "postern-test", path)
	}
	t.Cleanup(func() { run("umount", path) })
	return path
}

// fillUp takes all the space that is left, as another program might.
func fillUp(t *testing.T, path string) {
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	for _, size := range []int{1 << 20, 1 << 10} {
		for chunk := make([]byte, size); err == nil; {
			_, err = file.Write(chunk)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		err = file.Sync()
	}
}

// A flow is the numbered messages of one protocol.
type flow struct {
	protocol
	confirmed atomic.Int64
	received  int64
	ended     chan error
}

func (f *flow) body(number int64) string { return strings.Repeat(fmt.Sprintf("%7d.", number), 8<<10) }

func (f *flow) publishUntil(stop *atomic.Bool) {
	var err error
	for !stop.Load() && err == nil {
		if err = f.publish(f.body(f.confirmed.Load())); err == nil {
			f.confirmed.Add(1)
		}
	}
	f.ended <- err
}

// drain expects all that has been confirmed, whole and in order. A message that
// it has seen may come again.
func (f *flow) drain(c consumer, keep func(number int64) bool) error {
	for goal := f.confirmed.Load(); f.received < goal; {
		body, ack, err := c.receive()
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		var number int64
		if _, err := fmt.Sscanf(body, "%d.", &number); err != nil || number > f.received || body != f.body(number) {
			return fmt.Errorf("%s: got %.20q, want message %d", f.name, body, f.received)
		}
		if f.received = max(f.received, number+1); keep(number) {
			continue
		} else if err := ack(); err != nil {
			return err
		}
	}
	return nil
}

type site struct {
	*servertest.Server
	t     *testing.T
	flows []*flow
}

func (s site) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		for _, f := range s.flows {
			if len(f.ended) > 0 {
				s.t.Fatalf("the publisher of %s ended: %v", f.name, <-f.ended)
			}
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain until %s: %s", what, s.state())
		}
	}
	s.t.Logf("%s: %s", what, s.state())
}

func (s site) state() string {
	disk := s.Broker().Health().Store
	return fmt.Sprintf("%d MiB in segments, %d MiB free, confirmed %v", disk.SegmentBytes>>20, disk.DiskFree>>20, s.confirmed())
}

func (s site) confirmed() (counts []int64) {
	for _, f := range s.flows {
		counts = append(counts, f.confirmed.Load())
	}
	return counts
}

// expectHeldBack waits for the alarm, and returns how much is then confirmed.
func (s site) expectHeldBack() []int64 {
	s.t.Helper()
	var before, after []int64
	s.await("the alarm has been on for a second", func() bool {
		ended := s.Broker().Congested()
		if _, blocked := s.Broker().Blocked(); !blocked || ended == nil {
			return false
		}
		before = s.confirmed()
		time.Sleep(time.Second)
		after = s.confirmed()
		select {
		case <-ended:
			return false
		default:
			return true
		}
	})
	for i, f := range s.flows {
		if f.told != nil {
			s.await(f.name+" is told why", func() bool { return f.told.Swap(0) > 0 })
		}
		// One may have been on its way in, and one confirmed but not yet counted.
		if more := after[i] - before[i]; more > 2 {
			s.t.Errorf("%s had %d messages confirmed during the alarm", f.name, more)
		}
	}
	return after
}

func (s site) expectResumed(before []int64) {
	s.t.Helper()
	for i, f := range s.flows {
		s.await(f.name+" publishes again", func() bool { return f.confirmed.Load() > before[i]+2 })
	}
}

// drain runs the consumers together, so that none waits behind a publisher that
// is refilling the disk.
func (s site) drain(keep func(number int64) bool) {
	var consumers errgroup.Group
	for _, f := range s.flows {
		c := f.consume()
		consumers.Go(func() error { return errors.Join(f.drain(c, keep), c.leave()) })
	}
	check(s.t, consumers.Wait())
}

func TestFullDisk(t *testing.T) {
	disk := mountSmallDisk(t)
	s := site{Server: start(t, postern.Config{DataDir: filepath.Join(disk, "data")}), t: t}
	var stop atomic.Bool
	defer stop.Store(true)
	for _, over := range protocols {
		s.flows = append(s.flows, &flow{protocol: over(t, s.Server), ended: make(chan error, 1)})
	}
	for _, f := range s.flows {
		go f.publishUntil(&stop)
	}
	none := func(int64) bool { return false }

	t.Log("The backlog fills the disk. What stays unacknowledged is in every segment.")
	held := s.expectHeldBack()
	s.drain(func(number int64) bool { return number%50 == 0 })
	s.expectResumed(held)

	t.Log("It fills the disk again, and another program takes the last byte.")
	held = s.expectHeldBack()
	filler := filepath.Join(disk, "filler")
	fillUp(t, filler)
	s.drain(none)
	s.await("the consumers have made room", func() bool {
		var stats syscall.Statfs_t
		return syscall.Statfs(disk, &stats) == nil && stats.Bavail*uint64(stats.Bsize) > 64<<20
	})
	check(t, os.Remove(filler))
	s.expectResumed(held)

	t.Log("It is stopped and started on a full disk.")
	stop.Store(true)
	s.Broker().SetDiskReserve(0) // The last messages may be waiting again.
	for _, f := range s.flows {
		check(t, <-f.ended)
	}
	fillUp(t, filler)
	check(t, s.Close())
	s.Server = start(t, s.Config)
	for i, over := range protocols {
		s.flows[i].protocol = over(t, s.Server)
	}
	s.drain(none)
	t.Log("all arrived:", s.state())
}

// Errors often make a file system read-only, which is when a check is needed.
func TestCheckOnAReadOnlyDisk(t *testing.T) {
	disk := mountSmallDisk(t)
	check(t, os.CopyFS(disk, os.DirFS("testdata/format-1")))
	check(t, os.WriteFile(filepath.Join(disk, vfs.LockName), nil, 0o600))
	check(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	data, err := vfs.OpenDir(disk)
	check(t, err)
	defer data.Close()
	if report, err := broker.Check(data.ReadOnly(), nil, nil); err != nil || report.Messages == 0 || len(report.Losses) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
}
