package gateway

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"postern/internal/throttle"
	"postern/message"
	"postern/pool"
	"postern/pool/pooltest"
)

const formType = "application/x-www-form-urlencoded"

// A fixture's broker takes the password in its field, and keeps the last message.
type fixture struct {
	*Gateway
	backend  *pooltest.Backend
	password string
	last     message.Message
}

func newFixture(tb testing.TB, options Options) *fixture {
	f := &fixture{password: "right"}
	f.backend = &pooltest.Backend{
		OnDial: func(_ context.Context, login pool.Login) error {
			if login.Password != f.password {
				return pool.ErrBadLogin
			}
			return nil
		},
		OnPublish: func(_ time.Time, m message.Message, _ bool) error { f.last = m; return nil },
	}
	pools := pool.NewSet(f.backend, pool.Limits{})
	tb.Cleanup(pools.Close)
	var err error
	if f.Gateway, err = New(pools, options); err != nil {
		tb.Fatal(err)
	}
	return f
}

func (f *fixture) session(user string) *Session {
	session, _ := f.Login(pool.Login{VHost: "/", User: user, Password: f.password}, netip.Addr{})
	return session
}

func post(s *Session, query, contentType, content string) *Problem {
	_, problem := s.Publish(&Request{Query: query, ContentType: contentType, Length: int64(len(content)), Content: strings.NewReader(content)})
	return problem
}

func wantKind(t *testing.T, problem *Problem, want Kind) {
	t.Helper()
	if (problem == nil && want != "") || (problem != nil && problem.Kind != want) {
		t.Fatalf("problem %v, want %q", problem, want)
	}
}

func TestThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Options{})
		try := func(peer, user, password string) *Problem {
			_, problem := f.Login(pool.Login{VHost: "/", User: user, Password: password}, netip.MustParseAddr(peer))
			return problem
		}
		wantKind(t, try("2001:db8::1", "ann", "right"), "")
		for i := range throttle.Burst {
			wantKind(t, try(fmt.Sprint("2001:db8::", i), "ann", fmt.Sprint(i)), BadLogin)
		}
		dials := f.backend.Dials.Load()
		wantKind(t, try("2001:db8::1", "ann", "another"), Throttled)
		if f.backend.Dials.Load() != dials {
			t.Error("a throttled login reached the broker")
		}

		f.backend.BreakConnections() // a verified password needs no pool to pass
		wantKind(t, try("2001:db8::1", "ann", "right"), "")
		wantKind(t, try("2001:db8::1", "bob", "another"), BadLogin)
		wantKind(t, try("2001:db8:1::1", "ann", "another"), BadLogin)

		time.Sleep(throttle.Interval)
		wantKind(t, try("2001:db8::1", "ann", "another"), BadLogin)
		wantKind(t, try("2001:db8::1", "ann", "yet another"), Throttled)

		dials = f.backend.Dials.Load()
		for range 1000 {
			wantKind(t, try("192.0.2.1", "cy", "stale"), BadLogin)
		}
		if dials = f.backend.Dials.Load() - dials; dials > throttle.Burst {
			t.Errorf("one stale password was checked %d times", dials)
		}
		wantKind(t, try("192.0.2.1", "cy", "right"), "")
	})
}

func TestALoginIsCheckedAgainIfItsPoolWentDuringTheUpload(t *testing.T) {
	f := newFixture(t, Options{})
	session := f.session("ann")
	f.backend.BreakConnections()
	wantKind(t, post(session, "", "", "x"), "")
	f.password = "changed"
	f.backend.BreakConnections()
	wantKind(t, post(session, "", "", "x"), BadLogin)
}

func TestBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Options{MaxBody: 400, MaxInFlight: 1000})
		ann, bob, content := f.session("ann"), f.session("bob"), strings.Repeat("x", 300)
		reader, writer := io.Pipe()
		var upload sync.WaitGroup
		upload.Go(func() { _, _ = ann.Publish(&Request{Length: 400, Content: reader}) })
		synctest.Wait()
		wantKind(t, post(ann, "", "", content), "") // a length that is only claimed costs nothing

		fmt.Fprint(writer, content)
		synctest.Wait()
		wantKind(t, post(ann, "", "", content), Unavailable)
		wantKind(t, post(bob, "", "", content), "")

		writer.CloseWithError(io.ErrUnexpectedEOF)
		upload.Wait()
		if used, held := f.budget.used.Load(), ann.held.Load(); used != 0 || held != 0 {
			t.Errorf("%d bytes are still counted, %d of them to ann", used, held)
		}
	})
}

func TestContentOfEverySizeArrivesWhole(t *testing.T) {
	f := newFixture(t, Options{MaxBody: 3 * keptBuffer})
	session := f.session("ann")
	for _, size := range []int{1, firstBuffer - 1, firstBuffer, firstBuffer + 1, keptBuffer, 3 * keptBuffer, 3*keptBuffer + 1} {
		for _, length := range []int64{int64(size), -1} {
			content := strings.Repeat("abcdefg", size)[:size]
			_, problem := session.Publish(&Request{Length: length, Content: iotest.HalfReader(strings.NewReader(content))})
			if size > f.options.MaxBody {
				wantKind(t, problem, TooLarge)
			} else if wantKind(t, problem, ""); string(f.last.Body()) != content {
				t.Errorf("%d bytes with length %d were changed", size, length)
			}
		}
	}
}

func TestAReceiptOutlivesTheNextRequest(t *testing.T) {
	session := newFixture(t, Options{}).session("ann")
	receipt, _ := session.Publish(&Request{Query: "message_id=first", Length: 1, Content: strings.NewReader("x")})
	if wantKind(t, post(session, "message_id=other", "", "x"), ""); receipt.MessageID != "first" {
		t.Fatalf("the id became %q", receipt.MessageID)
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for _, options := range []Options{{MaxBody: DefaultMaxInFlight}, {ConfirmTimeout: -1}} {
		if _, err := New(nil, options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestABatchDeclaresEachQueueOnce(t *testing.T) {
	f, declared := newFixture(t, Options{}), ""
	f.backend.OnDeclare = func(queue string) error { declared += queue; return nil }
	batch := strings.Repeat(`{"body":"x","routing_key":"a"}{"body":"x","routing_key":"b"}`, 3)
	if wantKind(t, post(f.session("ann"), "batch=json&declare=true", "", batch), ""); declared != "ab" {
		t.Errorf("declared %q", declared)
	}
}
