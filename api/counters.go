package api

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"postern/gateway"
)

var processStart = time.Now()

// uptime reads only the monotonic clock, at half the cost of time.Now.
func uptime() time.Duration { return time.Since(processStart) }

// countedMethods starts with the two that publish. It ends in the name for all
// the rest, so that callers cannot add keys.
var countedMethods = [...]string{"POST", "PUT", "GET", "HEAD", "DELETE", "PATCH", "OPTIONS", "OTHER"}

// LatencyBounds are the upper bounds of the first buckets of [Publishes.Latencies].
var LatencyBounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// requestCounters count the requests to publishing paths.
type requestCounters struct {
	answers   [len(countedMethods)][600]atomic.Uint64 // by method and status
	latencies [len(LatencyBounds) + 1]atomic.Uint64   // of POST and PUT
	time      atomic.Int64
}

func (c *requestCounters) count(method string, status int) {
	i := slices.Index(countedMethods[:], method)
	if i < 0 {
		i = len(countedMethods) - 1
	}
	c.answers[i][status].Add(1)
}

func (c *requestCounters) countPublish(method string, status int, took time.Duration) {
	c.count(method, status)
	bucket := 0
	for bucket < len(LatencyBounds) && took > LatencyBounds[bucket] {
		bucket++
	}
	c.latencies[bucket].Add(1)
	c.time.Add(int64(took))
}

func (c *requestCounters) document() object {
	counts := map[string]uint64{}
	for i, method := range countedMethods {
		for status := range c.answers[i] {
			if n := c.answers[i][status].Load(); n > 0 {
				counts["method."+method] += n
				counts["response."+strconv.Itoa(status)] += n
			}
		}
	}
	document := object{"processing_time": time.Duration(c.time.Load()).Seconds()}
	for name, n := range counts {
		document[name] = n
	}
	return document
}

// Publishes are the POSTs and PUTs that a server has answered.
type Publishes struct {
	// Answers has an entry for each status that a publish can get, even if none has.
	Answers map[int]Answers
	// Latencies counts them by how long they took. The last bucket has those over
	// the highest bound.
	Latencies [len(LatencyBounds) + 1]uint64
	Time      time.Duration
}

// Answers are those of one status.
type Answers struct {
	Outcome gateway.Outcome
	Count   uint64
}

const confirmed gateway.Outcome = "confirmed"

// Publishes returns the counts since the server was made.
func (s *Server) Publishes() Publishes {
	c := &s.requests
	p := Publishes{Answers: map[int]Answers{}, Time: time.Duration(c.time.Load())}
	add := func(status int, outcome gateway.Outcome) {
		p.Answers[status] = Answers{outcome, c.answers[0][status].Load() + c.answers[1][status].Load()}
	}
	for _, status := range []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent} {
		add(status, confirmed)
	}
	for kind, status := range statuses {
		if kind != wrongMethod {
			add(status, kind.Outcome())
		}
	}
	for i := range p.Latencies {
		p.Latencies[i] = c.latencies[i].Load()
	}
	return p
}
