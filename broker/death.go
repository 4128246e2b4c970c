package broker

import (
	"slices"

	"postern/message"
)

const (
	headerDeath = "x-death"
	// annotationDied says that x-death is the broker's, and not a publisher's.
	annotationDied = "died"
	// annotationRekeyed says that a dead-letter key has replaced CC and BCC too.
	annotationRekeyed = "rekeyed"
)

// recordDeath updates the headers. It returns the message's other deaths, as
// x-death has them: the latest first.
func (d *draft) recordDeath(queue, reason string, now int64) (others []any) {
	defer d.dropExpiration()
	if _, diedBefore := d.Annotations.Get(annotationDied); !diedBefore {
		d.annotate(annotationDied, true)
		d.setHeaders(message.Table{
			{Name: "x-first-death-reason", Value: reason}, {Name: "x-first-death-queue", Value: queue},
			{Name: "x-first-death-exchange", Value: d.Exchange},
		}...)
		d.setOnlyDeath(queue, reason, now)
		return nil
	}
	others = d.deaths()
	var death message.Table
	if i := slices.IndexFunc(others, func(old any) bool { return deathField(old, "queue") == queue && deathField(old, "reason") == reason }); i >= 0 {
		death = as[message.Table](others[i])
		count := &death[slices.IndexFunc(death, func(f message.Field) bool { return f.Name == "count" })]
		count.Value = as[int64](count.Value) + 1
		others = slices.Delete(others, i, i+1)
	} else {
		d.setOnlyDeath(queue, reason, now)
		death = as[message.Table](d.deaths()[0])
	}
	d.setDeaths(queue, reason, append([]any{death}, others...))
	return others
}

func (d *draft) deaths() []any {
	header, _ := d.Headers.Get(headerDeath)
	return as[[]any](header)
}

func (d *draft) setDeaths(lastQueue, lastReason string, deaths []any) {
	d.setHeaders(message.Table{
		{Name: "x-last-death-reason", Value: lastReason}, {Name: "x-last-death-queue", Value: lastQueue},
		{Name: "x-last-death-exchange", Value: d.Exchange}, {Name: headerDeath, Value: deaths},
	}...)
}

// setOnlyDeath encodes a new death and does not return it, so that it stays on the stack.
func (d *draft) setOnlyDeath(queue, reason string, now int64) {
	keys := []any{d.RoutingKey}
	if d.Headers.Bytes(headerCC) != nil || d.Annotations.Bytes(headerBCC) != nil {
		keys = d.visibleKeys()
	}
	death := message.Table{
		{Name: "original-expiration", Value: d.Expiration},
		{Name: "count", Value: int64(1)},
		{Name: "reason", Value: reason},
		{Name: "queue", Value: queue},
		{Name: "time", Value: message.Timestamp(now / 1000)},
		{Name: "exchange", Value: d.Exchange},
		{Name: "routing-keys", Value: keys},
	}
	if d.Present&message.HasExpiration == 0 {
		death = death[1:]
	}
	d.setDeaths(queue, reason, []any{death})
}

// visibleKeys returns the routing keys, less one of each in BCC.
func (d *draft) visibleKeys() []any {
	keys := []any{d.RoutingKey}
	for _, key := range appendExtraKeys(nil, d.Headers, d.Annotations) {
		keys = append(keys, key)
	}
	bcc, _ := d.Annotations.Get(headerBCC)
	for _, hidden := range as[[]any](bcc) {
		if i := slices.Index(keys, hidden); i >= 0 {
			keys = slices.Delete(keys, i, i+1)
		}
	}
	return keys
}

func deathField(death any, name string) string {
	value, _ := as[message.Table](death).Get(name)
	return as[string](value)
}

// closesCycle reports whether a message would return to a queue that it died
// in, with no client having rejected it since. It would then circle for ever.
func closesCycle(deaths []any, queue string) bool {
	for _, death := range deaths {
		if deathField(death, "reason") == diedRejected {
			return false
		}
		if deathField(death, "queue") == queue {
			return true
		}
	}
	return false
}
