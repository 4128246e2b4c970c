package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"postern/broker/store/vfs"
	"postern/internal/rope"
)

// A logPosition is where the commit after a given one goes.
type logPosition struct {
	commit uint64
	file   int // 0 or 1
	offset int64
}

func logName(file int) string { return fmt.Sprint("log-", file) }

// A logWriter belongs to the goroutine that commits. Between commits, a
// transaction may trim its stage.
type logWriter struct {
	logPosition
	files   [2]vfs.File
	sizes   [2]int64
	nominal int64 // the size at which a log is due to be left
	stage   *stage
	header  [headerSize]byte
}

// cachedPart is still in the processor's cache after it has been copied.
const cachedPart = 128 << 10

// zeros is never written to, so it costs no memory.
var zeros = make([]byte, 1<<20)

// write appends the next commit and makes it durable.
func (w *logWriter) write(payload *rope.Rope, identity uint64) error {
	file := w.files[w.file]
	w.stage.begin(file, w.offset)
	sum := putHeader(w.header[:], identity, w.commit+1, payload.Size())
	w.stage.add(w.header[:])
	for piece := range payload.Pieces() {
		for part := range slices.Chunk(piece, cachedPart) {
			w.stage.add(part)
			sum = crc32.Update(sum, castagnoli, part)
		}
	}
	putChecksum(w.header[:], sum)
	w.stage.amend(w.header[:])
	end := w.stage.padToPage()
	if err := w.stage.finish(); err != nil {
		return err
	}
	if end > w.sizes[w.file] {
		// Syncing an overwrite is quicker than syncing an append, which changes
		// metadata too. So a new log grows in strides.
		stride := zeros[:max(0, min(int64(len(zeros)), w.nominal-end))]
		if _, err := file.WriteAt(stride, end); err != nil {
			return err
		}
		w.sizes[w.file] = end + int64(len(stride))
	}
	if err := file.Sync(); err != nil {
		return err
	}
	w.commit, w.offset = w.commit+1, end
	return nil
}

// moveTo continues at the start of the other file, cutting it back if a burst
// made it much longer than usual.
func (w *logWriter) moveTo(position logPosition) error {
	w.logPosition = position
	if w.sizes[w.file] <= 2*w.nominal {
		return nil
	}
	w.sizes[w.file] = pageAligned(w.reserved())
	return w.files[w.file].Truncate(w.sizes[w.file])
}

// reserved is how much disk space a log keeps for itself.
func (w *logWriter) reserved() int64 { return w.nominal + w.nominal/4 }

func (w *logWriter) close() (err error) {
	for _, file := range w.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
