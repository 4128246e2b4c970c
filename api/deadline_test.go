package api

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"postern/internal/webserver"
)

func TestALazyDeadlineExpiresExactlyWhenARealOneWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			expired := make(chan bool, 1)
			expired <- false
			d := lazyDeadline{apply: func(at time.Time) error { <-expired; expired <- !at.IsZero(); return nil }}
			defer d.stop()
			var wanted time.Time
			for range 50 {
				span := time.Duration(rapid.IntRange(-2, 6).Draw(t, "span")) * time.Second
				switch rapid.IntRange(0, 4).Draw(t, "action") {
				case 0:
					wanted = time.Time{}
					_ = d.set(wanted)
				case 1, 2:
					wanted = time.Now().Add(span)
					_ = d.set(wanted)
				default:
					time.Sleep(span)
					synctest.Wait()
				}
				got := <-expired
				if expired <- got; got != (!wanted.IsZero() && !wanted.After(time.Now())) {
					t.Fatalf("expired %v at %v, with the deadline %v", got, time.Now(), wanted)
				}
			}
		})
	})
}

func TestAKeptConnectionHasItsBoundsAgain(t *testing.T) {
	for sent, bound := range map[string]time.Duration{"": webserver.IdleTimeout, "POST /-/-/q HTTP/1.1\r\n": DefaultStallTimeout} {
		synctest.Test(t, func(t *testing.T) {
			client := connect(t)
			answers := bufio.NewReader(client)
			for _, pause := range []time.Duration{0, webserver.IdleTimeout - time.Second, 3 * time.Second} {
				time.Sleep(pause)
				fmt.Fprintf(client, requestHead+"x", 1)
				response, err := http.ReadResponse(answers, nil)
				if err != nil || response.StatusCode != http.StatusNoContent {
					t.Fatalf("after %v: %v, %v", pause, response, err)
				}
				response.Body.Close()
			}
			started := time.Now()
			fmt.Fprint(client, sent)
			if _, err := answers.ReadByte(); !errors.Is(err, io.EOF) || time.Since(started) != bound {
				t.Fatalf("after %q: %v in %v", sent, err, time.Since(started))
			}
		})
	}
}
