package store

import "postern/broker/store/vfs"

// A stage gathers bytes for a file into few, aligned writes, which can skip the
// page cache. On busy cores each write costs a wait for the processor too.
type stage struct {
	buffer    *vfs.Buffer
	firstPage *vfs.Buffer // a copy, for amend

	file          vfs.File
	start, offset int64 // of the first byte that was added, and of the first in the buffer
	filled        int
	err           error
}

func newStage(size int64) *stage {
	return &stage{buffer: vfs.NewBuffer(int(pageAligned(size))), firstPage: vfs.NewBuffer(pageSize)}
}

// begin is given an offset on a page boundary.
func (s *stage) begin(file vfs.File, offset int64) {
	s.file, s.start, s.offset, s.filled, s.err = file, offset, offset, 0, nil
}

func (s *stage) add(data []byte) {
	for buffer := s.buffer.Bytes; len(data) > 0; {
		if s.filled == len(buffer) {
			if s.offset == s.start {
				copy(s.firstPage.Bytes, buffer)
			}
			s.write(buffer, s.offset)
			s.offset, s.filled = s.offset+int64(s.filled), 0
		}
		n := copy(buffer[s.filled:], data)
		s.filled, data = s.filled+n, data[n:]
	}
}

// amend replaces the first bytes that were added, up to a page of them.
func (s *stage) amend(head []byte) {
	if s.offset == s.start {
		copy(s.buffer.Bytes, head)
		return
	}
	copy(s.firstPage.Bytes, head)
	s.write(s.firstPage.Bytes, s.start)
}

// padToPage adds zeros, and returns where they end.
func (s *stage) padToPage() (end int64) {
	s.add(zeros[:pageAligned(s.filled)-s.filled])
	return s.offset + int64(s.filled)
}

// finish writes the rest, and returns the first error since begin. Only a part
// of a page has to go through the page cache.
func (s *stage) finish() error {
	whole := s.filled &^ (pageSize - 1)
	s.write(s.buffer.Bytes[:whole], s.offset)
	s.write(s.buffer.Bytes[whole:s.filled], s.offset+int64(whole))
	return s.err
}

func (s *stage) write(data []byte, offset int64) {
	if s.err == nil && len(data) > 0 {
		_, s.err = s.file.WriteAt(data, offset)
	}
}
