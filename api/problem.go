package api

import (
	"bytes"
	"encoding/json"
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

func respondJSON(w http.ResponseWriter, status int, contentType string, document any) {
	respond(w, status, contentType, encodeJSON(document))
}

func encodeJSON(document any) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // a detail may tell a person about & and %26
	if err := encoder.Encode(document); err != nil {
		panic(err) // our documents hold only strings and finite numbers
	}
	return body.Bytes()
}

func respond(w http.ResponseWriter, status int, contentType string, body []byte) {
	setContentHeaders(w.Header(), contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone cannot be told
}

func setContentHeaders(header http.Header, contentType string) {
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
}

// headerSafe percent-encodes each byte that is not printable ASCII.
func headerSafe(text string) string {
	for i := range len(text) {
		if isPrintable(text[i]) {
			continue
		}
		safe := []byte(text[:i])
		for _, c := range []byte(text[i:]) {
			if isPrintable(c) {
				safe = append(safe, c)
			} else {
				safe = fmt.Appendf(safe, "%%%02X", c)
			}
		}
		return string(safe)
	}
	return text
}

func isPrintable(c byte) bool { return c-' ' <= '~'-' ' }
