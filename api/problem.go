package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"postern/gateway"
)

// The failures that only HTTP has.
const (
	crossSite   gateway.Kind = "cross-site"
	localOnly   gateway.Kind = "local-only"
	noRoute     gateway.Kind = "no-route"
	wrongMethod gateway.Kind = "wrong-method"
)

var statuses = map[gateway.Kind]int{
	gateway.Malformed:   http.StatusBadRequest,
	gateway.BadLogin:    http.StatusUnauthorized,
	gateway.Forbidden:   http.StatusForbidden,
	crossSite:           http.StatusForbidden,
	localOnly:           http.StatusForbidden,
	gateway.NoVHost:     http.StatusNotFound,
	gateway.NoExchange:  http.StatusNotFound,
	noRoute:             http.StatusNotFound,
	wrongMethod:         http.StatusMethodNotAllowed,
	gateway.Stalled:     http.StatusRequestTimeout,
	gateway.TooLarge:    http.StatusRequestEntityTooLarge,
	gateway.Unroutable:  http.StatusUnprocessableEntity,
	gateway.Throttled:   http.StatusTooManyRequests,
	gateway.RateLimited: http.StatusTooManyRequests,
	gateway.Unsupported: http.StatusNotImplemented,
	gateway.Unavailable: http.StatusServiceUnavailable,
	gateway.Unconfirmed: http.StatusGatewayTimeout,
	gateway.NoReply:     http.StatusGatewayTimeout,
	gateway.Partial:     http.StatusConflict,
	gateway.KeyReused:   http.StatusUnprocessableEntity,
	gateway.KeyQuota:    http.StatusTooManyRequests,
	gateway.Nacked:      http.StatusInsufficientStorage,
}

// A problemDocument is an RFC 9457 problem.
type problemDocument struct {
	Type    string          `json:"type"`
	Title   string          `json:"title"`
	Status  int             `json:"status"`
	Detail  string          `json:"detail"`
	Outcome gateway.Outcome `json:"outcome"`

	retryAfter int // in seconds; it goes in a header
}

const problemType = "application/problem+json"

func describeProblem(problem *gateway.Problem) problemDocument {
	status := statuses[problem.Kind]
	return problemDocument{
		Type:   "urn:postern:problem:" + string(problem.Kind),
		Title:  http.StatusText(status),
		Status: status,
		// A broker may echo a name that is not UTF-8, which JSON cannot carry.
		Detail:     strings.ToValidUTF8(problem.Detail, "\ufffd"),
		Outcome:    problem.Kind.Outcome(),
		retryAfter: max(problem.RetryAfter, 1),
	}
}

// writeProblem answers with a problem, and returns the status that it chose.
func writeProblem(w http.ResponseWriter, problem *gateway.Problem) int {
	document := describeProblem(problem)
	setProblemHeaders(w.Header(), &document)
	respondJSON(w, document.Status, problemType, document)
	return document.Status
}

func setProblemHeaders(header http.Header, document *problemDocument) {
	// PHP throws the body of an error away.
	header.Set("Postern-Error", headerSafe(document.Detail))
	switch document.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Basic realm="Postern", charset="UTF-8"`)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		header.Set("Retry-After", strconv.Itoa(document.retryAfter))
	}
}

func refuseMethod(w http.ResponseWriter, r *http.Request, allowed string) int {
	w.Header().Set("Allow", allowed)
	return writeProblem(w, &gateway.Problem{
		Kind:   wrongMethod,
		Detail: fmt.Sprintf("this path does not take %.16s; use one of %s", r.Method, allowed),
	})
}
