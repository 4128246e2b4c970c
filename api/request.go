package api

import (
	"net/http"
	"net/url"
	"strings"

	"postern/gateway"
	"postern/internal/webserver"
)

// A target is where a request's path says to publish.
type target struct {
	vhost, exchange, routingKey string
}

const pathAdvice = "POST to /{vhost}/{exchange}/{routing key}, such as /-/-/jobs for the queue jobs"

var (
	errNoExchange = &gateway.Problem{Kind: gateway.Malformed, Detail: "the path names no exchange; " + pathAdvice}
	errNoVHost    = &gateway.Problem{
		Kind:   gateway.Malformed,
		Detail: "the path's vhost is empty, as when a proxy decodes %2F; write the vhost / as -, and " + pathAdvice,
	}
)

// parseTarget splits the path as it was sent, and then decodes each part once.
func parseTarget(u *url.URL) (target, *gateway.Problem) {
	// RawPath is empty only if decoding lost nothing. EscapedPath will not do: it
	// forgets a %2F when the path also has a character that should be escaped.
	path := u.RawPath
	if path == "" {
		path = u.Path
	}
	var t target
	var hasExchange bool
	if t.vhost, path, hasExchange = strings.Cut(strings.TrimPrefix(path, "/"), "/"); !hasExchange {
		return target{}, errNoExchange
	}
	t.exchange, t.routingKey, _ = strings.Cut(path, "/")
	if u.RawPath != "" {
		t = target{unescapePath(t.vhost), unescapePath(t.exchange), unescapePath(t.routingKey)}
	}
	switch t.vhost {
	case "":
		return target{}, errNoVHost
	case "-":
		t.vhost = "/"
	}
	t.exchange = gateway.ExchangeNamed(t.exchange)
	return t, nil
}

func unescapePath(part string) string {
	if part == "%2F" || part == "%2f" {
		return "/" // the usual vhost, without an allocation
	}
	if !strings.Contains(part, "%") {
		return part
	}
	decoded, _ := url.PathUnescape(part) // net/url has already refused a bad escape
	return decoded
}

// requestHeaders are the headers that matter here.
type requestHeaders struct {
	authorization   string
	contentType     string
	contentEncoding string
	traceParent     string
	traceState      string
	idempotencyKey  string
	manyKeys        bool
	origin          string
	fromBrowser     bool
	forwarded       bool
}

// read makes one pass over the few headers that a request has, which is cheaper
// than a lookup for each that it might have.
func (h *requestHeaders) read(header http.Header) {
	for name, values := range header {
		switch name {
		case "Authorization":
			h.authorization = values[0]
		case "Content-Type":
			h.contentType = values[0]
		case "Content-Encoding":
			h.contentEncoding = strings.Join(values, ", ")
		case "Traceparent":
			h.traceParent = values[0]
		case "Tracestate":
			h.traceState = strings.Join(values, ",")
		case "Idempotency-Key":
			h.idempotencyKey, h.manyKeys = values[0], len(values) > 1
		case "Origin":
			h.origin, h.fromBrowser = values[0], true
		case "Sec-Fetch-Site":
			h.fromBrowser = true
		default:
			h.forwarded = h.forwarded || webserver.IsForwardingHeader(name)
		}
	}
}
