package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker/store/vfs/lossy"
)

// TestEverySyncIsNeeded shows that the power cuts can find what they look for.
// For each line of this package that syncs, the disk ignores the syncs that come
// from there, and some seed must then fail.
func TestEverySyncIsNeeded(t *testing.T) {
	const mostSeeds = 2000
	for _, site := range syncSites(t) {
		t.Run(site, func(t *testing.T) {
			trial := simulate
			if strings.HasPrefix(site, "erase.go") {
				trial = interruptErase
			} else if strings.HasPrefix(site, "backup.go") {
				trial = interruptUnpack
			}
			for seed := range uint64(mostSeeds) {
				disk := lossy.New()
				disk.IgnoreSyncs(func() bool { return calledFrom(site) })
				if complaint := complaintOf(func(j judge) { trial(j, disk, seed) }); complaint != "" {
					t.Logf("seed %d: %.120s", seed, complaint)
					return
				}
			}
			t.Errorf("%d seeds pass without this sync", mostSeeds)
		})
	}
}

func syncSites(t *testing.T) (sites []string) {
	syncs := regexp.MustCompile(`\.Sync\(\)|\.SyncDir\(\)|writeAndClose\(file,`)
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(source), "\n") {
			if syncs.MatchString(line) && !strings.HasSuffix(name, "_test.go") {
				sites = append(sites, fmt.Sprint(name, ":", i+1))
			}
		}
	}
	if len(sites) == 0 {
		t.Fatal("the package's source was not found")
	}
	return sites
}

func calledFrom(site string) bool {
	var callers [12]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); fmt.Sprint(filepath.Base(frame.File), ":", frame.Line) == site {
			return true
		}
	}
	return false
}

// A complainant keeps the first complaint, and ends its goroutine.
type complainant struct{ complaint chan string }

func (c complainant) Fatalf(format string, args ...any) {
	c.complaint <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func complaintOf(trial func(judge)) string {
	c := complainant{make(chan string, 1)}
	go func() {
		trial(c)
		c.complaint <- ""
	}()
	return <-c.complaint
}

func TestPowerCutsWhileErasingAndUnpacking(t *testing.T) {
	for seed := range uint64(200) {
		interruptErase(t, lossy.New(), seed)
		interruptUnpack(t, lossy.New(), seed)
	}
}

// filledStore has three messages in a segment, and a value.
func filledStore(t judge, disk *lossy.Disk) *Store {
	s, err := Open(disk, small)
	if err != nil {
		t.Fatalf("%v", err)
	}
	s.Begin()
	defer s.End()
	lane := s.CreateLane("lane", true)
	for range 3 {
		s.Enqueue(sample, 0, true, lane)
	}
	s.Set("key", []byte("value"), time.Time{})
	return s
}

// outcome says what a start makes of a disk that may hold a [filledStore].
func outcome(disk *lossy.Disk) string {
	s, err := Open(disk, small)
	if err != nil {
		return "refused"
	}
	_ = s.Close()
	switch report, err := Check(disk, nil, small, nil); {
	case err != nil || len(report.Losses) > 0:
		return fmt.Sprint("damaged: ", report.Losses, err)
	case len(report.Entries)+report.Values == 0:
		return "empty"
	case maps.Equal(report.Entries, map[string]int64{"lane": 3}) && report.Values == 1:
		return "whole"
	}
	return "a part"
}

// interrupt cuts the power during or after work, which must be all or nothing.
func interrupt(t judge, disk *lossy.Disk, seed uint64, work func() error, done string) {
	random := rand.New(rand.NewPCG(seed, 0))
	if seed%2 == 0 {
		disk.StopAfter(random.IntN(24))
	} else {
		disk.Inject(stopAtSync(".", random.IntN(3)))
	}
	allowed := []string{done}
	if work() != nil {
		allowed = []string{"whole", "empty", "refused"}
	}
	if got := outcome(disk.CutPower(random)); !slices.Contains(allowed, got) {
		t.Fatalf("seed %d: the directory is %s, want one of %q", seed, got, allowed)
	}
}

func interruptErase(t judge, disk *lossy.Disk, seed uint64) {
	_ = filledStore(t, disk).Close()
	interrupt(t, disk, seed, func() error { return Erase(disk) }, "empty")
}

func interruptUnpack(t judge, disk *lossy.Disk, seed uint64) {
	var archive bytes.Buffer
	s := filledStore(t, lossy.New())
	if err := errors.Join(s.Backup(&archive), s.Close()); err != nil {
		t.Fatalf("%v", err)
	}
	interrupt(t, disk, seed, func() error { return Unpack(&archive, disk) }, "whole")
}
