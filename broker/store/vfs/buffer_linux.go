package vfs

import (
	"runtime"

	"golang.org/x/sys/unix"
)

const hugePageSize = 2 << 20

// newHugeBuffer lets the disk take a write in a few pieces, and not in one for
// each page. It returns nil if the size is too small for that, or is refused.
func newHugeBuffer(size int) *Buffer {
	if size < hugePageSize {
		return nil
	}
	mapping, err := unix.Mmap(-1, 0, size+hugePageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // Small pages work too.
	b := &Buffer{Bytes: align(mapping, hugePageSize)[:size], huge: true}
	runtime.AddCleanup(b, func(mapping []byte) { _ = unix.Munmap(mapping) }, mapping)
	return b
}

// Trim gives back the memory that only large writes need, and loses its contents.
func (b *Buffer) Trim() {
	if b.huge {
		_ = unix.Madvise(b.Bytes[hugePageSize:], unix.MADV_DONTNEED)
	}
}
