package vfs

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (d *Dir) uncache(name string, open func(string) (File, error)) (File, error) {
	cached, err := open(name)
	if err != nil {
		return nil, err
	}
	direct, err := d.open(name, unix.O_DIRECT)
	switch {
	case errors.Is(err, unix.EINVAL): // The file system has no direct I/O.
		return cached, nil
	case err != nil:
		return nil, errors.Join(err, cached.Close())
	}
	return uncachedFile{cached, direct}, nil
}

// An uncachedFile saves a commit a copy, and the kernel's search for dirty pages.
type uncachedFile struct {
	File
	direct File
}

func (f uncachedFile) WriteAt(p []byte, offset int64) (int, error) {
	if address := uintptr(unsafe.Pointer(unsafe.SliceData(p))); (address|uintptr(len(p))|uintptr(offset))%PageSize == 0 {
		// EINVAL comes before any writing, from a disk with still larger blocks.
		if n, err := f.direct.WriteAt(p, offset); !errors.Is(err, unix.EINVAL) {
			return n, err
		}
	}
	return f.File.WriteAt(p, offset)
}

func (f uncachedFile) Close() error { return errors.Join(f.direct.Close(), f.File.Close()) }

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
