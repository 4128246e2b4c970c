package broker

import (
	"slices"

	"postern/broker/routing"
	"postern/message"
)

// A router follows a message from an exchange to its queues. It holds only
// scratch space, so whoever routes has their own. It needs the vhost's topology
// lock or the transaction.
type router struct {
	keys    []string
	matches []*routing.Binding[destination]
	visit   []*exchange
	found   []destination
	seen    map[destination]struct{}

	// keyOnly says that the last route depended on the routing key alone.
	keyOnly bool
	// trace, unless nil, is shown what matched at each exchange.
	trace func(*exchange, []*routing.Binding[destination])
}

// route returns the queues that m reaches from start, and the delayed-message
// exchanges in which it must wait. The result is good until the next call.
func (r *router) route(start *exchange, m message.Message, headers message.RawTable) []destination {
	r.keys = appendExtraKeys(append(r.keys[:0], m.RoutingKey()), headers, m.Annotations())
	r.visit, r.found, r.keyOnly = append(r.visit[:0], start), r.found[:0], len(r.keys) == 1
	clear(r.seen)
	for i := 0; i < len(r.visit); i++ { //nolint:intrange // It grows.
		x := r.visit[i]
		if x.Kind == DelayedExchange {
			if r.keyOnly = false; delayOf(headers) > 0 {
				r.found = append(r.found, destination{exchange: x})
				continue
			}
		}
		matched := r.follow(x, m)
		if r.trace != nil {
			r.trace(x, r.matches)
		}
		if !matched && x.alternate.value != "" { // The default exchange is no alternate.
			r.reach(destination{exchange: x.vhost.exchanges[x.alternate.value]})
		}
	}
	if len(r.found) > 1 && slices.ContainsFunc(r.found, func(d destination) bool { return d.queue != nil && d.queue.yieldsTo != nil }) {
		r.dropYielding()
	}
	clear(r.keys) // They would keep the message in memory.
	return r.found
}

// follow reports whether any of the exchange's bindings matched.
func (r *router) follow(x *exchange, m message.Message) (matched bool) {
	if x.Name == "" {
		for _, key := range r.keys {
			if q := x.vhost.queues[key]; q != nil && !q.isOutbox() {
				r.reach(destination{queue: q})
			}
		}
		return true
	}
	r.keyOnly = r.keyOnly && x.router.KeyOnly()
	r.matches = r.matches[:0]
	for _, key := range r.keys {
		if r.trace == nil {
			r.matches = r.matches[:0] // Every key in CC may match every binding.
		}
		known := len(r.matches)
		r.matches = x.router.Match(r.matches, key, m.Properties())
		for _, b := range r.matches[known:] {
			r.reach(b.Destination)
		}
		if matched = matched || len(r.matches) > 0; x.ignoresKey {
			break
		}
	}
	return matched
}

// reach notes a destination once, however many paths and cycles lead to it.
func (r *router) reach(d destination) {
	switch {
	case d == destination{} || r.reachedBefore(d):
	case d.queue != nil:
		r.found = append(r.found, d)
	default:
		r.visit = append(r.visit, d.exchange)
	}
}

func (r *router) reachedBefore(d destination) bool {
	const quickerThanMap = 32
	if slices.Contains(r.found[:min(len(r.found), quickerThanMap)], d) ||
		d.exchange != nil && slices.Contains(r.visit[:min(len(r.visit), quickerThanMap)], d.exchange) {
		return true
	}
	if len(r.found) < quickerThanMap && len(r.visit) < quickerThanMap {
		return false
	}
	if r.seen == nil {
		r.seen = map[destination]struct{}{}
	}
	before := len(r.seen)
	r.seen[d] = struct{}{}
	return len(r.seen) == before
}

// dropYielding takes the queues out of the route whose preferred one is in it.
func (r *router) dropYielding() {
	if r.seen == nil {
		r.seen = map[destination]struct{}{}
	}
	for _, d := range r.found {
		r.seen[d] = struct{}{}
	}
	r.found = slices.DeleteFunc(r.found, func(d destination) bool {
		if d.queue == nil || d.queue.yieldsTo == nil {
			return false
		}
		_, reached := r.seen[destination{queue: d.queue.yieldsTo}]
		return reached
	})
}

// appendExtraKeys appends the routing keys in CC, and in BCC, which moved to the
// annotations when the message was published.
func appendExtraKeys(keys []string, headers, annotations message.RawTable) []string {
	if len(headers) == 0 && len(annotations) == 0 {
		return keys
	}
	if _, rekeyed := annotations.Get(annotationRekeyed); rekeyed {
		return keys
	}
	cc, _ := headers.Get(headerCC)
	bcc, _ := annotations.Get(headerBCC)
	for _, key := range slices.Concat(as[[]any](cc), as[[]any](bcc)) {
		if key, ok := key.(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// keep returns a route that outlasts the router's scratch space.
func keep(route []destination) []destination {
	if len(route) == 1 && route[0].queue != nil {
		return route[0].queue.route[:]
	}
	return append([]destination(nil), route...)
}
