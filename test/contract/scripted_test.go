package contract

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"postern/api"
	"postern/gateway"
	"postern/message"
	"postern/pool"
	"postern/pool/pooltest"
)

// script starts a gateway whose broker fails to order, as a real one will not.
func script(t *testing.T, backend *pooltest.Backend, options gateway.Options) (deployment, *api.Server) {
	pools := pool.NewSet(backend, pool.Limits{})
	t.Cleanup(pools.Close)
	server := must(api.NewServer(api.Options{Gateway: must(gateway.New(pools, options))}))
	t.Cleanup(func() { server.Close() })
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	return deployment{httpAddress: listener.Addr().String()}, server
}

func TestFailuresSayWhetherToRetry(t *testing.T) {
	publishing := func(err error) *pooltest.Backend {
		return &pooltest.Backend{OnPublish: func(time.Time, message.Message, bool) error { return err }}
	}
	for name, c := range map[string]struct {
		backend *pooltest.Backend
		status  int
		outcome string
	}{
		"down":             {&pooltest.Backend{OnDial: func(context.Context, pool.Login) error { return pool.ErrUnavailable }}, 503, "not_sent"},
		"blocked":          {publishing(pool.ErrUnavailable), 503, "not_sent"},
		"not declared":     {&pooltest.Backend{OnDeclare: func(string) error { return pool.ErrUnavailable }}, 503, "not_sent"},
		"not confirmed":    {publishing(pool.ErrUnconfirmed), 504, "unknown"},
		"an unknown error": {publishing(errors.New("surprise")), 504, "unknown"},
		"forbidden":        {publishing(pool.ErrForbidden), 403, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := script(t, c.backend, gateway.Options{})
			if got := d.send(t, form("body=x&declare=1")).want(t, c.status, "").problem.Outcome; got != c.outcome {
				t.Errorf("outcome %q", got)
			}
		})
	}
}

func TestAConfirmIsAwaitedForTenSeconds(t *testing.T) {
	deadlines := make(chan time.Time, 1)
	d, _ := script(t, &pooltest.Backend{OnPublish: func(deadline time.Time, _ message.Message, _ bool) error {
		deadlines <- deadline
		return nil
	}}, gateway.Options{})
	before := time.Now()
	d.send(t, request{content: "x"}).want(t, 204, "")
	if from := (<-deadlines).Add(-10 * time.Second); from.Before(before) || from.After(time.Now()) {
		t.Errorf("the deadline is off by %v", from.Sub(before))
	}
}

func TestOneUserCannotTakeAllTheMemory(t *testing.T) {
	holding, release := make(chan struct{}), make(chan struct{})
	d, _ := script(t, &pooltest.Backend{OnPublish: func(_ time.Time, m message.Message, _ bool) error {
		if m.RoutingKey() == "slow" {
			close(holding)
			<-release
		}
		return nil
	}}, gateway.Options{MaxBody: 10, MaxInFlight: 20})
	c, slow := d.connect(t), request{login: "ann:x", path: "/-/-/slow", content: "0123456789"}
	must(c.Write([]byte(slow.head() + slow.content)))
	<-holding
	own, other := d.send(t, as("ann:x")), d.send(t, as("bob:x"))
	close(release)
	own.want(t, 503, "in memory")
	other.want(t, 204, "")
	c.receive(t, slow).want(t, 204, "")
	d.send(t, as("ann:x")).want(t, 204, "")
}

func TestReadinessFailsWhileHealthDoesNot(t *testing.T) {
	blocked, _ := script(t, &pooltest.Backend{OnReady: func() error { return pool.ErrUnavailable }}, gateway.Options{})
	draining, server := script(t, new(pooltest.Backend), gateway.Options{})
	server.Drain()
	for _, d := range []deployment{blocked, draining} {
		d.send(t, get("/readyz")).want(t, 503, "unavailable")
		d.send(t, get("/healthz")).want(t, 200, "")
	}
	draining.send(t, request{content: "x"}).want(t, 204, "")
}
