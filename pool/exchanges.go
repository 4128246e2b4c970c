package pool

import (
	"iter"
	"time"
)

// An ExchangeChecker is a [Channel] that can tell, without publishing, that a
// batch is bound to be refused.
type ExchangeChecker interface {
	// CheckExchanges returns the first of the batch's exchanges that will take no message, and why.
	CheckExchanges(deadline time.Time, batch []Publishing) (exchange string, err error)
}

// CheckExchanges is that of an [ExchangeChecker]. Any other channel finds no fault.
func (l Lease) CheckExchanges(deadline time.Time, batch []Publishing) (exchange string, err error) {
	if checker, ok := l.resource.Value().(ExchangeChecker); ok {
		return checker.CheckExchanges(deadline, batch)
	}
	return "", nil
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
