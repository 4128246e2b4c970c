package pool_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/message"
	"postern/pool"
	"postern/pool/pooltest"
)

var ann = pool.Login{VHost: "/", User: "ann", Password: "right"}

// run gives a test a set on a fake clock, and checks that closing it leaves nothing open.
func run(t *testing.T, limits pool.Limits, test func(*testing.T, *pool.Set, *pooltest.Backend)) {
	synctest.Test(t, func(t *testing.T) {
		backend := new(pooltest.Backend)
		set := pool.NewSet(backend, limits)
		defer func() {
			set.Close()
			wantOpen(t, backend, 0, 0)
		}()
		test(t, set, backend)
	})
}

func wantOpen(t *testing.T, backend *pooltest.Backend, connections, channels int64) {
	t.Helper()
	synctest.Wait()
	if a, b := backend.Connections.Load(), backend.Channels.Load(); a != connections || b != channels {
		t.Errorf("%d connections and %d channels are open, want %d and %d", a, b, connections, channels)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func soon() time.Time { return time.Now().Add(time.Second) }

func TestEachPartOfALoginSelectsThePool(t *testing.T) {
	run(t, pool.Limits{}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		logins := []pool.Login{
			ann,
			{VHost: "other", User: "ann", Password: "right"},
			{VHost: "/", User: "ann", Password: "wrong"},
			{VHost: "/", User: "annr", Password: "ight"},
			{VHost: "/", User: "ann", Password: "right", Local: true},
		}
		for _, login := range append(logins, logins...) {
			must(must(set.OpenBy(login, time.Time{})).Lease(soon())).Release()
		}
		wantOpen(t, backend, 5, 5)
		if set.Fingerprint(ann) == set.Fingerprint(logins[3]) {
			t.Error("the fingerprint runs the user and the password together")
		}
		other := pool.NewSet(backend, pool.Limits{})
		defer other.Close()
		if set.Fingerprint(ann) == other.Fingerprint(ann) {
			t.Error("the fingerprint is not keyed")
		}
	})
}

func TestCallersShareOneDialAndItsFailureLeavesNothing(t *testing.T) {
	run(t, pool.Limits{Waiters: 50, Pools: 1}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		backend.OnDial = func(ctx context.Context, _ pool.Login) error {
			<-ctx.Done()
			return pool.ErrBadLogin
		}
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { wantError(t, errorOf(set.OpenBy(ann, time.Time{})), pool.ErrBadLogin) })
		}
		synctest.Wait()
		wantError(t, errorOf(set.OpenBy(ann, time.Time{})), pool.ErrUnavailable)
		wantError(t, errorOf(set.OpenBy(pool.Login{User: "bob"}, time.Time{})), pool.ErrUnavailable)
		callers.Wait()
		if dials := backend.Dials.Load(); dials != 1 || len(set.Stats()) != 0 {
			t.Errorf("%d dials, and stats %v", dials, set.Stats())
		}
	})
}

func TestWaitersAreBoundedInNumberAndTime(t *testing.T) {
	run(t, pool.Limits{Channels: 1, Waiters: 1}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		p, started := must(set.OpenBy(ann, time.Time{})), time.Now()
		held := must(p.Lease(soon()))
		wantError(t, errorOf(p.Lease(soon())), pool.ErrUnavailable)
		var waiter sync.WaitGroup
		waiter.Go(func() { must(p.Lease(soon())).Release() })
		synctest.Wait()
		wantError(t, errorOf(p.Lease(soon())), pool.ErrUnavailable)
		held.Release()
		waiter.Wait()
		if took := time.Since(started); took != time.Second {
			t.Errorf("took %v, want only the first waiter's second", took)
		}
		wantOpen(t, backend, 1, 1)
	})
}

func TestOpeningAChannelHasADeadline(t *testing.T) {
	run(t, pool.Limits{}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		backend.OnOpenChannel = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		wantError(t, errorOf(must(set.OpenBy(ann, time.Time{})).Lease(soon())), pool.ErrUnavailable)
	})
}

