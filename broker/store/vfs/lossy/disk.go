// Package lossy is a disk in memory that loses what was not synced, for tests.
// Killing a process leaves the page cache intact and so proves nothing about
// syncing; this disk does. It never corrupts what was synced.
package lossy

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"postern/broker/store/vfs"
)

// ErrStopped is what every operation returns once the disk has been stopped.
var ErrStopped = errors.New("lossy: the disk has stopped")

// A Disk implements [vfs.FS].
type Disk struct {
	mu         sync.Mutex // guards the disk and all its files
	names      map[string]*inode
	durable    map[string]*inode
	changes    []nameChange // lead from durable to names
	remaining  int          // operations until the disk stops
	capacity   int64
	fault      func(op, name string) error
	ignoreSync func() bool
}

// A nameChange removes one name, adds one, or both at once.
type nameChange struct {
	remove, add string
	file        *inode
}

func (c nameChange) apply(names map[string]*inode) {
	delete(names, c.remove)
	if c.add != "" {
		names[c.add] = c.file
	}
}

// New returns an empty disk.
func New() *Disk { return newDisk(map[string]*inode{}) }

func newDisk(names map[string]*inode) *Disk {
	return &Disk{names: names, durable: maps.Clone(names), remaining: math.MaxInt, capacity: 1 << 50}
}

func (d *Disk) successor(names map[string]*inode) *Disk {
	next := newDisk(names)
	next.ignoreSync = d.ignoreSync
	return next
}

// StopAfter makes the disk fail for good after that many more operations.
func (d *Disk) StopAfter(operations int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remaining = operations
}

// SetCapacity limits the total size of the files.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// Inject has fault asked before each operation; an error fails that one.
func (d *Disk) Inject(fault func(op, name string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// IgnoreSyncs makes a sync succeed and do nothing whenever ignore says so, on
// this disk and after its restarts. It shows what a missing sync would cost.
func (d *Disk) IgnoreSyncs(ignore func() bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ignoreSync = ignore
}

// Stopped reports whether an operation has found the disk stopped.
func (d *Disk) Stopped() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.remaining < 0
}

// CutPower stops the disk and returns what the next boot finds. Each unsynced
// sector and each unsynced change of name survives or not, on its own.
func (d *Disk) CutPower(random *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remaining = 0
	survival := []float64{0, 0.5, 0.9, 1}
	survives := func() func() bool {
		chance := survival[random.IntN(len(survival))]
		return func() bool { return random.Float64() < chance }
	}
	names, nameSurvives := maps.Clone(d.durable), survives()
	for _, change := range d.changes {
		if nameSurvives() {
			change.apply(names)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		names[name] = names[name].afterPowerCut(survives())
	}
	return d.successor(names)
}

// Kill stops the disk for its present user and returns it as the next process
// finds it: all writes are visible, and the unsynced ones can still be lost.
func (d *Disk) Kill() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remaining = 0
	next := d.successor(d.names)
	next.durable, next.changes = d.durable, d.changes
	return next
}

// do runs one operation, unless the disk has stopped or a fault is injected.
func (d *Disk) do(op, name string, operation func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	if d.remaining--; d.remaining < 0 {
		err = ErrStopped
	} else if d.fault != nil {
		err = d.fault(op, name)
	}
	if err == nil && (op != "sync" || d.ignoreSync == nil || !d.ignoreSync()) {
		err = operation()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (d *Disk) change(c nameChange) error {
	if c.file == nil {
		return fs.ErrNotExist
	}
	c.apply(d.names)
	d.changes = append(d.changes, c)
	return nil
}

func (d *Disk) free() int64 {
	free := d.capacity
	for _, file := range d.names {
		free -= max(int64(len(file.data)), file.reserved)
	}
	return max(free, 0)
}

// Create implements [vfs.FS].
func (d *Disk) Create(name string) (vfs.File, error) {
	f := &file{disk: d, name: name}
	return f, d.do("create", name, func() error {
		if f.inode = d.names[name]; f.inode != nil {
			f.resize(0)
			return nil
		}
		f.inode = &inode{}
		return d.change(nameChange{add: name, file: f.inode})
	})
}

// Open implements [vfs.FS].
func (d *Disk) Open(name string) (vfs.File, error) {
	f := &file{disk: d, name: name}
	return f, d.do("open", name, func() error {
		if f.inode = d.names[name]; f.inode == nil {
			return fs.ErrNotExist
		}
		return nil
	})
}

// OpenUncached implements [vfs.FS].
func (d *Disk) OpenUncached(name string) (vfs.File, error) { return d.Open(name) }

// CreateUncached implements [vfs.FS].
func (d *Disk) CreateUncached(name string) (vfs.File, error) { return d.Create(name) }

// Rename implements [vfs.FS].
func (d *Disk) Rename(from, to string) error {
	return d.do("rename", from, func() error { return d.change(nameChange{from, to, d.names[from]}) })
}

// Remove implements [vfs.FS].
func (d *Disk) Remove(name string) error {
	return d.do("remove", name, func() error { return d.change(nameChange{remove: name, file: d.names[name]}) })
}

// List implements [vfs.FS].
func (d *Disk) List() (names []string, err error) {
	err = d.do("list", ".", func() error {
		names = slices.Sorted(maps.Keys(d.names))
		return nil
	})
	return names, err
}

// SyncDir implements [vfs.FS].
func (d *Disk) SyncDir() error {
	return d.do("sync", ".", func() error {
		d.durable, d.changes = maps.Clone(d.names), nil
		return nil
	})
}

// Free implements [vfs.FS].
func (d *Disk) Free() (free int64, err error) {
	err = d.do("statfs", ".", func() error {
		free = d.free()
		return nil
	})
	return free, err
}

// Path implements [vfs.FS].
func (d *Disk) Path(name string) string { return name }
