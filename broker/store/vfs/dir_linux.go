package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync leaves the timestamps out, which spares an overwrite a journal commit.
func (f osFile) Sync() error {
	return f.call("fdatasync", unix.Fdatasync)
}

func (f osFile) Reserve(size int64) error {
	err := f.call("fallocate", func(fd int) error {
		return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, size)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (f osFile) call(op string, syscall func(fd int) error) error {
	for {
		err := syscall(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
