package gateway

import (
	"strconv"
	"strings"
	"time"

	"postern/message"
)

func (d *draft) setRoutingKey(name, value string) *Problem {
	if d.routingKey != "" {
		return malformed("the routing key is in both the path and %s; give it once", name)
	}
	if len(value) > message.MaxName {
		return tooLong(name, value)
	}
	d.routingKey = value
	return nil
}

func (d *draft) setDeliveryMode(name, value string) *Problem {
	if value != "1" && value != "2" {
		return malformed("%s is %.64q; use 1 for transient or 2 for persistent", name, value)
	}
	d.properties.DeliveryMode = value[0] - '0'
	return nil
}

func (d *draft) setPriority(name, value string) *Problem {
	priority, err := strconv.ParseUint(value, 10, 8)
	if err != nil {
		return malformed("%s is %.64q; use a whole number from 0 to 255", name, value)
	}
	d.properties.Priority = uint8(priority)
	d.properties.Present |= message.HasPriority
	return nil
}

// maxTimestamp is in the year 5138 as seconds, and in 1973 as milliseconds.
const maxTimestamp = 1e11

func (d *draft) setTimestamp(name, value string) *Problem {
	whole, fraction, hasFraction := strings.Cut(value, ".")
	var seconds int64
	if isDigits(whole) && (!hasFraction || isDigits(fraction)) {
		// On overflow this gives the largest value, which is refused too.
		if seconds, _ = strconv.ParseInt(whole, 10, 64); seconds >= maxTimestamp {
			return malformed("%s %.64q looks like milliseconds or finer; send Unix seconds", name, value)
		}
	} else if moment, ok := parseRFC3339(value); ok && moment.Unix() >= 0 {
		seconds = moment.Unix()
	} else {
		return malformed("%s is %.64q; use Unix seconds, or an RFC 3339 time since 1970 such as 2030-01-02T15:04:05Z", name, value)
	}
	d.properties.Timestamp = message.Timestamp(seconds)
	d.properties.Present |= message.HasTimestamp
	return nil
}

// parseRFC3339 takes the lower case and the space for a T that the RFC allows,
// the space that an unescaped + before the offset turns into, and an offset with
// no colon, as strftime's %z and PHP's DATE_ISO8601 write it.
func parseRFC3339(value string) (time.Time, bool) {
	const date, longest = len(time.DateOnly), 64
	if len(value) <= date || len(value) > longest || !strings.ContainsAny(value[date:date+1], "Tt ") {
		return time.Time{}, false
	}
	value = value[:date] + "T" + strings.Replace(strings.ToUpper(value[date+1:]), " ", "+", 1)
	moment, err := time.Parse(time.RFC3339, value)
	if err != nil {
		moment, err = time.Parse("2006-01-02T15:04:05-0700", value)
	}
	return moment, err == nil
}

// maxExpiration is ten years in milliseconds, the most that RabbitMQ takes.
const maxExpiration = 315_360_000_000

func (d *draft) setExpiration(name, value string) *Problem {
	milliseconds := int64(-1)
	if isDigits(value) {
		milliseconds, _ = strconv.ParseInt(value, 10, 64) // the largest value on overflow
	} else if duration, err := time.ParseDuration(value); err == nil && duration >= 0 {
		if milliseconds = duration.Milliseconds(); duration%time.Millisecond != 0 {
			milliseconds++ // never early
		}
	}
	if milliseconds < 0 || milliseconds > maxExpiration {
		return malformed("%s is %.64q; use whole milliseconds or a duration such as 30s or 24h, of at most ten years", name, value)
	}
	d.properties.Expiration = strconv.FormatInt(milliseconds, 10)
	return nil
}

func isDigits(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789") == "" }
