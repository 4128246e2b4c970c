package frontend

import (
	"slices"
	"sync"
	"sync/atomic"

	"postern/broker"
	"postern/internal/rope"
)

// maxPending is how much output may gather before the reader waits too.
const maxPending = 4 << 20

// An Appender appends bytes for the client. It runs under the link's lock, so it
// may share state with the [Encoder], and must not call the link.
type Appender func(dst []byte) []byte

// output is all that is on its way to one client.
type output struct {
	encoder    Encoder    // nil before Start
	gatekeeper Gatekeeper // the encoder, if it is one
	hasEvents  atomic.Bool
	wake       chan struct{} // rouses the writer

	sending sync.Mutex // held across a write; taken before mu
	spare   rope.Rope  // guarded by sending
	sent    bool       // since the writer's last tick; guarded by sending

	mu      sync.Mutex // guards the rest; never held across I/O
	pending rope.Rope
	events  []broker.Event // spent, and kept for its capacity
	held    []byte         // answers that wait for the disk
	holds   []hold         // divide held, in order
}

// A hold keeps the next size bytes of held back until a commit is durable.
type hold struct {
	commit *broker.Commit
	size   int
}

// Reply sends an answer that the client is waiting for. It follows all events so
// far, and precedes any that answer itself causes by calling the broker.
func (l *Link) Reply(answer Appender) {
	l.mu.Lock()
	l.collect()
	l.pending.Bytes = answer(l.pending.Bytes)
	l.mu.Unlock()
	// Handing over to the writer would only add delay.
	if l.sending.TryLock() {
		defer l.sending.Unlock()
		l.send()
	} else {
		l.rouse()
		l.awaitRoom() // Or each request in one read would draw more messages from their queues.
	}
}

// Post has the writer send something. It never waits for the client.
func (l *Link) Post(notice Appender) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending.Bytes = notice(l.pending.Bytes)
	l.rouse()
}

// Lend has immutable data sent after dst, as if it had been appended. It is for
// [Encoder.AppendEvent], when that is given a large message.
func (l *Link) Lend(dst, data []byte) { l.pending.Insert(len(dst), data) }

// Confirm has the writer send an answer once the commit, which may be nil, is
// durable, and after all earlier ones. If the commit fails the link hangs up,
// since the outcome is unknown.
func (l *Link) Confirm(commit *broker.Commit, answer Appender) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hold(commit, answer)
}

func (l *Link) hold(commit *broker.Commit, answer Appender) {
	before := len(l.held)
	l.held = answer(l.held)
	size := len(l.held) - before
	switch n := len(l.holds); {
	case n > 0 && (commit == nil || commit == l.holds[n-1].commit):
		l.holds[n-1].size += size
	case n == 0:
		l.rouse() // Otherwise it is waiting for an earlier commit.
		fallthrough
	default:
		l.holds = append(l.holds, hold{commit, size})
	}
}

// AwaitConfirms returns when the next Reply will follow every Confirm so far.
func (l *Link) AwaitConfirms() {
	l.mu.Lock()
	holds := slices.Clone(l.holds)
	l.mu.Unlock()
	for _, h := range holds {
		_ = h.commit.Wait() // Releasing it deals with a failure.
	}
}

// awaitRoom keeps a client that does not read from piling up answers.
func (l *Link) awaitRoom() {
	l.mu.Lock()
	full := l.pending.Size()+len(l.held) > maxPending
	l.mu.Unlock()
	if full {
		l.Drain()
	}
}

// Drain returns when all that there is to send has been written.
func (l *Link) Drain() {
	l.AwaitConfirms()
	l.flush()
}

// notify is the broker's call when there are events.
func (l *Link) notify() {
	l.hasEvents.Store(true)
	l.rouse()
}

func (l *Link) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// collect adds the broker's events, and the answers that are due, to what is
// pending. The caller holds mu.
func (l *Link) collect() {
	if l.encoder != nil && l.hasEvents.Swap(false) {
		l.events = l.Session().Receive(l.events)
		for i := range l.events {
			l.encode(&l.events[i])
		}
		clear(l.events)
	}
	for len(l.holds) > 0 && isDone(l.holds[0].commit) {
		first := l.holds[0]
		if first.commit.Wait() != nil {
			l.held, l.holds = nil, nil
			l.HangUp()
			return
		}
		l.pending.Bytes = append(l.pending.Bytes, l.held[:first.size]...)
		l.held, l.holds = slices.Delete(l.held, 0, first.size), slices.Delete(l.holds, 0, 1)
	}
}

func (l *Link) encode(event *broker.Event) {
	if event.Kind != broker.ChannelClosed && event.Kind != broker.ConnectionClosed {
		l.pending.Bytes = l.encoder.AppendEvent(l.pending.Bytes, event)
		return
	}
	// A closing follows the confirms, so that it leaves no outcome unknown.
	l.hold(nil, func(dst []byte) []byte { return l.encoder.AppendEvent(dst, event) })
	if event.Kind == broker.ConnectionClosed {
		l.HangUpSoon()
	}
}

func isDone(commit *broker.Commit) bool {
	if commit == nil {
		return true
	}
	select {
	case <-commit.Done():
		return true
	default:
		return false
	}
}
