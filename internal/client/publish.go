package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"postern/internal/idempotency"
	"postern/internal/pause"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	// slowestUpload, in bytes a second, earns a large request more time.
	slowestUpload = 16 << 10
)

// Route says where messages go, and with what.
type Route struct {
	Exchange   string // empty for the default exchange
	RoutingKey string
	Declare    bool
	// Properties and Headers are written NAME=VALUE. Any property or option of
	// the gateway may be among the Properties.
	Properties, Headers []string
}

// A Publisher posts to the gateway, one request at a time and so in order.
type Publisher struct {
	// Retry is how long to go on trying a request after its first failure.
	Retry time.Duration
	// Replies gets the answers to the option reply, and Console all else.
	Replies io.Writer
	Console *Console

	server    *HTTPServer
	url       string // without the query
	query     url.Values
	replyWait time.Duration
	reached   bool // the server has taken a connection
}

// NewPublisher checks its arguments. It does not connect.
func NewPublisher(target Target, route Route) (*Publisher, error) {
	server, err := target.HTTP()
	if err != nil {
		return nil, err
	}
	query := url.Values{"raw": {"true"}}
	if route.Declare {
		query.Set("declare", "true")
	}
	for prefix, pairs := range map[string][]string{"": route.Properties, "headers.": route.Headers} {
		for _, pair := range pairs {
			name, value, found := strings.Cut(pair, "=")
			if !found {
				return nil, fmt.Errorf("%q has no value; write NAME=VALUE", pair)
			}
			query.Add(prefix+name, value)
		}
	}
	vhost := cmp.Or(target.VHost, "/")
	if vhost == "/" {
		vhost = "-" // some proxies mangle %2F
	}
	address := strings.Join([]string{
		server.URL, url.PathEscape(vhost), url.PathEscape(cmp.Or(route.Exchange, "-")), url.PathEscape(route.RoutingKey),
	}, "/")
	replyWait, _ := time.ParseDuration(query.Get("reply")) // the server explains a bad one
	return &Publisher{server: server, url: address, query: query, replyWait: replyWait}, nil
}

// Publish returns nil once the message is safe with the server.
func (p *Publisher) Publish(ctx context.Context, body []byte) error {
	if f := p.post(ctx, p.query, body); f != nil {
		return f
	}
	return nil
}

// post tries a request, always under the same key, until it succeeds or there is no hope.
func (p *Publisher) post(ctx context.Context, query url.Values, body []byte) *failure {
	address := p.url + "?" + query.Encode()
	if p.Retry <= 0 || p.replyWait > 0 { // a reply is given only once
		return p.attempt(ctx, address, "", body)
	}
	var firstFailed time.Time
	var lastCause string
	var doubtful bool
	for key, wait := rand.Text(), firstPause; ; wait = min(2*wait, longestPause) {
		f := p.attempt(ctx, address, key, body)
		if f == nil {
			return nil
		}
		doubtful = doubtful || f.doubtful
		firstFailed = cmp.Or(firstFailed, time.Now())
		patience := p.Retry
		if f.outOfKeys { // each line takes a key, so a very long input must expect this
			patience = max(patience, idempotency.DefaultWindow)
		}
		if f.doubtful = doubtful; !f.passing || time.Since(firstFailed) >= patience {
			return f
		}
		if f.cause != lastCause {
			lastCause = f.cause
			p.Console.notef("%s; trying again", f.cause)
		}
		if pause.For(ctx, max(wait, f.retryAfter)) != nil {
			return f
		}
	}
}

func (p *Publisher) attempt(ctx context.Context, address, key string, body []byte) *failure {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout+p.replyWait+time.Duration(len(body)/slowestUpload)*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return &failure{cause: err.Error()}
	}
	request.SetBasicAuth(p.server.User, p.server.Password)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	if len(body) > batchBytes {
		request.Header.Set("Expect", "100-continue") // or a refusal could be lost in a broken pipe
	}
	response, err := p.server.Client.Do(request)
	if errors.Is(err, errUnreachable) {
		// A server that was there may be restarting. Otherwise the address is wrong.
		return &failure{cause: errors.Unwrap(err).Error(), passing: p.reached}
	}
	if p.reached = true; err != nil {
		return unanswered(errors.Unwrap(err)) // without the URL, which the user did not type
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNoContent || status == http.StatusAccepted:
		return nil
	case status != http.StatusOK || p.replyWait == 0:
		return refusal(response)
	}
	if _, err := io.Copy(p.Replies, response.Body); err != nil {
		return &failure{cause: "the message was published, but its reply was cut short: " + err.Error()}
	}
	return nil
}
