package store

import (
	"hash/crc32"

	"postern/broker/store/vfs"
)

// A stage is where a commit is put together on its way to the disk. A large one
// passes through in chunks, each copied and checksummed while the last is written.
type stage struct {
	filling, draining []byte
	firstPage         []byte // of a large commit; it has the checksum, so it goes last
	drained           chan error
}

func newStage(chunkSize int) *stage {
	chunks := vfs.NewBuffer(2 * chunkSize)
	return &stage{chunks[:chunkSize], chunks[chunkSize:], vfs.NewBuffer(pageSize), make(chan error, 1)}
}

// write puts a record at offset, padded to a page, and returns where it ends.
func (s *stage) write(file vfs.File, offset int64, payload *batch, identity, number uint64) (end int64, err error) {
	sum := putHeader(s.filling, identity, number, payload.size())
	filled, summed, end := headerSize, headerSize, offset
	for piece := range payload.pieces() {
		for len(piece) > 0 {
			if filled == len(s.filling) {
				sum = crc32.Update(sum, castagnoli, s.filling[summed:])
				chunk, at := s.filling, end
				if end == offset {
					chunk, at = chunk[copy(s.firstPage, chunk):], at+pageSize
				} else if err := <-s.drained; err != nil {
					return 0, err
				}
				go func() { s.drained <- writeAt(file, chunk, at) }()
				s.filling, s.draining, filled, summed, end = s.draining, s.filling, 0, 0, end+int64(filled)
			}
			n := copy(s.filling[filled:], piece)
			filled, piece = filled+n, piece[n:]
		}
	}
	sum = crc32.Update(sum, castagnoli, s.filling[summed:filled])
	last := s.filling[:pageAligned(filled)]
	clear(last[filled:])
	if end == offset {
		putChecksum(last, sum)
	} else {
		putChecksum(s.firstPage, sum)
		if err = <-s.drained; err == nil {
			err = writeAt(file, s.firstPage, offset)
		}
	}
	if err == nil {
		err = writeAt(file, last, end)
	}
	return end + int64(len(last)), err
}

func writeAt(file vfs.File, data []byte, offset int64) error {
	_, err := file.WriteAt(data, offset)
	return err
}
