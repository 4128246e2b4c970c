package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxLine is the longest line that [Publisher.PublishLines] holds in memory.
const maxLine = 512 << 20

// Route says where messages go, and with what.
type Route struct {
	Exchange   string // empty for the default exchange
	RoutingKey string
	Declare    bool
	// Properties and Headers are written NAME=VALUE. Any property or option of
	// the gateway may be among the Properties.
	Properties, Headers []string
}

// A Publisher posts messages to the gateway, one at a time.
type Publisher struct {
	endpoint *endpoint
	client   http.Client
	url      string
}

// NewPublisher checks its arguments. It does not connect.
func NewPublisher(target Target, route Route) (*Publisher, error) {
	e, err := target.resolve("http")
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
	path := strings.Join([]string{
		strings.TrimSuffix(e.url.EscapedPath(), "/"),
		url.PathEscape(vhost), url.PathEscape(cmp.Or(route.Exchange, "-")), url.PathEscape(route.RoutingKey),
	}, "/")
	return &Publisher{
		endpoint: e,
		url:      e.url.Scheme + "://" + e.url.Host + path + "?" + query.Encode(),
		client: http.Client{
			Transport: &http.Transport{
				DialContext: e.dial, TLSClientConfig: e.tls,
				TLSHandshakeTimeout: networkTimeout, ResponseHeaderTimeout: networkTimeout,
			},
			// Following a redirect would turn the POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Publish returns nil once the broker has confirmed the message.
func (p *Publisher) Publish(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(p.endpoint.user, p.endpoint.password)
	response, err := p.client.Do(request)
	if err != nil {
		err = errors.Unwrap(err) // without the URL, which the user did not type
		if errors.Is(err, errUnreachable) {
			return err
		}
		return fmt.Errorf("no answer, so the message may or may not be published: %w; check that --url names the gateway", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	return fmt.Errorf("%s: %s", response.Status,
		cmp.Or(response.Header.Get("Postern-Error"), "this does not look like Postern's gateway; check --url"))
}

// PublishAll publishes all that r holds as one message.
func (p *Publisher) PublishAll(ctx context.Context, r io.Reader) error {
	// The server gives up on an upload that stalls, as a slow pipe would.
	body, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return p.Publish(ctx, body)
}

// PublishLines publishes each line that is not empty, and stops at a failure.
func (p *Publisher) PublishLines(ctx context.Context, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		if len(lines.Bytes()) == 0 {
			continue
		}
		if err := p.Publish(ctx, lines.Bytes()); err != nil {
			return fmt.Errorf("line %d (all before it were published): %w", number, err)
		}
	}
	return lines.Err()
}
