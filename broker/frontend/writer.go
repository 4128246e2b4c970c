package frontend

import (
	"bufio"
	"slices"
	"sync"
	"time"

	"postern/broker"
	"postern/internal/rope"
)

const (
	// writeTimeout is how long a client may leave writeChunk unread. It is long
	// because a consumer without heartbeats does not read while it works.
	writeTimeout = 10 * time.Minute
	writeChunk   = 1 << 20
	// joinedSize stays in the processor's cache until it is written.
	joinedSize = 256 << 10
	// idleBuffers is the most that a link keeps when there is nothing to send.
	idleBuffers = 4 << 10
	idleCheck   = 10 * time.Second
)

// write is the writer goroutine.
func (l *Link) write(heartbeat time.Duration) {
	interval := heartbeat / 2
	if heartbeat == 0 {
		interval = idleCheck
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var committed <-chan struct{}
	for {
		select {
		case <-l.wake:
		case <-committed:
		case <-ticker.C:
			l.tick(heartbeat > 0)
		case <-l.closed:
			return
		}
		committed = l.flush()
	}
}

// flush sends all that is due, and returns what the rest waits for.
func (l *Link) flush() (committed <-chan struct{}) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	if l.collect(); len(l.holds) > 0 {
		committed = l.holds[0].commit.Done()
	}
	l.mu.Unlock()
	l.send()
	return committed
}

// tick gives an idle link's memory back, and sends its heartbeat.
func (l *Link) tick(heartbeat bool) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	idle := !l.sent && l.pending.Size() == 0
	if idle && cap(l.pending.Bytes)+cap(l.spare.Bytes) > idleBuffers {
		l.pending, l.spare, l.events = rope.Rope{}, rope.Rope{}, nil
	}
	if idle && heartbeat {
		l.pending.Bytes = l.encoder.AppendHeartbeat(l.pending.Bytes)
	}
	l.mu.Unlock()
	l.send()
	l.sent = false
}

// send writes what is pending. The caller holds sending.
func (l *Link) send() {
	l.mu.Lock()
	data := l.pending
	l.pending = l.spare
	var gate *broker.Commit
	var err error
	if l.gatekeeper != nil {
		gate, err = l.gatekeeper.Gate()
	}
	l.mu.Unlock()
	if err != nil || gate.Wait() != nil || l.transmit(&data) != nil {
		l.HangUp()
	}
	l.sent = l.sent || data.Size() > 0
	l.spare = data.Emptied()
}

// joiners put what was lent together with the bytes around it, a part at a time.
var joiners = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, joinedSize) }}

func (l *Link) transmit(data *rope.Rope) error {
	socket := timedWriter{l}
	if data.Size() == len(data.Bytes) {
		_, err := socket.Write(data.Bytes)
		return err
	}
	joiner := joiners.Get().(*bufio.Writer)
	defer joiners.Put(joiner)
	defer joiner.Reset(nil)
	joiner.Reset(socket)
	for piece := range data.Pieces() {
		_, _ = joiner.Write(piece) // Flush returns the first error.
	}
	return joiner.Flush()
}

type timedWriter struct{ *Link }

func (w timedWriter) Write(data []byte) (written int, _ error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		_ = w.Socket.SetWriteDeadline(time.Now().Add(writeTimeout))
		n, err := w.Socket.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
