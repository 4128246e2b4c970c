package upstream

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBacklog is how many bytes may wait for the kernel before publishers do.
	// The message that crosses it is taken whole.
	maxBacklog = 1 << 20
	// Each writeStep bytes must leave within writeTimeout, except in an alarm.
	writeStep    = 256 << 10
	writeTimeout = 10 * time.Second
	// closeTimeout bounds a goodbye.
	closeTimeout = time.Second
	keptBuffer   = 256 << 10
)

// A socket is what the library reads and writes. Its Write only appends to a
// buffer that one goroutine sends, so the messages of many channels share a
// system call, and no call into the library can hang on a full socket.
//
// It has no SetReadDeadline, which the library would have another goroutine call
// for every frame. It sets its own, once for each read.
type socket struct {
	stream net.Conn
	raw    io.Closer // beneath TLS, whose own Close can wait
	vigil  atomic.Pointer[vigil]

	accepted atomic.Int64 // bytes that Write took; written with mutex held
	written  atomic.Int64 // bytes that the kernel took
	progress signal       // written has grown, or there is no more point in waiting
	wake     chan struct{}
	finished chan struct{} // closed once written is final

	mutex   sync.Mutex // guards the rest; never held across a write
	pending []byte
	closing bool
	blocked bool
}

// A vigil is kept over a connection once it is open.
type vigil struct {
	maxSilence time.Duration
	hear       func(now time.Time)
}

func newSocket(stream net.Conn, raw io.Closer) *socket {
	s := &socket{stream: stream, raw: raw, wake: make(chan struct{}, 1), finished: make(chan struct{})}
	go s.writeUntilClosed()
	return s
}

func (s *socket) keepVigil(v *vigil) {
	s.vigil.Store(v)
	_ = s.stream.SetReadDeadline(time.Now().Add(v.maxSilence)) // if it is closed, the read says so
}

func (s *socket) Read(buffer []byte) (int, error) {
	n, err := s.stream.Read(buffer)
	if err != nil {
		s.abort()
	} else if v := s.vigil.Load(); v != nil {
		now := time.Now()
		v.hear(now)
		_ = s.stream.SetReadDeadline(now.Add(v.maxSilence))
	}
	return n, err
}

// Write never fails. The library thus learns of a loss only by reading, and does
// not close its listeners' channels while its reader is sending to them.
func (s *socket) Write(data []byte) (int, error) {
	s.mutex.Lock()
	first := len(s.pending) == 0
	if !s.closing {
		s.pending = append(s.pending, data...)
	}
	s.accepted.Add(int64(len(data)))
	s.mutex.Unlock()
	if first {
		s.wakeWriter()
	}
	return len(data), nil
}

func (s *socket) full() bool { return s.accepted.Load()-s.written.Load() >= maxBacklog }

func (s *socket) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *socket) writeUntilClosed() {
	defer s.progress.notify()
	defer close(s.finished)
	defer s.abort()
	var buffer []byte
	for closing := false; !closing; {
		<-s.wake
		s.mutex.Lock()
		buffer, s.pending, closing = s.pending, buffer[:0], s.closing
		s.mutex.Unlock()
		if s.send(buffer) != nil {
			return
		}
		if cap(buffer) > keptBuffer {
			buffer = nil
		}
	}
}

func (s *socket) send(data []byte) error {
	for len(data) > 0 {
		s.mutex.Lock()
		s.setWriteDeadline()
		s.mutex.Unlock()
		n, err := s.stream.Write(data[:min(len(data), writeStep)])
		s.written.Add(int64(n))
		if err != nil {
			return err
		}
		data = data[n:]
		s.progress.notify()
	}
	return nil
}

// setBlocked lifts the write deadline while the broker has said that it is not
// reading. Its heartbeats still show that it lives.
func (s *socket) setBlocked(blocked bool) {
	s.mutex.Lock()
	s.blocked = blocked
	s.setWriteDeadline()
	s.mutex.Unlock()
	s.progress.notify()
}

// setWriteDeadline needs s.mutex.
func (s *socket) setWriteDeadline() {
	var deadline time.Time
	if !s.blocked {
		deadline = time.Now().Add(writeTimeout)
	}
	_ = s.stream.SetWriteDeadline(deadline) // if it is closed, the write says so
}

// Close sends what is pending, which may be a last close-ok, without waiting for it.
func (s *socket) Close() error {
	if s.stopAccepting() {
		time.AfterFunc(closeTimeout, s.abort)
	}
	return nil
}

// abort ends every read and write at once.
func (s *socket) abort() {
	s.raw.Close()
	s.stopAccepting()
}

func (s *socket) stopAccepting() (first bool) {
	s.mutex.Lock()
	first, s.closing = !s.closing, true
	s.mutex.Unlock()
	s.wakeWriter()
	return first
}