func TestBrokenChannelsAreReplaced(t *testing.T) {
	run(t, pool.Limits{}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		p := must(set.OpenBy(ann, time.Time{}))
		leased, idle := must(p.Lease(soon())), must(p.Lease(soon()))
		idle.Release()
		backend.BreakChannels()
		leased.Release()
		wantOpen(t, backend, 1, 1)

		backend.OnPublish = func(_ time.Time, _ message.Message, mandatory bool) error {
			return map[bool]error{true: pool.ErrUnroutable}[mandatory]
		}
		lease := must(p.Lease(soon()))
		defer lease.Release()
		lease.Publish(soon(), []pool.Publishing{{}, {Mandatory: true}, {}})
		synctest.Wait()
		want := []pool.Stats{{
			VHost: "/", User: "ann", Connected: true, Publishes: 2, Pending: 1,
			ConnectionsOpened: 1, ChannelsOpened: 3, ChannelsClosed: 2,
		}}
		if got := set.Stats(); !slices.Equal(got, want) {
			t.Errorf("stats %+v", got)
		}
	})
}

func TestARetiredPoolLetsItsLeasesFinish(t *testing.T) {
	run(t, pool.Limits{}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		old := must(set.OpenBy(ann, time.Time{}))
		lease := must(old.Lease(soon()))
		backend.BreakConnections()
		wantError(t, errorOf(old.Lease(soon())), pool.ErrRetired)
		must(set.OpenBy(ann, time.Time{}))
		wantOpen(t, backend, 2, 1)
		lease.Release()
		wantOpen(t, backend, 1, 0)
	})
}

func TestIdleAndOldThingsClose(t *testing.T) {
	run(t, pool.Limits{IdleTime: 10 * time.Second, Age: time.Minute}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		busy := must(set.OpenBy(ann, time.Time{}))
		must(set.OpenBy(pool.Login{User: "idle"}, time.Time{}))
		first, second := must(busy.Lease(soon())), must(busy.Lease(soon()))
		first.Release()
		second.Release()
		for range 58 {
			time.Sleep(time.Second)
			synctest.Wait()
			must(busy.Lease(soon())).Release()
		}
		wantOpen(t, backend, 1, 1)
		time.Sleep(2 * time.Second)
		wantOpen(t, backend, 0, 0)
	})
}

func TestAFullSetEvictsOnlyAnIdlePoolForAGoodLogin(t *testing.T) {
	run(t, pool.Limits{Pools: 1}, func(t *testing.T, set *pool.Set, backend *pooltest.Backend) {
		backend.OnDial = func(_ context.Context, login pool.Login) error {
			return map[string]error{"wrong": pool.ErrBadLogin}[login.Password]
		}
		p := must(set.OpenBy(ann, time.Time{}))
		wantError(t, errorOf(set.OpenBy(pool.Login{Password: "wrong"}, time.Time{})), pool.ErrBadLogin)
		lease := must(p.Lease(soon()))
		wantError(t, errorOf(set.OpenBy(pool.Login{User: "bob"}, time.Time{})), pool.ErrUnavailable)
		lease.Release()
		for _, user := range []string{"bob", "cy", "di", "ed"} {
			must(set.OpenBy(pool.Login{User: user}, time.Time{}))
			wantOpen(t, backend, 1, 0)
		}
		if p.Usable() || len(set.Stats()) > 2 {
			t.Errorf("usable %v, stats %v", p.Usable(), set.Stats())
		}
	})
}

func TestAClosedSetRefuses(t *testing.T) {
	run(t, pool.Limits{}, func(t *testing.T, set *pool.Set, _ *pooltest.Backend) {
		p := must(set.OpenBy(ann, time.Time{}))
		set.Close()
		wantError(t, errorOf(p.Lease(soon())), pool.ErrUnavailable)
		wantError(t, errorOf(set.OpenBy(ann, time.Time{})), pool.ErrUnavailable)
		wantError(t, set.Ready(), pool.ErrUnavailable)
	})
}
