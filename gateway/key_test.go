package gateway

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/idempotency"
	"postern/message"
	"postern/pool"
)

func postKeyed(s *Session, content string) *Problem {
	_, problem := s.Publish(&Request{IdempotencyKey: "k", Length: -1, Content: strings.NewReader(content)})
	return problem
}

func TestADuplicateWaitsForTheFirst(t *testing.T) {
	for name, c := range map[string]struct {
		takes     time.Duration
		first     error
		want      Kind
		publishes int
	}{
		"confirmed": {time.Second, nil, "", 1},
		"failed":    {time.Second, pool.ErrUnconfirmed, "", 2},
		"too slow":  {time.Minute, nil, Unconfirmed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, publishes, started := newFixture(t, Options{}), 0, time.Now()
				f.backend.OnPublish = func(time.Time, message.Message, bool) error {
					if publishes++; publishes > 1 {
						return nil
					}
					time.Sleep(c.takes)
					return c.first
				}
				session := f.session("ann")
				var first sync.WaitGroup
				first.Go(func() { postKeyed(session, "x") })
				synctest.Wait()
				problem := postKeyed(session, "x")
				waited := time.Since(started)
				first.Wait()
				if wantKind(t, problem, c.want); publishes != c.publishes || waited != min(c.takes, DefaultConfirmTimeout) || len(f.keys.inFlight) > 0 {
					t.Errorf("%d publishes after %v, with %d keys in flight", publishes, waited, len(f.keys.inFlight))
				}
			})
		})
	}
}

func TestAKeyLastsForTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session := newFixture(t, Options{}).session("ann")
		wantKind(t, postKeyed(session, "x"), "")
		time.Sleep(idempotency.DefaultWindow)
		wantKind(t, postKeyed(session, "y"), KeyReused)
		time.Sleep(idempotency.DefaultWindow/4 + time.Second)
		wantKind(t, postKeyed(session, "y"), "")
	})
}

// Fingerprints are on users' disks.
func TestTheFingerprintNeverChanges(t *testing.T) {
	d := draft{exchange: "x", routingKey: "k", body: []byte("body"), delay: delay{text: "1s"}}
	properties := message.Properties{MessageID: "id", Priority: 1, Headers: message.Table{{Name: "a", Value: int32(1)}, {Name: "b", Value: "2"}}}
	if got := new(sealer).fingerprint(&d, properties); got != 0x54bc368 {
		t.Errorf("got %#x", got)
	}
}

func FuzzKey(f *testing.F) {
	f.Add(`"a\"b\\"`)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		if key, problem := parseKey(text); problem == nil && key != text && `"`+quote(key)+`"` != text {
			t.Fatalf("it was taken for %q", key)
		}
		if key, _ := parseKey(`"` + quote(text) + `"`); key != text && len(text) <= message.MaxName {
			t.Fatalf("in quotes it was taken for %q", key)
		}
	})
}
