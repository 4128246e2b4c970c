//go:build integration

package cluster

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// post returns the status, or 0 if there was no answer.
func post(url, user, password, body string) int {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.SetBasicAuth(user, password)
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// A request's body is its place in the load's list.
type request struct {
	sent, answered time.Time
	status         int
}

// A load sends at a fixed rate whatever the answers, as independent scripts do.
type load struct {
	stop func()

	mutex    sync.Mutex // guards requests
	requests []request
}

const (
	interval    = 2 * time.Millisecond
	maxRequests = 300_000
)

func startLoad(t *testing.T, gateways []string) *load {
	l, stopping := new(load), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticks := time.Tick(interval)
		for number := range maxRequests {
			select {
			case <-stopping:
				return
			case <-ticks:
			}
			l.mutex.Lock()
			l.requests = append(l.requests, request{sent: time.Now()})
			l.mutex.Unlock()
			running.Go(func() {
				status := post(gateways[number%len(gateways)]+"/-/-/"+queue, users[number%len(users)], password, strconv.Itoa(number))
				l.mutex.Lock()
				defer l.mutex.Unlock()
				l.requests[number].status, l.requests[number].answered = status, time.Now()
			})
		}
	})
	l.stop = sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
	t.Cleanup(l.stop)
	return l
}

func (l *load) sentBetween(from, to time.Time) []request {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	place := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(l.requests, at, func(r request, at time.Time) int { return r.sent.Compare(at) })
		return i
	}
	return slices.Clone(l.requests[place(from):place(to)])
}

// awaitOnly returns once all that was sent during one second, from now on, has
// had this status within a second more.
func (l *load) awaitOnly(t *testing.T, status int) {
	t.Helper()
	time.Sleep(2 * time.Second)
	await(t, "nothing but "+strconv.Itoa(status), func() bool {
		now := time.Now()
		recent := l.sentBetween(now.Add(-2*time.Second), now.Add(-time.Second))
		return len(recent) > 0 && !slices.ContainsFunc(recent, func(r request) bool { return r.status != status })
	})
}

// report logs what callers saw of the requests sent in one stretch of time.
func (l *load) report(t *testing.T, name string, from, to time.Time) {
	statuses, successes := map[int]int{}, []time.Time{from}
	var gap, lastFailure, slowest time.Duration
	for _, r := range l.sentBetween(from, to) {
		statuses[r.status]++
		slowest = max(slowest, r.answered.Sub(r.sent))
		if r.status == http.StatusNoContent {
			successes = append(successes, r.answered)
		} else {
			lastFailure = r.sent.Sub(from)
		}
	}
	slices.SortFunc(successes, time.Time.Compare)
	for i := range successes[1:] {
		gap = max(gap, successes[i+1].Sub(successes[i]))
	}
	t.Logf("%s: longest gap between 204s %.2f s; last failing request sent after %.2f s; slowest answer %.2f s; statuses %v",
		name, gap.Seconds(), lastFailure.Seconds(), slowest.Seconds(), statuses)
}
