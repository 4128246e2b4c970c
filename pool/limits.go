package pool

import "time"

// Limits bound a [Set]. A field that is not positive takes its default.
type Limits struct {
	// Pools caps the logins that are connected, and those being dialled. Default 1,024.
	Pools int
	// Channels caps the channels of one pool. Default 1,024.
	Channels int
	// Waiters caps the callers that queue for a pool's channels or its dial, and
	// those that wait for its replies. Default 16,384.
	Waiters int
	// IdleTime is how long an unused channel or pool is kept. Default 5 minutes.
	IdleTime time.Duration
	// Age is how long a pool serves before its login is made again. Default 1 hour.
	Age time.Duration
	// DialTimeout bounds logging in, and opening a channel. Default 5 seconds.
	DialTimeout time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Pools:       positiveOr(l.Pools, 1024),
		Channels:    positiveOr(l.Channels, 1024),
		Waiters:     positiveOr(l.Waiters, 16384),
		IdleTime:    positiveOr(l.IdleTime, 5*time.Minute),
		Age:         positiveOr(l.Age, time.Hour),
		DialTimeout: positiveOr(l.DialTimeout, 5*time.Second),
	}
}

func positiveOr[T int | time.Duration](value, fallback T) T {
	if value > 0 {
		return value
	}
	return fallback
}
