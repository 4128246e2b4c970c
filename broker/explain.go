package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agnivade/levenshtein"

	"postern/broker/routing"
	"postern/message"
)

// An Explanation is what publishing a message would do.
type Explanation struct {
	// Hops are the exchanges that it would pass, the first being its own.
	Hops []Hop
	// Queues are those that it would reach. Those in Full would refuse it.
	Queues, Full []string
}

// A Hop is what one exchange would do with a message.
type Hop struct {
	Exchange, Kind string
	Matched        []BindingSpec
	// Missed has a few of the other bindings, those nearest to the key first.
	Missed []BindingSpec
	// Bindings is how many there are.
	Bindings int
	// Alternate is the exchange that would get it because none matched.
	Alternate string
	// Delay is how long it would wait before any of that is decided.
	Delay time.Duration
	// Reason says in a sentence why none matched.
	Reason string
}

// The most that an explanation looks at for near misses, and shows.
const (
	mostCompared = 10_000
	mostMissed   = 5
)

// Explain is a dry run of Publish. It returns the error that Publish would.
func (ch *Channel) Explain(m message.Message) (e Explanation, err error) {
	var p parcel
	if err := ch.prepare(&p, m, false, false); err != nil {
		return e, err
	}
	var missed [][]BindingSpec
	err = ch.do(func() (bool, error) {
		start, err := ch.exchangeFor(p.message)
		if err != nil {
			return false, err
		}
		r, headers := new(router), summarize(p.message).Headers
		r.trace = func(x *exchange, matches []*routing.Binding[destination]) {
			hop, others := x.explain(matches, p.message)
			e.Hops, missed = append(e.Hops, hop), append(missed, others)
		}
		for _, to := range r.route(start, p.message, headers) {
			switch q := to.queue; {
			case q == nil:
				e.Hops = append(e.Hops, Hop{Exchange: to.exchange.Name, Kind: DelayedExchange, Bindings: len(to.exchange.bindings),
					Delay: time.Duration(delayOf(headers)) * time.Millisecond})
			case q.rules.limited && q.refuses(&p):
				e.Full = append(e.Full, q.Name)
				fallthrough
			default:
				e.Queues = append(e.Queues, q.Name)
			}
		}
		return false, nil
	})
	for i, others := range missed {
		e.Hops[i].Missed = nearest(others, m.RoutingKey())
	}
	slices.Sort(e.Queues)
	return e, err
}

func (x *exchange) explain(matches []*routing.Binding[destination], m message.Message) (hop Hop, missed []BindingSpec) {
	hop = Hop{Exchange: x.Name, Kind: x.Kind, Bindings: len(x.bindings)}
	if x.Name == "" {
		return x.vhost.explainDefault(hop, m.RoutingKey())
	}
	matched := map[*routing.Binding[destination]]bool{}
	for _, match := range matches {
		matched[match] = true
	}
	for _, b := range slices.SortedFunc(maps.Values(x.bindings), compareBindings) {
		if matched[&b.Binding] {
			hop.Matched = append(hop.Matched, b.spec())
		} else if len(missed) < mostCompared {
			missed = append(missed, b.spec())
		}
	}
	if len(matches) == 0 {
		hop.Alternate, hop.Reason = x.alternate.value, x.whyNoMatch(m.RoutingKey())
	}
	return hop, missed
}

func (v *vhost) explainDefault(hop Hop, key string) (_ Hop, missed []BindingSpec) {
	hop.Bindings = len(v.queues) - v.hiddenQueues
	for name, q := range v.queues {
		if implied := (BindingSpec{Destination: name, Key: name}); name == key && !q.isOutbox() {
			hop.Matched = []BindingSpec{implied}
		} else if !q.hidden && len(missed) < mostCompared {
			missed = append(missed, implied)
		}
	}
	if hop.Matched == nil {
		hop.Reason = fmt.Sprintf("The default exchange routes to the queue that the key names, and there is no queue %q.", key)
	}
	return hop, missed
}

func (x *exchange) whyNoMatch(key string) (reason string) {
	switch {
	case len(x.bindings) == 0:
		reason = "The exchange has no bindings."
	case x.topic:
		reason = fmt.Sprintf("No pattern matches the key %q. Dots separate words; * stands for one word and # for any number.", key)
	case x.router.KeyOnly():
		reason = fmt.Sprintf("No binding has exactly the key %q. Case counts, and * and # are wildcards only on a topic exchange.", key)
	default:
		reason = "No binding's arguments match the headers. Case and type count: the number 1 is not the text \"1\"."
	}
	if x.vhost.exchanges[x.alternate.value] == nil {
		reason += fmt.Sprintf(" The alternate exchange %q does not exist.", x.alternate.value)
	}
	return reason
}

// nearest is called outside a transaction.
func nearest(bindings []BindingSpec, key string) []BindingSpec {
	distance := make(map[string]int, len(bindings))
	for _, b := range bindings {
		distance[b.Key] = levenshtein.ComputeDistance(b.Key, key)
	}
	slices.SortStableFunc(bindings, func(a, b BindingSpec) int {
		return cmp.Or(cmp.Compare(distance[a.Key], distance[b.Key]), cmp.Compare(a.Key, b.Key))
	})
	return bindings[:min(len(bindings), mostMissed)]
}
