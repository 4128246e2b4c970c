package client

import (
	"net/http"
	"strings"
	"time"
)

// An HTTPServer is a target made ready for requests.
type HTTPServer struct {
	// URL has no login, and no slash at its end.
	URL            string
	User, Password string
	Client         http.Client
}

// HTTP checks the target, and connects to nothing yet.
func (t Target) HTTP() (*HTTPServer, error) {
	e, err := t.resolve("http")
	if err != nil {
		return nil, err
	}
	return &HTTPServer{
		URL: e.url.Scheme + "://" + e.url.Host + strings.TrimSuffix(e.url.EscapedPath(), "/"), User: e.user, Password: e.password,
		Client: http.Client{
			Transport: &http.Transport{
				DialContext: e.dial, TLSClientConfig: e.tls, TLSHandshakeTimeout: networkTimeout, ExpectContinueTimeout: time.Second,
			},
			// Following a redirect would turn a POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}
