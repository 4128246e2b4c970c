package broker

// An alarm holds back publishers on every protocol. Consumers go on.
type alarm struct {
	reason  string
	cleared chan struct{}
}

// Blocked reports whether publishers are held back by an alarm, and why.
func (b *Broker) Blocked() (reason string, blocked bool) {
	if a := b.alarm.Load(); a != nil {
		return a.reason, true
	}
	return "", false
}

// Congested returns nil if publishers may go on, and otherwise a channel to wait
// for before asking again. Unless the broker is Blocked too, the wait is only
// for the disk to catch up. A front end asks before each batch of publishes.
func (b *Broker) Congested() <-chan struct{} {
	if a := b.alarm.Load(); a != nil {
		return a.cleared
	}
	return b.store.Congested()
}

func (b *Broker) setDiskAlarm(low bool) {
	if low {
		b.log.Warn("the data directory's disk is nearly full: publishers are blocked until there is room")
		b.alarm.Store(&alarm{reason: "low on disk", cleared: make(chan struct{})})
		return
	}
	b.log.Info("the data directory's disk has room again: publishers are unblocked")
	close(b.alarm.Swap(nil).cleared)
}
