package api

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyTargetSurvivesEscaping(t *testing.T) {
	part := rapid.StringOfN(rapid.RuneFrom([]rune("a/%2Ff+ ?#é\x00.{")), 1, 12, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := target{part.Draw(t, "vhost"), part.Draw(t, "exchange"), part.Draw(t, "key")}
		key := url.PathEscape(want.routingKey)
		if rapid.Bool().Draw(t, "key left partly unescaped") {
			key = strings.NewReplacer("%2F", "/", "%7B", "{", "%C3%A9", "é").Replace(key)
		}
		u, err := url.ParseRequestURI("/" + url.PathEscape(want.vhost) + "/" + url.PathEscape(want.exchange) + "/" + key)
		if err != nil {
			t.Fatal(err)
		}
		if got, problem := parseTarget(u); got != want {
			t.Fatalf("%s gave %q, %v", u, got, problem)
		}
	})
}

// FuzzTarget compares parseTarget's shortcuts with splitting and decoding in the plain way.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"/-/-/a", "/%2f/x/a%2541", "/v/x/a%2541", "/v//q", "/%2F/x/{é}/", "/v", "//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		u, err := url.ParseRequestURI(path)
		if err != nil || path[0] != '/' || strings.Contains(path, "?") {
			return
		}
		got, problem := parseTarget(u)
		parts := strings.SplitN(path[1:], "/", 3)
		if wantProblem := len(parts) < 2 || parts[0] == ""; wantProblem != (problem != nil) {
			t.Fatalf("problem %v", problem)
		} else if wantProblem {
			return
		}
		var decoded [3]string
		for i, part := range parts {
			decoded[i], _ = url.PathUnescape(part)
		}
		want := target{decoded[0], decoded[1], decoded[2]}
		if want.vhost == "-" {
			want.vhost = "/"
		}
		if want.exchange == "-" || want.exchange == "amq.default" {
			want.exchange = ""
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLocalClient(t *testing.T) {
	for _, c := range []struct {
		nearby bool
		host   string
		header http.Header
		want   bool
	}{
		{true, "localhost:8000", nil, true},
		{true, "LOCALHOST.", nil, true},
		{true, "127.3.2.1:80", nil, true},
		{true, "[::1]:8000", nil, true},
		{true, "[::1]", nil, true},
		{true, "", nil, true},
		{true, "localhost", http.Header{"Origin": {"http://[::1]:3000"}}, true},
		{false, "localhost", nil, false},
		{true, "localhost.example.com", nil, false},
		{true, "127.0.0.1.example.com:8000", nil, false},
		{true, "0.0.0.0:8000", nil, false},
		{true, "localhost", http.Header{"Origin": {"null"}}, false},
		{true, "localhost", http.Header{"Origin": {"https://example.com"}}, false},
		{true, "localhost", http.Header{"X-Forwarded-Proto": {"https"}}, false},
		{true, "localhost", http.Header{"Forwarded": {""}}, false},
	} {
		var headers requestHeaders
		headers.read(c.header)
		if got := (&peer{Nearby: c.nearby}).isLocalClient(c.host, &headers); got != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func FuzzHeaderSafe(f *testing.F) {
	f.Add("a\r\nb: c\x00é\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		safe := headerSafe(text)
		if strings.ContainsFunc(safe, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q is not printable", safe)
		}
		if decoded, _ := url.PathUnescape(safe); !strings.Contains(text, "%") && decoded != text {
			t.Fatalf("%q decodes to %q", safe, decoded)
		}
	})
}

func TestBadOriginIsRefusedAtStart(t *testing.T) {
	_, err := NewServer(Options{Gateway: newServer(t).gateway, Origins: []string{"example.com"}})
	if err == nil || !strings.Contains(err.Error(), "https://HOST") {
		t.Fatalf("error %v", err)
	}
}
