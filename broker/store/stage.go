package store

import "postern/broker/store/vfs"

// A stage takes bytes to a file in aligned chunks, which can skip the page cache.
// Each is filled while the one before it is written.
type stage struct {
	filling, draining []byte
	firstPage         []byte // a copy, for amend
	drained           chan error

	file          vfs.File
	start, offset int64 // of the first chunk, and of the one that is filling
	filled        int
	busy          bool // a chunk is draining
	err           error
}

// newStage sizes the chunks by the log: 2 MiB each, by default.
func newStage(logSize int64) *stage {
	size := int(pageAligned(logSize / 32))
	chunks := vfs.NewBuffer(2 * size)
	return &stage{filling: chunks[:size], draining: chunks[size:], firstPage: vfs.NewBuffer(pageSize), drained: make(chan error, 1)}
}

// begin is given an offset on a page boundary. A call of finish must follow.
func (s *stage) begin(file vfs.File, offset int64) {
	s.file, s.start, s.offset, s.filled, s.err = file, offset, offset, 0, nil
}

func (s *stage) add(data []byte) {
	for len(data) > 0 && s.err == nil {
		if s.filled == len(s.filling) {
			s.drain()
		}
		n := copy(s.filling[s.filled:], data)
		s.filled, data = s.filled+n, data[n:]
	}
}

func (s *stage) drain() {
	if s.await(); s.err != nil {
		return
	}
	file, chunk, at := s.file, s.filling, s.offset
	if at == s.start {
		copy(s.firstPage, chunk)
	}
	s.filling, s.draining, s.filled, s.offset, s.busy = s.draining, chunk, 0, at+int64(len(chunk)), true
	go func() {
		_, err := file.WriteAt(chunk, at)
		s.drained <- err
	}()
}

func (s *stage) await() {
	if s.busy {
		s.busy, s.err = false, <-s.drained
	}
}

// amend replaces the first bytes that were added, up to a page of them.
func (s *stage) amend(head []byte) {
	if s.offset == s.start {
		copy(s.filling, head)
		return
	}
	copy(s.firstPage, head)
	s.write(s.firstPage, s.start)
}

// padToPage adds zeros, and returns where they end.
func (s *stage) padToPage() (end int64) {
	s.add(zeros[:pageAligned(s.filled)-s.filled])
	return s.offset + int64(s.filled)
}

// finish writes the rest. Only a part of a page has to go through the page cache.
func (s *stage) finish() error {
	whole := s.filled &^ (pageSize - 1)
	s.write(s.filling[:whole], s.offset)
	s.write(s.filling[whole:s.filled], s.offset+int64(whole))
	return s.err
}

func (s *stage) write(data []byte, offset int64) {
	if s.await(); s.err == nil && len(data) > 0 {
		_, s.err = s.file.WriteAt(data, offset)
	}
}
