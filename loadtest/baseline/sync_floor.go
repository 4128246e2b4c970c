//go:build linux

package main

import (
	"net/http"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A syncFloor appends bodies to one file. Those that arrive during a sync share the next.
type syncFloor struct {
	file *os.File
	wake chan struct{}

	mu      sync.Mutex
	waiting []byte  // guarded by mu
	commit  *commit // guarded by mu; the one that waiting belongs to
}

type commit struct {
	done chan struct{}
	err  error // set before done is closed
}

func newSyncFloor(path string) (sink, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &syncFloor{file: file, wake: make(chan struct{}, 1)}
	go f.commitForever()
	return f.accept, nil
}

func (f *syncFloor) accept(_ *http.Request, body []byte) error {
	f.mu.Lock()
	f.waiting = append(f.waiting, body...)
	if f.commit == nil {
		f.commit = &commit{done: make(chan struct{})}
		f.wake <- struct{}{} // There is room: the last one was taken before commit was cleared.
	}
	c := f.commit
	f.mu.Unlock()
	<-c.done
	return c.err
}

func (f *syncFloor) commitForever() {
	var batch []byte
	for range f.wake {
		f.mu.Lock()
		c := f.commit
		batch, f.waiting, f.commit = f.waiting, batch[:0], nil
		f.mu.Unlock()
		if _, c.err = f.file.Write(batch); c.err == nil {
			c.err = unix.Fdatasync(int(f.file.Fd()))
		}
		close(c.done)
	}
}
