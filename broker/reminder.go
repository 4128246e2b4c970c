package broker

import "time"

// A reminder calls a function inside a transaction. It may call it early, so
// the function looks at the time and asks again.
type reminder struct {
	timer *time.Timer
	at    int64 // 0 when it is not set
}

// remindee is an interface, not a function, so that asking costs no allocation.
type remindee interface{ remind() }

// remindBy has who reminded no later than at, in Unix milliseconds.
func (b *Broker) remindBy(r *reminder, at int64, who remindee) {
	if r.at != 0 && r.at <= at {
		return
	}
	// Timers ignore changes to the wall clock; waking now and then catches them.
	wait := min(at-b.now, time.Minute.Milliseconds())
	r.at = b.now + wait
	if r.timer != nil {
		r.timer.Reset(time.Duration(wait) * time.Millisecond)
		return
	}
	r.timer = time.AfterFunc(time.Duration(wait)*time.Millisecond, b.background(func() {
		r.at = 0
		who.remind()
	}))
}

func (r *reminder) cancel() {
	if r.timer != nil {
		r.timer.Stop()
	}
	r.at = 0
}
