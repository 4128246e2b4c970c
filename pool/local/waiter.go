package local

import "time"

// A waiter gives waits a deadline without setting a timer for each. Its timer is
// left running when a wait ends, and set again only if it rings too soon or would
// ring too late. So a busy channel touches it once for each timeout that passes.
type waiter struct {
	timer *time.Timer
	rang  chan struct{}
	due   time.Time // when the timer rings; zero if it is not running
}

// wait reports whether done was closed by the deadline.
func (w *waiter) wait(done <-chan struct{}, deadline time.Time) bool {
	for {
		if w.due.IsZero() || deadline.Before(w.due) {
			w.set(deadline)
		}
		select {
		case <-done:
			return true
		case <-w.rang:
			if w.due = (time.Time{}); !time.Now().Before(deadline) {
				return false
			}
		}
	}
}

func (w *waiter) set(due time.Time) {
	w.due = due
	if w.timer != nil {
		w.timer.Reset(time.Until(due))
		return
	}
	w.rang = make(chan struct{}, 1)
	w.timer = time.AfterFunc(time.Until(due), func() {
		select {
		case w.rang <- struct{}{}:
		default:
		}
	})
}

func (w *waiter) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
}
