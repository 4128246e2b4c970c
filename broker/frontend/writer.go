package frontend

import (
	"time"

	"postern/broker"
)

const (
	// writeTimeout is how long a client may leave writeChunk unread. It is long
	// because a consumer without heartbeats does not read while it works.
	writeTimeout = 10 * time.Minute
	writeChunk   = 1 << 20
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
	idle := !l.sent && len(l.pending) == 0
	if idle && cap(l.pending)+cap(l.spare) > idleBuffers {
		l.pending, l.spare, l.events = nil, nil, nil
	}
	if idle && heartbeat {
		l.pending = l.encoder.AppendHeartbeat(l.pending)
	}
	l.mu.Unlock()
	l.send()
	l.sent = false
}

// send writes what is pending. The caller holds sending.
func (l *Link) send() {
	l.mu.Lock()
	data := l.pending
	l.pending = l.spare[:0]
	var gate *broker.Commit
	var err error
	if l.gatekeeper != nil {
		gate, err = l.gatekeeper.Gate()
	}
	l.mu.Unlock()
	l.spare, l.sent = data, l.sent || len(data) > 0
	if err != nil || gate.Wait() != nil {
		l.HangUp()
		return
	}
	for len(data) > 0 {
		_ = l.Socket.SetWriteDeadline(time.Now().Add(writeTimeout))
		n, err := l.Socket.Write(data[:min(len(data), writeChunk)])
		if err != nil {
			l.HangUp()
			return
		}
		data = data[n:]
	}
}
