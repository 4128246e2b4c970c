//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A lab owns the servers and their files.
type lab struct {
	module  string // the root of the source
	home    string // RabbitMQ's installation and data, and scratch
	scratch string // binaries, logs, and the other servers' data

	running  map[*server]*endpoints
	pids     []int
	versions []string
	cleanups []func() error
}

func newLab(home string) (*lab, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "postern").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Postern's source, which must hold the working directory: %w", err)
	}
	l := &lab{module: strings.TrimSpace(string(module)), running: map[*server]*endpoints{}, versions: []string{runtime.Version()}}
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
func (l *lab) ensure(s *server) (_ *endpoints, err error) {
	if l.running[s] == nil {
		l.running[s], err = s.start(l)
	}
	return l.running[s], err
}

// launch builds one of the module's programs, starts it, and waits until it listens.
func (l *lab) launch(program string, addresses []string, args ...string) (pid int, _ error) {
	binary := filepath.Join(l.scratch, filepath.Base(program))
	if _, err := os.Stat(binary); err != nil {
		if output, err := exec.Command("go", "build", "-C", l.module, "-o", binary, "./"+program).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("building %s: %w\n%s", program, err, output)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	command := exec.CommandContext(ctx, binary, args...)
	command.Stderr = os.Stderr
	// In a group of its own, it outlasts a Ctrl-C until the run has cleaned up.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 10 * time.Second
	if err := command.Start(); err != nil {
		stop()
		return 0, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if err := command.Wait(); ctx.Err() == nil {
			log.Printf("%s %s exited: %v", program, args[0], err)
		}
	}()
	l.cleanups = append(l.cleanups, func() error { stop(); <-exited; return nil })
	l.pids = append(l.pids, command.Process.Pid)
	for _, address := range addresses {
		if err := awaitListener(address, exited); err != nil {
			return 0, fmt.Errorf("%s %s is not listening: %w", program, args[0], err)
		}
	}
	return command.Process.Pid, nil
}

func awaitListener(address string, exited <-chan struct{}) error {
	for timeout := time.After(30 * time.Second); ; {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			return err
		case <-timeout:
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func freeAddresses(n int) (addresses []string, _ error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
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
