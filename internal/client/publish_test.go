package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// A script plays the gateway. Each step answers one request, and then all succeed.
type script struct {
	steps        []step
	keys, bodies []string
	console      strings.Builder
}

type step struct {
	err                      error
	status                   int
	detail, body, retryAfter string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	s.keys, s.bodies = append(s.keys, r.Header.Get("Idempotency-Key")), append(s.bodies, string(body))
	next := step{status: http.StatusNoContent}
	if len(s.steps) > 0 {
		next, s.steps = s.steps[0], s.steps[1:]
	}
	if next.err != nil {
		return nil, next.err
	}
	w := httptest.NewRecorder()
	w.Header().Set("Postern-Error", next.detail)
	w.Header().Set("Retry-After", next.retryAfter)
	w.WriteHeader(next.status)
	_, _ = w.WriteString(next.body)
	return w.Result(), nil
}

func (s *script) publishLines(t *testing.T, r io.Reader, batch int, terminal bool) error {
	p, err := NewPublisher(Target{URL: "unix:no-server"}, Route{RoutingKey: "q"})
	if err != nil {
		return err
	}
	p.server.Client.Transport, p.Retry, p.Console = s, 30*time.Second, &Console{Out: &s.console, Terminal: terminal}
	return p.PublishInput(t.Context(), Input{Paths: []string{"-"}, Stdin: r, BatchLines: batch})
}

const notSent, refused = `{"outcome":"not_sent"}`, `{"outcome":"refused"}`

func TestRetries(t *testing.T) {
	ok, lost, down := step{status: 204}, step{err: io.EOF}, step{err: errUnreachable}
	for name, c := range map[string]struct {
		steps    []step
		requests int
		took     time.Duration
		failure  string
	}{
		"a restart":       {[]step{lost, down, {status: 502}}, 5, 700 * time.Millisecond, ""},
		"a rate limit":    {[]step{{status: 429, body: notSent, retryAfter: "100"}}, 3, 100 * time.Second, ""},
		"half a batch":    {[]step{{status: 409, body: `{"failures":[{"status":504}]}`}}, 3, firstPause, ""},
		"out of keys":     {slices.Repeat([]step{{status: 429, body: `{"type":"urn:postern:problem:key-quota"}`, retryAfter: "60"}}, 3), 5, 3 * time.Minute, ""},
		"no server":       {[]step{down}, 1, 0, "start the server"},
		"not HTTP":        {[]step{{err: errors.New("malformed")}}, 1, 0, "check that --url"},
		"a full queue":    {[]step{ok, {status: 409, body: `{"failures":[{"status":504},{"status":507}]}`}}, 2, 0, "perhaps some of lines 3 to 4"},
		"doubt is kept":   {[]step{lost, {status: 401, body: refused}}, 2, firstPause, "Perhaps some of lines 1 to 2"},
		"a line":          {[]step{ok, {status: 413, body: refused, detail: "line 2 (index 0): long"}}, 2, 0, "line 4: long\nEverything before line 3 was published, and nothing"},
		"it never passes": {slices.Repeat([]step{{status: 503, body: notSent, retryAfter: "10"}}, 9), 4, 30 * time.Second, "503"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, started := script{steps: c.steps}, time.Now()
				err := s.publishLines(t, strings.NewReader("a\nb\n\nd\n"), 2, false)
				if (err == nil) != (c.failure == "") || (err != nil && !strings.Contains(err.Error(), c.failure)) {
					t.Errorf("error %v", err)
				}
				if len(s.keys) != c.requests || time.Since(started) != c.took {
					t.Errorf("%d requests in %v", len(s.keys), time.Since(started))
				}
				for i := range s.keys {
					if s.keys[i] == "" || (s.keys[i] == s.keys[0]) != (s.bodies[i] == s.bodies[0]) {
						t.Errorf("keys %q for %q", s.keys, s.bodies)
					}
				}
			})
		})
	}
}

func TestBatchesAreTheInputCutAtLineEnds(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "\n", "\n", "\r\n", strings.Repeat("x", batchBytes/3)})
	rapid.Check(t, func(r *rapid.T) {
		var readers []io.Reader
		parts, limit := rapid.SliceOfN(pieces, 0, 20).Draw(r, "parts"), rapid.IntRange(1, 5).Draw(r, "limit")
		for group := range slices.Chunk(parts, rapid.IntRange(1, 20).Draw(r, "parts in a read")) {
			readers = append(readers, strings.NewReader(strings.Join(group, "")))
		}
		var s script
		if err := s.publishLines(t, io.MultiReader(readers...), limit, false); err != nil || strings.Join(s.bodies, "") != strings.Join(parts, "") {
			r.Fatalf("the input was changed; error %v", err)
		}
		for i, batch := range s.bodies {
			lines := len(slices.Collect(strings.Lines(batch)))
			if lines > limit || (lines > 1 && len(batch) > batchBytes) || (i < len(s.bodies)-1 && !strings.HasSuffix(batch, "\n")) {
				r.Fatalf("batch %d has %d lines in %d bytes", i, lines, len(batch))
			}
		}
	})
}

func TestAReplyIsPrintedAndNeverAskedForTwice(t *testing.T) {
	p, _ := NewPublisher(Target{URL: "unix:no-server"}, Route{RoutingKey: "q", Properties: []string{"reply=1s"}})
	var replies strings.Builder
	s := script{steps: []step{{status: 200, body: "pong"}, {status: 504}}}
	p.server.Client.Transport, p.Retry, p.Replies = &s, time.Minute, &replies
	first, second := p.Publish(t.Context(), nil), p.Publish(t.Context(), nil)
	if first != nil || second == nil || replies.String() != "pong" || !slices.Equal(s.keys, []string{"", ""}) {
		t.Errorf("errors %v and %v, replies %q, keys %q", first, second, &replies, s.keys)
	}
}

func TestHalfALineIsNotPublished(t *testing.T) {
	var s script
	err := s.publishLines(t, io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(io.ErrClosedPipe)), 10, false)
	if err == nil || !strings.Contains(err.Error(), "line 2") || !slices.Equal(s.bodies, []string{"a\n"}) {
		t.Errorf("sent %q; error %v", s.bodies, err)
	}
}

func TestASlowPipeIsSentAsItComesWithProgress(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "",
		true:  eraseLine + "3 lines published, 6 B" + eraseLine + "3 lines published, 6 B\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var s script
			r, w := io.Pipe()
			go func() {
				for range 3 {
					_, _ = io.WriteString(w, "a\n")
					time.Sleep(600 * time.Millisecond)
				}
				w.Close()
			}()
			if err := s.publishLines(t, r, 10, terminal); err != nil || len(s.bodies) != 3 || s.console.String() != want {
				t.Errorf("sent %q and showed %q; error %v", s.bodies, s.console.String(), err)
			}
		})
	}
}
