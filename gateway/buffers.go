package gateway

import (
	"math/bits"
	"sync"
)

const (
	firstBuffer = 4 << 10
	keptBuffer  = 128 << 10 // a larger buffer does not stay with its workspace
	// slack lets a body whose size is a power of two fit with its form around it.
	slack = 8 << 10
)

// largeBuffers[n] holds buffers of 1<<n + slack bytes. Fresh memory costs more than the copy into it.
var largeBuffers [bits.UintSize]sync.Pool

func classOf(size int) int { return bits.Len(uint(size - slack - 1)) }

// enlarge moves the bytes of a full buffer to one of about twice the size. It
// makes a small one no larger than is expected to be enough.
func enlarge(buffer []byte, enough int) []byte {
	defer recycle(buffer)
	if size := max(firstBuffer, min(2*len(buffer), enough), len(buffer)+1); size <= keptBuffer {
		return append(make([]byte, 0, size), buffer...)
	}
	class := classOf(max(len(buffer), keptBuffer) + 1)
	if spare, ok := largeBuffers[class].Get().(*[]byte); ok {
		return append((*spare)[:0], buffer...)
	}
	return append(make([]byte, 0, 1<<class+slack), buffer...)
}

// recycle returns a small buffer emptied, and gives a large one up.
func recycle(buffer []byte) []byte {
	if cap(buffer) <= keptBuffer {
		return buffer[:0]
	}
	if class := classOf(cap(buffer)); cap(buffer) == 1<<class+slack {
		largeBuffers[class].Put(new(buffer))
	}
	return nil
}
