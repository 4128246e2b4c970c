package broker

import "time"

// A Counter is a kind of thing that happens to messages.
type Counter int

// The counters.
const (
	CountPublished Counter = iota // to a queue: put in it
	CountRouted                   // published, and reached a queue
	CountReturned                 // mandatory, and reached none
	CountDropped                  // not mandatory, and reached none
	CountDelivered
	CountDeliveredNoAck
	CountGot
	CountGotNoAck
	CountGotEmpty
	CountRedelivered
	CountAcknowledged
	CountDiscarded // expired, overflowed or rejected
	counters
)

// Traffic is what has happened to messages since an object was made or the broker
// started. Its arrays are indexed by [Counter].
type Traffic struct {
	Totals [counters]uint64
	// Rates are per second, over the last few.
	Rates [counters]float64
	// LastActive is zero if nothing has been counted.
	LastActive time.Time
}

func (t *Traffic) add(other Traffic) {
	for i := range counters {
		t.Totals[i] += other.Totals[i]
		t.Rates[i] += other.Rates[i]
	}
	if other.LastActive.After(t.LastActive) {
		t.LastActive = other.LastActive
	}
}

// samplePeriod, in milliseconds, makes a rate cover 2 to 4 seconds.
const samplePeriod = 2000

// A meter takes its own samples as it is used, so that rates need no goroutine
// and idle objects cost nothing.
type meter struct {
	lastActive   int64
	sampled      int64 // when the newer sample was taken
	totals       [counters]uint64
	newer, older [counters]uint64 // the older was taken one period before
}

func (m *meter) count(now int64, c Counter) {
	if now-m.sampled >= samplePeriod {
		m.sample(now)
	}
	m.totals[c]++
	m.lastActive = now
}

// sample can backdate, because nothing was counted once a sample was due.
func (m *meter) sample(now int64) {
	if m.older = m.newer; now-m.sampled >= 2*samplePeriod {
		m.older = m.totals
	}
	m.newer, m.sampled = m.totals, now-now%samplePeriod
}

func (m *meter) read(now int64) Traffic {
	if now-m.sampled >= samplePeriod {
		m.sample(now)
	}
	t := Traffic{Totals: m.totals}
	for i := range counters {
		t.Rates[i] = float64(m.totals[i]-m.older[i]) * 1000 / float64(max(now-m.sampled, 0)+samplePeriod)
	}
	if m.lastActive != 0 {
		t.LastActive = time.UnixMilli(m.lastActive)
	}
	return t
}

// count notes something that passed between a channel and a queue.
func (ch *Channel) count(q *queue, c Counter) {
	now := ch.broker.now
	ch.meter.count(now, c)
	q.meter.count(now, c)
	ch.vhost.meter.count(now, c)
}

func (ch *Channel) countHandOver(q *queue, event *Event, noAck bool) {
	c := CountDelivered
	if event.Kind == Got {
		c = CountGot
	}
	if noAck {
		c++
	}
	if ch.count(q, c); event.Redelivered {
		ch.count(q, CountRedelivered)
	}
}

func (ch *Channel) countPublish(p *parcel, routed bool) {
	outcome := CountRouted
	if !routed {
		if outcome = CountDropped; p.mandatory {
			outcome = CountReturned
		}
		ch.vhost.unroutable.note(p.message, ch.broker.now)
	}
	ch.meter.countPublish(ch.broker.now, outcome)
	ch.vhost.meter.countPublish(ch.broker.now, outcome)
	if p.exchange != nil {
		p.exchange.meter.countPublish(ch.broker.now, outcome)
	}
}

func (q *queue) countDiscard() {
	q.meter.count(q.vhost.broker.now, CountDiscarded)
	q.vhost.meter.count(q.vhost.broker.now, CountDiscarded)
}

func (m *meter) countPublish(now int64, outcome Counter) {
	m.count(now, CountPublished)
	m.totals[outcome]++
}
