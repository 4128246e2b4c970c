package pool

import (
	"iter"
	"time"
)

// CheckExchanges is [Channel.CheckExchanges].
func (l Lease) CheckExchanges(deadline time.Time, batch []Publishing) (exchange string, err error) {
	return l.resource.Value().CheckExchanges(deadline, batch)
}

// Exchanges yields each exchange of a batch once.
func Exchanges(batch []Publishing) iter.Seq[string] {
	return func(yield func(string) bool) {
		seen, last := map[string]bool{}, ""
		for i := range batch {
			name := batch[i].Message.Exchange()
			if (i > 0 && name == last) || seen[name] {
				continue
			}
			if seen[name], last = true, name; !yield(name) {
				return
			}
		}
	}
}
