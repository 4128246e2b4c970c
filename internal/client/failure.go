package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// longestRetryAfter keeps a retry within the server's default window for keys.
	longestRetryAfter = 5 * time.Minute
	maxProblemBytes   = 16 << 20
)

// A failure is a request that did not succeed whole.
type failure struct {
	cause      string
	passing    bool // another try may succeed
	doubtful   bool // something may have been published
	outOfKeys  bool // it will pass when the oldest keys leave the window
	retryAfter time.Duration
}

func (f *failure) Error() string {
	if f.doubtful {
		return f.cause + " (the message may or may not be published)"
	}
	return f.cause
}

func unanswered(err error) *failure {
	socket, _ := errors.AsType[*net.OpError](err)
	timeout, _ := errors.AsType[net.Error](err)
	// The rest are failures of TLS, and answers that are not HTTP.
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || (timeout != nil && timeout.Timeout()) ||
		(socket != nil && socket.Op != "remote error") {
		return &failure{cause: "no answer: " + err.Error(), passing: true, doubtful: true}
	}
	return &failure{cause: err.Error() + "; check that --url names the gateway", doubtful: true}
}

// mayPass has the statuses of a server or proxy that is busy, restarting or slow.
var mayPass = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// A problem is the gateway's account of a request, or of one message in a batch.
type problem struct {
	Type, Outcome string
	Status        int
	Failures      []problem
}

func (p problem) isFinal() bool { return !slices.Contains(mayPass, p.Status) }

func (p problem) isOutOfKeys() bool {
	return p.Type == "urn:postern:problem:key-quota" || slices.ContainsFunc(p.Failures, problem.isOutOfKeys)
}

func refusal(response *http.Response) *failure {
	var p problem
	_ = json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(&p) // a proxy's page leaves it empty
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	f := &failure{
		cause:      response.Status + ": " + cmp.Or(response.Header.Get("Postern-Error"), "this is not from Postern's gateway; check --url"),
		passing:    slices.Contains(mayPass, response.StatusCode),
		doubtful:   p.Outcome != "refused" && p.Outcome != "not_sent",
		outOfKeys:  p.isOutOfKeys(),
		retryAfter: min(time.Duration(seconds)*time.Second, longestRetryAfter),
	}
	if len(p.Failures) > 0 {
		f.passing = !slices.ContainsFunc(p.Failures, problem.isFinal)
	}
	return f
}
