package lossy

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"syscall"
)

// sectorSize is the unit in which writes are atomic.
const sectorSize = 512

type inode struct {
	data     []byte
	synced   []byte
	dirty    map[int]bool // sectors in which the two may differ
	reserved int64
}

func (n *inode) touch(from, to int) {
	if n.dirty == nil {
		n.dirty = map[int]bool{}
	}
	for sector := from / sectorSize; sector*sectorSize < to; sector++ {
		n.dirty[sector] = true
	}
}

func (n *inode) resize(size int) {
	n.touch(min(size, len(n.data)), max(size, len(n.data)))
	n.data = resized(n.data, size)
}

func (n *inode) flush(sector int, to []byte) {
	if start := sector * sectorSize; start < min(len(to), len(n.data)) {
		copy(to[start:], n.data[start:min(start+sectorSize, len(n.data))])
	}
}

func (n *inode) afterPowerCut(survives func() bool) *inode {
	data := bytes.Clone(n.synced)
	if survives() {
		data = resized(data, len(n.data))
	}
	for _, sector := range slices.Sorted(maps.Keys(n.dirty)) {
		if survives() {
			n.flush(sector, data)
		}
	}
	return &inode{data: data, synced: bytes.Clone(data), reserved: n.reserved}
}

func resized(data []byte, size int) []byte {
	if size <= len(data) {
		return data[:size]
	}
	return append(data, make([]byte, size-len(data))...)
}

type file struct {
	*inode
	disk *Disk
	name string
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.do("read", f.name, func() error {
		n = copy(p, f.data[min(int(offset), len(f.data)):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.do("write", f.name, func() error {
		end := int(offset) + len(p)
		if err := f.makeRoom(int64(end)); err != nil {
			return err
		}
		f.resize(max(end, len(f.data)))
		f.touch(int(offset), end)
		n = copy(f.data[offset:], p)
		return nil
	})
	return n, err
}

func (f *file) makeRoom(size int64) error {
	if size-max(int64(len(f.data)), f.reserved) > f.disk.free() {
		return syscall.ENOSPC
	}
	return nil
}

func (f *file) Size() (size int64, err error) {
	err = f.disk.do("stat", f.name, func() error {
		size = int64(len(f.data))
		return nil
	})
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.disk.do("truncate", f.name, func() error {
		f.resize(int(size))
		return nil
	})
}

func (f *file) Reserve(size int64) error {
	return f.disk.do("reserve", f.name, func() error {
		err := f.makeRoom(size)
		if err == nil {
			f.reserved = size
		}
		return err
	})
}

func (f *file) Sync() error {
	return f.disk.do("sync", f.name, func() error {
		f.synced = resized(f.synced, len(f.data))
		for sector := range f.dirty {
			f.flush(sector, f.synced)
		}
		clear(f.dirty)
		return nil
	})
}

func (f *file) Close() error { return nil }
