package gateway

import (
	"errors"
	"strings"
	"sync"
	"time"

	"postern/message"
	"postern/pool"
)

// RabbitMQ spends much more on a message that has a channel to itself
// than on one of a batch. So small messages that come while another is under way on
// the same route travel together after it. They would meet the same fate anyway.
const (
	// maxGathering keeps a distant or stalled broker from holding a convoy back.
	maxGathering = 2 * time.Millisecond
	maxConvoy    = 256
	// maxConvoyed is far below any broker's limit on a message's size.
	maxConvoyed = 4 << 10
)

// mayTravelInConvoy leaves out a request that could harm the others: one that has
// used up some of its time, or whose user_id the broker may refuse.
func (w *workspace) mayTravelInConvoy() bool {
	if len(w.lines)+len(w.queues) > 0 || len(w.messages[0].Message.Wire()) > maxConvoyed || time.Since(w.now) > maxGathering {
		return false
	}
	var summary message.Summary
	return w.messages[0].Message.Properties().Summarize(&summary) == nil && summary.UserID == ""
}

type routeName struct {
	pool          *pool.Pool
	exchange, key string
}

// A route is kept only while it has requests.
type route struct {
	requests, underWay int
	// proven says that its last message was confirmed. A refusal does not say which
	// message of a convoy it is for, so on any other route each goes alone.
	proven    bool
	gathering *convoy
}

type convoy struct {
	messages      []pool.Publishing
	turn, settled chan struct{}
}

type convoys struct {
	mutex  sync.Mutex // guards the routes, and a convoy while it gathers
	routes map[routeName]*route
}

// send has alone publish the one message, or a convoy that holds it, and sets its outcome.
func (all *convoys) send(on *pool.Pool, one []pool.Publishing, deadline time.Time, alone func([]pool.Publishing)) {
	start := time.Now()
	name := routeName{on, one[0].Message.Exchange(), one[0].Message.RoutingKey()}
	all.mutex.Lock()
	r := all.routes[name]
	if r == nil {
		r = new(route)
		all.routes[routeName{on, strings.Clone(name.exchange), strings.Clone(name.key)}] = r
	}
	r.requests++
	c, place := r.join(one[0])
	all.mutex.Unlock()
	defer all.leave(name, r)
	if c == nil {
		all.travel(r, one, alone)
		return
	}
	if place == 0 {
		all.lead(r, c, alone)
	}
	<-c.settled
	// What was certainly not sent may have been stopped by another's refusal. With
	// little time left, sending it would only make its outcome unknown.
	one[0].Outcome = c.messages[place].Outcome
	if place > 0 && errors.Is(one[0].Outcome, pool.ErrUnavailable) && time.Since(start) < time.Until(deadline) {
		alone(one)
	}
}

// join returns no convoy if the message is to go at once, and then counts it as under way.
func (r *route) join(p pool.Publishing) (_ *convoy, place int) {
	if r.underWay == 0 || !r.proven {
		r.underWay++
		return nil, 0
	}
	if r.gathering == nil {
		r.gathering = &convoy{turn: make(chan struct{}), settled: make(chan struct{})}
	}
	c := r.gathering
	p.Outcome = pool.ErrUnconfirmed // until its leader knows better
	if c.messages = append(c.messages, p); len(c.messages) == maxConvoy {
		r.release()
	}
	return c, len(c.messages) - 1
}

// release lets the convoy that is gathering go.
func (r *route) release() {
	close(r.gathering.turn)
	r.gathering = nil
	r.underWay++
}

// lead is run by the first to join, whose deadline is about the earliest.
func (all *convoys) lead(r *route, c *convoy, publish func([]pool.Publishing)) {
	defer close(c.settled)
	select {
	case <-c.turn:
	case <-time.After(maxGathering):
		all.mutex.Lock()
		if r.gathering == c {
			r.release()
		}
		all.mutex.Unlock()
	}
	all.travel(r, c.messages, publish)
}

func (all *convoys) travel(r *route, messages []pool.Publishing, publish func([]pool.Publishing)) {
	publish(messages)
	all.mutex.Lock()
	defer all.mutex.Unlock()
	r.proven = messages[len(messages)-1].Outcome == nil
	if r.underWay--; r.gathering != nil && r.underWay == 0 {
		r.release()
	}
}

func (all *convoys) leave(name routeName, r *route) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if r.requests--; r.requests == 0 {
		delete(all.routes, name)
	}
}
