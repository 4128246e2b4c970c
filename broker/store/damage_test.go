package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/store/vfs/lossy"
)

// copyOf returns a disk of its own with the files of one that is not in use.
func copyOf(t *testing.T, from *lossy.Disk) *lossy.Disk {
	to := lossy.New()
	names, _ := from.List()
	for _, name := range names {
		edit(t, from, name, 0, func(data []byte) {
			file, _ := to.Create(name)
			if _, err := file.WriteAt(data, 0); errors.Join(err, file.Sync(), to.SyncDir()) != nil {
				t.Fatal("cannot copy", name)
			}
		})
	}
	return to
}

// tiny keeps the files short, for tests that try each of their bytes.
var tiny = Options{LogSize: 8 * pageSize, MemoryBudget: 64 << 10, BlockSize: 64}

func commitLength(t *testing.T, disk *lossy.Disk, offset int64) int64 {
	file, _ := disk.Open("log-0")
	h, err := readHeader(file, offset, tiny.LogSize)
	if err != nil {
		t.Fatal(err)
	}
	return headerSize + int64(h.length)
}

func TestLastCommitCutAtEveryByte(t *testing.T) {
	original := lossy.New()
	f := open(t, original, tiny)
	f.mustPublish("first")
	f.mustPublish("second")
	last := f.log.offset
	f.mustPublish("torn", strings.Repeat("however little of it is missing ", 16))
	original = f.crash(original)
	length := commitLength(t, original, last)

	for how, tear := range map[string]func(disk *lossy.Disk, at int64){
		"the file ends": func(disk *lossy.Disk, at int64) {
			file, _ := disk.Open("log-0")
			_ = file.Truncate(at)
		},
		"zeros follow": func(disk *lossy.Disk, at int64) { edit(t, disk, "log-0", at, func(b []byte) { clear(b) }) },
	} {
		t.Run(how, func(t *testing.T) {
			for cut := range length {
				disk := copyOf(t, original)
				tear(disk, last+cut)
				f := open(t, disk, tiny)
				f.mustPublish("later")
				f = open(t, f.crash(disk), tiny)
				f.expect("first", "second", "later")
				_ = f.Close()
			}
			t.Log(length, "places")
		})
	}
}

// expectOneLoss checks that the loss is named, and returns what could be saved.
func expectOneLoss(t *testing.T, disk *lossy.Disk, name string, offset int64) []string {
	t.Helper()
	saved := lossy.New()
	report, err := Check(disk, saved, tiny, nil)
	if err != nil || len(report.Losses) != 1 {
		t.Fatalf("the check gave %+v, %v; want one loss", report, err)
	}
	expectDamage(t, report.Losses[0].Err, name, offset)
	f := open(t, saved, tiny)
	defer f.Close()
	return f.drain(nil)
}

func expectDamage(t *testing.T, err error, name string, offset int64) {
	t.Helper()
	if want := fmt.Sprintf("%s is damaged at offset %d:", name, offset); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestEarlierCommitFlippedAtEveryByte(t *testing.T) {
	original := lossy.New()
	f := open(t, original, tiny)
	f.mustPublish("first")
	offset := f.log.offset
	f.mustPublish("damaged")
	f.mustPublish("proof that it was durable")
	original = f.crash(original)
	length := commitLength(t, original, offset)

	for at := range length {
		disk := copyOf(t, original)
		edit(t, disk, "log-0", offset+at, flip)
		_, err := Open(disk, tiny)
		expectDamage(t, err, "log-0", offset)
		if saved := expectOneLoss(t, disk, "log-0", offset); !slices.Equal(saved, []string{"first", "proof that it was durable"}) {
			t.Fatalf("byte %d: saved %q", at, saved)
		}
	}
	t.Log(length, "places")
}

// closedStore has one message in each block of a segment, and a value.
func closedStore(t *testing.T) (disk *lossy.Disk, bodies []string, blocks []extent) {
	disk = lossy.New()
	f := open(t, disk, tiny)
	f.Begin()
	f.Set("key", []byte("value"), time.Time{})
	f.End()
	for _, letter := range "abc" {
		bodies = append(bodies, strings.Repeat(string(letter), 40))
	}
	f.mustPublish(bodies...)
	if err := f.Close(); err != nil || len(f.lane.blocks) != len(bodies) {
		t.Fatal(err, len(f.lane.blocks))
	}
	for _, b := range f.lane.blocks {
		blocks = append(blocks, b.extent)
	}
	return disk, bodies, blocks
}

func TestSegmentFlippedAtEveryByte(t *testing.T) {
	original, bodies, blocks := closedStore(t)
	for i, block := range blocks {
		name := block.segment.name()
		for at := range block.length {
			disk := copyOf(t, original)
			edit(t, disk, name, block.offset+at, flip)
			if saved := expectOneLoss(t, disk, name, block.offset); !slices.Equal(saved, slices.Concat(bodies[:i], bodies[i+1:])) {
				t.Fatalf("byte %d of block %d: saved %q", at, i, saved)
			}
			f := open(t, disk, tiny)
			f.expect(bodies[:i]...)
			f.Begin()
			expectDamage(t, f.lane.Damage(), name, block.offset)
			f.End()
			_ = f.Close()
		}
	}
	t.Log(blocks[0].segment.size, "places")
}

func sizeOf(disk *lossy.Disk, name string) int64 {
	file, _ := disk.Open(name)
	size, _ := file.Size()
	return size
}

func TestValuesFlippedAtEveryByte(t *testing.T) {
	original, bodies, _ := closedStore(t)
	name := numberedName(2, valuesSuffix)
	for at := range sizeOf(original, name) {
		disk := copyOf(t, original)
		edit(t, disk, name, at, flip)
		_, err := Open(disk, tiny)
		expectDamage(t, err, name, 0)
		if saved := expectOneLoss(t, disk, name, 0); !slices.Equal(saved, bodies) {
			t.Fatalf("byte %d: saved %q", at, saved)
		}
	}
}

func TestManifestFlippedAtEveryByte(t *testing.T) {
	original, bodies, _ := closedStore(t)
	size := sizeOf(original, manifestName)
	for at := range size {
		disk := copyOf(t, original)
		edit(t, disk, manifestName, at, flip)
		if saved := expectOneLoss(t, disk, manifestName, at/(size/2)*(size/2)); !slices.Equal(saved, bodies) {
			t.Fatalf("byte %d: saved %q", at, saved)
		}
		f := open(t, disk, tiny)
		f.expect(bodies...)
		_ = f.Close()
	}
}

func TestCheckGoesPastASectorThatCannotBeRead(t *testing.T) {
	disk, bodies, blocks := closedStore(t)
	reads, name := 0, blocks[1].segment.name()
	disk.Inject(func(op, file string) error {
		if op == "read" && file == name {
			if reads++; reads == 2 {
				return syscall.EIO
			}
		}
		return nil
	})
	if saved := expectOneLoss(t, disk, name, blocks[1].offset); !slices.Equal(saved, []string{bodies[0], bodies[2]}) {
		t.Errorf("saved %q", saved)
	}
}

func TestCheckSavesAllOrNothingOnAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, saved := lossy.New(), lossy.New()
		f := open(t, disk, small)
		f.fill(f.lane, 10_000)
		_ = f.Close()
		saved.SetCapacity(500_000)
		_, err := Check(disk, saved, small, nil)
		if left, _ := saved.List(); !errors.Is(err, syscall.ENOSPC) || len(left) > 0 {
			t.Errorf("got %v, and %q are left", err, left)
		}
	})
}

func TestReadIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, bodies, _ := closedStore(t)
		f := open(t, disk, tiny)
		defer f.Close()
		recovers := time.Now().Add(time.Minute)
		disk.Inject(func(op, _ string) error {
			if op == "open" && time.Now().Before(recovers) {
				return syscall.EMFILE
			}
			return nil
		})
		f.expect(bodies...)
	})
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
		"use a newer Postern": func(d *lossy.Disk) { edit(t, d, manifestName, 0, func(b []byte) { b[3]++; b[len(b)/2+3]++ }) },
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

// reusedLog has both logs full of old commits, and two new ones at the start of one.
func reusedLog(t *testing.T) (disk *lossy.Disk, options Options, name string) {
	disk, options = lossy.New(), Options{LogSize: 64 * pageSize}
	f := open(t, disk, options)
	for turns := 0; turns < 2; synctest.Wait() {
		file := f.log.file
		f.mustPublish("old")
		turns += int(bit(f.log.file != file))
	}
	f.mustPublish("new")
	f.mustPublish("newer")
	return f.crash(disk), options, logName(f.log.file)
}

func TestRestartReadsNoFurtherThanTheLastTurnsCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, options, _ := reusedLog(t)
		reads := 0
		disk.Inject(func(op, name string) error {
			reads += int(bit(op == "read" && strings.HasPrefix(name, "log")))
			return nil
		})
		defer open(t, disk, options).Close()
		if want := 2 * 4; reads != want {
			t.Errorf("%d reads, want %d: a header and a payload for two new commits, and an old one in each log", reads, want)
		}
	})
}

func TestDamagedCommitCannotPassForAnOldOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, options, name := reusedLog(t)
		edit(t, disk, name, 16, func(number []byte) { clear(number[:8]) })
		_, err := Open(disk, options)
		expectDamage(t, err, name, 0)
	})
}

func TestHeadersInATornBodyAreNotFollowed(t *testing.T) {
	const pages = 64
	disk := lossy.New()
	f := open(t, disk, Options{})
	f.mustPublish("first")
	torn := f.log.offset
	f.mustPublish(strings.Repeat("x", pages*pageSize))
	disk = f.crash(disk)
	edit(t, disk, "log-0", torn, func(log []byte) {
		for page := range pages {
			putHeader(log[page*pageSize:], f.identity+1, 1, pages*pageSize)
		}
	})
	reads := int64(0)
	disk.Inject(func(op, name string) error {
		reads += int64(bit(op == "read" && name == "log-0"))
		return nil
	})
	f = open(t, disk, Options{})
	defer f.Close()
	if want := sizeOf(disk, "log-0")/pageSize + 2; reads != want {
		t.Errorf("%d reads, want %d: each page's header, and the payloads of two commits", reads, want)
	}
	f.expect("first")
}
