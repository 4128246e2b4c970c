//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"postern/loadtest/internal/server"
)

// A lab owns the servers and their files.
type lab struct {
	module  string // the root of the source
	home    string // RabbitMQ's installation and data, and scratch
	scratch string // binaries, logs, and the other servers' data

	binaries map[string]string
	running  map[*service]*endpoints
	pids     []int
	versions []string
	cleanups []func() error
}

func newLab(home string) (*lab, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "postern").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Postern's source, which must hold the working directory: %w", err)
	}
	l := &lab{
		module: strings.TrimSpace(string(module)), binaries: map[string]string{}, running: map[*service]*endpoints{}, versions: []string{runtime.Version()},
	}
	if l.home, err = filepath.Abs(home); err != nil {
		return nil, err
	}
	var disk unix.Statfs_t
	if err := errors.Join(os.MkdirAll(home, 0o700), unix.Statfs(home, &disk)); err != nil {
		return nil, err
	}
	if disk.Type == unix.TMPFS_MAGIC {
		return nil, fmt.Errorf("%s is in memory, where a sync costs nothing: give -dir a directory on a disk", home)
	}
	l.scratch, err = os.MkdirTemp(l.home, "compare-")
	l.cleanups = append(l.cleanups, func() error { return os.RemoveAll(l.scratch) })
	return l, err
}

func (l *lab) close() (err error) {
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// ensure starts a server unless it is running.
func (l *lab) ensure(s *service) (_ *endpoints, err error) {
	if l.running[s] == nil {
		l.running[s], err = s.start(l)
	}
	return l.running[s], err
}

// build compiles one of the module's programs, the first time.
func (l *lab) build(program string) (_ string, err error) {
	if l.binaries[program] == "" {
		l.binaries[program], err = server.Compile(context.Background(), l.scratch, program)
	}
	return l.binaries[program], err
}

// adopt has a process watched between runs, and killed at the end.
func (l *lab) adopt(p *server.Process) {
	l.pids = append(l.pids, p.PID())
	l.cleanups = append(l.cleanups, func() error { p.Kill(); return nil })
}

// serve starts Postern. Like the baselines, it inherits the environment.
func (l *lab) serve(name string, s *server.Server) (err error) {
	s.DataDir, s.Variables = filepath.Join(l.scratch, name+"-data"), os.Environ()
	if s.Binary, err = l.build("cmd/postern"); err != nil {
		return err
	}
	if err := s.Start(context.Background()); err != nil {
		return err
	}
	l.adopt(&s.Process)
	return nil
}

// settle waits until the work that a run left behind is over: its files are on
// disk, and the servers together use under a twentieth of a core.
func (l *lab) settle(ctx context.Context) error {
	const window = 200 * time.Millisecond
	dir, err := os.Open(l.scratch)
	if err != nil {
		return err
	}
	defer dir.Close()
	runtime.GC()
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		if err := errors.Join(ctx.Err(), unix.Syncfs(int(dir.Fd()))); err != nil {
			return err
		}
		before := cpuTime(l.pids)
		time.Sleep(window)
		if cpuTime(l.pids)-before < window/20 {
			return nil
		}
	}
	return errors.New("the servers were still busy two minutes after a run")
}

// cpuTime returns the user and system time of those processes that are alive.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		clock := int32(^pid<<3 | 2) // as clock_getcpuclockid(3) makes it
		var used unix.Timespec
		if unix.ClockGettime(clock, &used) == nil {
			total += time.Duration(used.Nano())
		}
	}
	return total
}
