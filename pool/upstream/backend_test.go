package upstream

import (
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/amqp/wire"
	"postern/gateway"
	"postern/pool"
)

// A front is a gateway before a scripted cluster.
type front struct {
	*cluster
	*gateway.Gateway
}

func runGateway(t *testing.T, userinfo string, nodes int, test func(front)) {
	runAs(t, userinfo, nodes, func(c *cluster) {
		pools := pool.NewSet(NewBackend(c.Dialer, false), pool.Limits{Age: 55 * time.Second})
		defer pools.Close()
		test(front{c, must(gateway.New(pools, gateway.Options{}))})
	})
}

func (f front) post(key string) *gateway.Problem {
	session, problem := f.Login(pool.Login{VHost: "/", User: "ann", Password: "secret"}, netip.Addr{})
	if problem == nil {
		_, problem = session.Publish(&gateway.Request{RoutingKey: key, Length: 1, Content: strings.NewReader("x")})
	}
	return problem
}

// wantKind takes "" for success.
func (f front) wantKind(problem *gateway.Problem, want gateway.Kind) {
	f.Helper()
	if (problem == nil) != (want == "") || (problem != nil && problem.Kind != want) {
		f.Fatalf("got %+v, want %q", problem, want)
	}
}

func (f front) wantReceived(want ...string) {
	f.Helper()
	synctest.Wait()
	for i, s := range f.servers {
		var keys []string
		for _, m := range read(s, &s.received) {
			keys = append(keys, m.RoutingKey())
		}
		if got := strings.Join(keys, " "); got != want[i] {
			f.Fatalf("node %d received %q, want %q", i, got, want[i])
		}
	}
}

func TestTheUnsentGoToAnotherNodeAndTheUnknownDoNot(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		s := f.servers[0]
		// Two channels, so that the second message waits in the socket.
		s.locked(func() {
			s.onPublish = func(n *session, d delivery) bool {
				time.AfterFunc(time.Millisecond, func() { n.send(d.channel, &wire.BasicAck{DeliveryTag: d.tag}) })
				return true
			}
		})
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() { f.wantKind(f.post("warm"), "") })
			synctest.Wait()
		}
		callers.Wait()

		s.locked(func() { s.onPublish = func(n *session, _ delivery) bool { n.pass(n.ended); return true } })
		var unknown, unsent *gateway.Problem
		callers.Go(func() { unknown = f.post("unknown") })
		synctest.Wait()
		callers.Go(func() { unsent = f.post("unsent") })
		synctest.Wait()
		s.kill()
		f.within(0, callers.Wait)
		f.wantKind(unknown, gateway.Unconfirmed)
		f.wantKind(unsent, "")
		f.wantReceived("warm warm unknown", "unsent")
	})
}

func TestAFrozenNodeIsNoticedAndAvoided(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		f.wantKind(f.post("before"), "")
		f.servers[0].hold(&f.servers[0].frozen)
		var caught *gateway.Problem
		var callers sync.WaitGroup
		callers.Go(func() { caught = f.post("caught") })
		synctest.Wait()
		// This one waits for a channel to open, so it has not been sent.
		f.within(patience+defaultGreetingTimeout, func() { f.wantKind(f.post("opening"), "") })
		f.within(0, func() { f.wantKind(f.post("after"), "") })
		callers.Wait()
		f.wantKind(caught, gateway.Unconfirmed)
		f.wantReceived("before", "opening after")
	})
}

func TestASlowQueueIsNoFrozenNode(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		f.script(func(_ *session, d delivery) bool { return d.RoutingKey() == "slow" })
		f.within(timeout, func() { f.wantKind(f.post("slow"), gateway.Unconfirmed) })
		f.wantKind(f.post("q"), "")
		f.wantReceived("slow q", "")
	})
}

func TestAnAlarmGivesQuickRefusalsUntilItEnds(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		lift := f.servers[0].hold(&f.servers[0].alarm)
		f.wantKind(f.post("first"), gateway.Unconfirmed)
		for range 10 { // long past the connection's age
			f.within(0, func() {
				f.wantKind(f.post("refused"), gateway.Unavailable)
				f.wantKind(f.Ready(), gateway.Unavailable)
			})
			time.Sleep(time.Minute)
		}
		lift()
		synctest.Wait()
		f.wantKind(f.Ready(), "")
		f.wantKind(f.post("after"), "")
		f.wantReceived("first", "after")
		f.wantConnections(0, 1)
	})
}

func TestAnAlarmEndsWithItsWitness(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		f.servers[0].hold(&f.servers[0].alarm)
		f.wantKind(f.post("first"), gateway.Unconfirmed)
		f.servers[0].kill()
		synctest.Wait()
		f.wantKind(f.post("after"), "")
	})
}

func TestALoginInTheURLFindsAnAlarmFirst(t *testing.T) {
	runGateway(t, "watcher:secret@", 1, func(f front) {
		s := f.servers[0]
		time.Sleep(time.Minute)
		lift := s.hold(&s.alarm)
		time.Sleep(2 * patience)
		for range 10 {
			f.wantKind(f.Ready(), gateway.Unavailable)
			f.wantKind(f.post("refused"), gateway.Unavailable)
			time.Sleep(time.Minute)
		}
		f.wantConnections(1)
		lift()
		time.Sleep(2 * maxProbePause)
		f.wantKind(f.Ready(), "")
		f.wantConnections(1)
		f.wantReceived("")
	})
}

func TestReadinessNeedsNoCallerAndNoLogin(t *testing.T) {
	runGateway(t, "", 2, func(f front) {
		a, b := f.servers[0], f.servers[1]
		var thaw func()
		for _, step := range []struct {
			change func()
			want   gateway.Kind
		}{
			{func() {}, ""},
			{a.kill, ""},
			{func() { thaw = b.hold(&b.frozen) }, gateway.Unavailable},
			{func() { thaw() }, ""},
			{b.kill, gateway.Unavailable},
			{func() { a.locked(func() { a.dead = false }) }, ""},
		} {
			step.change()
			time.Sleep(freshness + time.Millisecond)
			f.within(readyTimeout, func() { f.wantKind(f.Ready(), step.want) })
		}
		before := len(read(a, &a.dials))
		if time.Sleep(time.Hour); len(read(a, &a.dials)) != before {
			f.Error("a node that is not in doubt was probed")
		}
	})
}

func TestGuestIsForLocalCallersOfALocalGateway(t *testing.T) {
	run(t, 1, func(c *cluster) {
		guest := func(local bool) pool.Login {
			return pool.Login{VHost: "/", User: "guest", Password: "secret", Local: local}
		}
		c.want(errorOf(NewBackend(c.Dialer, true).Dial(c.Context(), guest(false))), pool.ErrBadLogin)
		c.want(errorOf(NewBackend(c.Dialer, false).Dial(c.Context(), guest(true))), pool.ErrBadLogin)
		c.want(errorOf(NewBackend(c.Dialer, true).Dial(c.Context(), guest(true))), nil)
	})
}
