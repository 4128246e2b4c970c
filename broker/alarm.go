package broker

import (
	"strings"

	"go.uber.org/zap"
)

// An alarm holds back publishers on every protocol. Consumers go on.
type alarm struct {
	reason  string
	changed chan struct{}
}

// A shortage is a cause for an alarm.
type shortage int

const (
	lowOnDisk shortage = iota
	lowOnMemory
	shortages
)

func (s shortage) String() string { return [...]string{"disk", "memory"}[s] }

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
		return a.changed
	}
	return b.store.Congested()
}

// SetDiskReserve sets the free space below which publishers are blocked, until
// the broker stops.
func (b *Broker) SetDiskReserve(bytes int64) {
	b.begin()
	defer b.end()
	b.store.SetDiskReserve(bytes)
}

func (b *Broker) setDiskAlarm(low bool) { b.setAlarm(lowOnDisk, low) }

func (b *Broker) setAlarm(cause shortage, low bool) {
	if b.lowOn[cause] == low {
		return
	}
	if b.lowOn[cause] = low; low {
		b.log.Warn("publishers are blocked until there is room", zap.Stringer("low_on", cause))
	} else {
		b.log.Info("there is room again", zap.Stringer("was_low_on", cause))
	}
	var causes []string
	for each := range shortages {
		if b.lowOn[each] {
			causes = append(causes, each.String())
		}
	}
	var next *alarm
	if causes != nil {
		next = &alarm{reason: "low on " + strings.Join(causes, " & "), changed: make(chan struct{})}
	}
	if last := b.alarm.Swap(next); last != nil {
		close(last.changed)
	}
}
