package shovel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"postern/message"
	"postern/pool"
)

const (
	// maxResponse is how much of an answer is read, to keep its connection.
	maxResponse = 64 << 10
	// largeBody is the size from which the server is asked first. One that hangs
	// up in mid-body, instead of answering 413, would look like an outage.
	largeBody     = 1 << 20
	maxRetryAfter = 5 * time.Minute
)

// A webhookSink POSTs each message. It takes batches of one, to keep their order.
type webhookSink struct {
	urls      []string
	current   int
	timeout   time.Duration
	transport *http.Transport // used bare: it follows no redirect, and its errors quote no URL
}

func newWebhookSink(spec *spec) *webhookSink {
	return &webhookSink{urls: spec.sink.uris, timeout: spec.timeout, transport: &http.Transport{
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxResponse,
		TLSHandshakeTimeout:    spec.timeout,
		ExpectContinueTimeout:  time.Second,
		IdleConnTimeout:        time.Minute,
	}}
}

func (s *webhookSink) connect(context.Context) error { return nil }
func (s *webhookSink) reset()                        { s.current = (s.current + 1) % len(s.urls) }
func (s *webhookSink) close()                        { s.transport.CloseIdleConnections() }

func (s *webhookSink) send(ctx context.Context, batch []pool.Publishing) {
	batch[0].Outcome = s.post(ctx, batch[0].Message)
}

func (s *webhookSink) post(ctx context.Context, m message.Message) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.urls[s.current], bytes.NewReader(m.Body()))
	if err != nil {
		return errURISyntax
	}
	request.Header = headersOf(m)
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if len(m.Body()) >= largeBody {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := s.transport.RoundTrip(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the webhook did not answer within %v", s.timeout)
	case err != nil:
		return fmt.Errorf("cannot reach the webhook: %w", err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponse)
	if response.StatusCode/100 == 2 {
		return nil
	}
	return &statusError{response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	date, _ := http.ParseTime(value)
	return min(max(time.Until(date), 0), maxRetryAfter)
}

// A statusError keeps none of the server's words, as an error page may echo the
// request with its password.
type statusError struct {
	code       int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the webhook answered %d %s", e.code, http.StatusText(e.code)))
}

// blamesMessage is false if any other message would have met the same answer.
func (e *statusError) blamesMessage() bool {
	switch e.code {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusGone,
		http.StatusRequestURITooLong, http.StatusMisdirectedRequest, http.StatusTooEarly, http.StatusUpgradeRequired,
		http.StatusTooManyRequests:
		return false
	}
	return e.code/100 == 4 || e.code == http.StatusInternalServerError
}
