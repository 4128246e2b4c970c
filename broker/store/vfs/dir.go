package vfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process has the directory open.
var ErrLocked = errors.New("is in use by another Postern process: stop that one, or choose another data directory")

// LockName is the one file that a [Dir] makes itself.
const LockName = "lock"

// A Dir is a directory of the operating system, locked against other processes.
type Dir struct {
	path   string
	lock   *flock.Flock
	access int // how files are opened
}

// OpenDir locks the directory at path, first creating it, with mode 0700.
func OpenDir(path string) (*Dir, error) {
	if err := makeDurably(filepath.Clean(path)); err != nil {
		return nil, err
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, LockName)), access: os.O_RDWR}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s %w", path, ErrLocked)
	}
	return d, nil
}

// OpenEmptyDir is OpenDir for a directory that must hold nothing yet.
func OpenEmptyDir(path string) (*Dir, error) {
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; name a new directory", path)
	}
	return OpenDir(path)
}

// makeDurably is os.MkdirAll, except that a power cut cannot undo it.
func makeDurably(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// ReadOnly opens files only for reading from now on, which a file system still
// allows when errors have made it read-only.
func (d *Dir) ReadOnly() *Dir {
	d.access = os.O_RDONLY
	return d
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Unlock() }

// Create implements [FS].
func (d *Dir) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }

// Open implements [FS].
func (d *Dir) Open(name string) (File, error) { return d.open(name, 0) }

// OpenUncached implements [FS].
func (d *Dir) OpenUncached(name string) (File, error) { return d.uncache(name, d.Open) }

// CreateUncached implements [FS].
func (d *Dir) CreateUncached(name string) (File, error) { return d.uncache(name, d.Create) }

// Rename implements [FS].
func (d *Dir) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements [FS].
func (d *Dir) Remove(name string) error { return os.Remove(d.Path(name)) }

// SyncDir implements [FS].
func (d *Dir) SyncDir() error { return syncDir(d.path) }

// Free implements [FS].
func (d *Dir) Free() (int64, error) { return freeSpace(d.path) }

// Path implements [FS].
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// List implements [FS].
func (d *Dir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (d *Dir) open(name string, flag int) (File, error) {
	f, err := os.OpenFile(d.Path(name), d.access|flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
