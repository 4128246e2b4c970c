//go:build integration

package protocols

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"postern/internal/browsertest"
)

func TestPageShowsWhatCurlPosted(t *testing.T) {
	const example, headline = "../../examples/browser", "<b>Café</b> opens"
	f := start(t)
	f.run(nil, "npm", "ci", "--prefix", example, "--ignore-scripts", "--no-audit")
	site := httptest.NewServer(http.FileServer(http.Dir(example)))
	defer site.Close()

	page := browsertest.Open(t)
	page.Visit(site.URL + "?port=" + portOf(f.WebSTOMPAddresses()))
	page.UntilText("#status", "Listening")
	f.run(nil, "curl", "--fail-with-body", "-u", "guest:guest", "--data-urlencode", "body="+headline, f.HTTPURL+"/-/amq.topic/news.local")
	page.UntilText("#news li", headline)
}
