package vfs

import "unsafe"

// A Buffer is the memory from which writes to an uncached file are quickest.
type Buffer struct {
	// Bytes is good only while the buffer is reachable.
	Bytes []byte
	huge  bool
}

// NewBuffer returns a buffer of this size. A large one takes memory only as it is used.
func NewBuffer(size int) *Buffer {
	if b := newHugeBuffer(size); b != nil {
		return b
	}
	return &Buffer{Bytes: align(make([]byte, size+PageSize), PageSize)[:size]}
}

func align(memory []byte, alignment uintptr) []byte {
	return memory[-uintptr(unsafe.Pointer(unsafe.SliceData(memory)))%alignment:]
}
