package vfs

import "unsafe"

const hugePageSize = 2 << 20

// NewBuffer returns memory from which writes to an uncached file are quickest.
func NewBuffer(size int) []byte {
	alignment := PageSize
	if size >= hugePageSize {
		alignment = hugePageSize
	}
	memory := make([]byte, size+alignment)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(alignment))
	buffer := memory[skip : skip+size : skip+size]
	if size >= hugePageSize {
		preferHugePages(buffer)
	}
	return buffer
}
