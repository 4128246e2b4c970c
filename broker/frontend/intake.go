package frontend

import (
	"errors"
	"net"
	"os"
	"time"

	"postern/broker"
)

// A client that has begun a message must finish it, or send another StallStep of
// it, in each StallTimeout.
const (
	StallTimeout = time.Minute
	StallStep    = 16 << 10
)

const (
	// overdraftStep replaces StallStep for the client that others are waiting for.
	overdraftStep = 1 << 20
	// potCheck is how often a reader that waits for memory asks again.
	potCheck = 20 * time.Millisecond
)

// ErrStalled is the error of a read that has waited too long for the rest of a message.
var ErrStalled = broker.ResourceError.Errorf("a message was begun, and the rest came too slowly or not at all")

// intake is the state of a link's unfinished input. It belongs to the reader.
type intake struct {
	pot       *broker.Pot // nil before Connect
	counted   int         // bytes of memory
	overdrawn bool
	finished  bool // something, since the last read
	admitted  bool // the broker had room for this read's messages

	// These count since the client last made progress.
	received int
	waited   time.Duration // in reads alone: being held back is not its fault

	readAt   time.Time
	mayStall bool // the read's deadline is that for progress, and not for silence
}

// Finished says that a message, or a frame that is no part of one, is complete.
func (l *Link) Finished() { l.finished = true }

// BeforeRead waits until the client may send more, and has the next Read fail
// after this much silence, unless that is 0. Unfinished is the memory that is
// held for what has partly arrived.
func (l *Link) BeforeRead(silence time.Duration, unfinished int) error {
	l.admitted = false
	if l.finished || unfinished == 0 || l.received >= l.step() {
		l.received, l.waited = 0, 0
	}
	if err := l.awaitMemory(unfinished); err != nil {
		return err
	}
	l.awaitRoom()
	var deadline time.Time
	left := StallTimeout - l.waited
	if l.mayStall = unfinished > 0 && (silence == 0 || left < silence); l.mayStall {
		silence = left
	}
	if l.mayStall || silence > 0 {
		l.readAt = time.Now()
		deadline = l.readAt.Add(silence)
	}
	return l.Socket.SetReadDeadline(deadline)
}

func (in *intake) step() int {
	if in.overdrawn {
		return overdraftStep
	}
	return StallStep
}

func (l *Link) awaitMemory(unfinished int) error {
	if l.finished {
		l.finished = false
		l.repay()
	}
	fit := l.pot.Change(l.counted, unfinished)
	for l.counted = unfinished; !fit && !l.overdrawn; fit = l.pot.Change(unfinished, unfinished) {
		if l.overdrawn = l.pot.Overdraw(); l.overdrawn {
			return nil
		}
		select {
		case <-time.After(potCheck):
		case <-l.closed:
			return net.ErrClosed
		}
	}
	if fit {
		l.repay()
	}
	return nil
}

func (in *intake) repay() {
	if in.overdrawn {
		in.overdrawn = false
		in.pot.Repay()
	}
}

func (in *intake) release() {
	if in.repay(); in.counted > 0 {
		in.pot.Change(in.counted, 0)
	}
}

// Read reads from the socket.
func (l *Link) Read(buffer []byte) (int, error) {
	n, err := l.Socket.Read(buffer)
	if l.counted > 0 {
		l.received, l.waited = l.received+n, l.waited+time.Since(l.readAt)
		if l.mayStall && errors.Is(err, os.ErrDeadlineExceeded) {
			err = ErrStalled
		}
	}
	return n, err
}
