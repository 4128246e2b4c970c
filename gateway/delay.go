package gateway

import "time"

// maxDelay is as long as the longest expiration.
const maxDelay = maxExpiration * time.Millisecond

// A delay is a duration or a moment.
type delay struct {
	text     string // as written; empty if there is no delay
	duration time.Duration
	moment   time.Time
}

// due is never in the past.
func (d *delay) due(now time.Time) time.Time {
	if d.moment.After(now) {
		return d.moment
	}
	return now.Add(d.duration)
}

func (d *draft) setDelay(name, value string) *Problem {
	d.delay = delay{text: value}
	var ok bool
	if d.delay.moment, ok = parseRFC3339(value); !ok {
		d.delay.duration, ok = parseDuration(value)
	}
	if !ok || d.delay.duration > maxDelay || time.Until(d.delay.moment) > maxDelay {
		return malformed("%s is %.64q; use a duration with a unit, such as 30s or 24h, or an RFC 3339 time such as "+
			"2030-01-02T15:04:05Z, at most ten years away", name, value)
	}
	return nil
}

// parseDuration wants a unit, even after 0, and takes no negative duration.
func parseDuration(value string) (time.Duration, bool) {
	duration, err := time.ParseDuration(value)
	return duration, err == nil && duration >= 0 && !isDigits(value[len(value)-1:])
}
