//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
)

const numberWidth = 12

// body returns a numbered message: up to 2 KiB of text that follow from the number.
func body(number int64) []byte {
	text := fmt.Appendf(nil, "%0*d", numberWidth, number)
	return bytes.Repeat(text, 1+int(number*7919%170))
}

// A ledger is one receiver's account of the messages, which are numbered from 0.
type ledger struct {
	issued *atomic.Int64

	mu       sync.Mutex // guards the rest
	seen     []bool
	distinct int64
	repeats  int64
}

// record takes a delivery. A repeat is in order only if the server marked it, as
// it must when a connection ended before the acknowledgement.
func (l *ledger) record(delivered []byte, markedAgain bool) error {
	number, err := strconv.ParseInt(string(delivered[:min(len(delivered), numberWidth)]), 10, 64)
	if err != nil || number < 0 || number >= l.issued.Load() || !bytes.Equal(delivered, body(number)) {
		return fmt.Errorf("nobody sent %.60q", delivered)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, make([]bool, max(0, int(number)+1-len(l.seen)))...)
	switch {
	case !l.seen[number]:
		l.seen[number] = true
		l.distinct++
	case markedAgain:
		l.repeats++
	default:
		return fmt.Errorf("message %d came twice, and was not marked as redelivered", number)
	}
	return nil
}

func (l *ledger) missing() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.issued.Load() - l.distinct
}
