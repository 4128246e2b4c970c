package upstream

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/amqp/wire"
	"postern/pool"
)

func (c *cluster) wantConnections(want ...int) {
	c.Helper()
	for i, s := range c.servers {
		if got := s.connections(); got != want[i] {
			c.Fatalf("node %d has %d connections, want %d", i, got, want[i])
		}
	}
}

func TestConnectionsSpreadOverTheNodesThatAreUp(t *testing.T) {
	run(t, 3, func(c *cluster) {
		dial := func(count int) {
			var callers sync.WaitGroup
			for range count {
				callers.Go(func() { c.logIn() })
			}
			callers.Wait()
		}
		dial(6)
		c.wantConnections(2, 2, 2)
		c.servers[1].kill()
		synctest.Wait()
		dial(6)
		c.wantConnections(5, 0, 5)
		s := c.servers[1]
		s.locked(func() { s.dead = false })
		time.Sleep(maxProbePause)
		dial(3)
		c.wantConnections(6, 1, 6)
	})
}

func TestADeadNodeIsTriedForEverWithJitteredBackoff(t *testing.T) {
	run(t, 1, func(c *cluster) {
		s := c.servers[0]
		s.kill()
		for range 1000 {
			c.within(0, func() { c.want(errorOf(c.dialAs(c.Context(), "/", "ann", "secret")), pool.ErrUnavailable) })
		}
		time.Sleep(time.Hour)
		dials, pauses := read(s, &s.dials), map[time.Duration]bool{}
		for i := 7; i < len(dials); i++ {
			pause := dials[i].Sub(dials[i-1])
			if pauses[pause] = true; pause < maxProbePause/2 || pause > maxProbePause {
				c.Fatalf("pause %d is %v", i, pause)
			}
		}
		if len(pauses) < 1000 || c.log.Len() != 1 {
			c.Errorf("%d different pauses and %d lines of log", len(pauses), c.log.Len())
		}
	})
}

func TestAFrozenNodeDelaysOneDial(t *testing.T) {
	run(t, 2, func(c *cluster) {
		c.servers[0].hold(&c.servers[0].frozen)
		c.within(defaultGreetingTimeout, func() { c.logIn() })
		c.within(0, func() { c.logIn(); c.logIn() })
		c.wantConnections(0, 3)
	})
}

func TestADialEndsWithItsContext(t *testing.T) {
	run(t, 1, func(c *cluster) {
		s := c.servers[0]
		s.locked(func() { s.onLogin = func(n *session) bool { n.pass(n.ended); return false } })
		ctx, cancel := context.WithTimeout(c.Context(), 5*time.Second)
		defer cancel()
		c.within(5*time.Second, func() { c.want(errorOf(c.dialAs(ctx, "/", "ann", "secret")), pool.ErrUnavailable) })
	})
}

func TestRefusedLoginsAreQuickAndLeaveNothing(t *testing.T) {
	run(t, 2, func(c *cluster) {
		for _, test := range []struct {
			vhost, password string
			want            error
		}{
			{"/", "wrong", pool.ErrBadLogin},
			{"/", "x\x00secret", pool.ErrBadLogin},
			{"/", strings.Repeat("x", 200_000), pool.ErrBadLogin},
			{strings.Repeat("v", 256), "secret", pool.ErrNoVHost},
			{"refuse: vhost v not found", "secret", pool.ErrNoVHost},
			{"refuse: access to vhost 'not found' refused for user 'ann'", "secret", pool.ErrForbidden},
			{"refuse: access to vhost 'v' refused for user 'ann': connection limit (1) is reached", "secret", pool.ErrUnavailable},
		} {
			c.within(0, func() { c.want(errorOf(c.dialAs(c.Context(), test.vhost, "ann", test.password)), test.want) })
		}
		synctest.Wait()
		for _, s := range c.servers {
			for _, n := range read(s, &s.sessions) {
				if !isClosed(n.ended) {
					c.Error("a socket is still open")
				}
			}
		}
	})
}

func TestAHangUpDuringALoginIsNoWrongPasswordAndNoDeadNode(t *testing.T) {
	run(t, 2, func(c *cluster) {
		for i, s := range c.servers {
			s.locked(func() { s.onLogin = func(*session) bool { return false } })
			if i == 0 {
				c.logIn()
			}
		}
		c.want(errorOf(c.dialAs(c.Context(), "/", "ann", "secret")), pool.ErrUnavailable)
		c.want(NewBackend(c.Dialer, false).Ready(), nil)
	})
}

func TestASilentConnectionEnds(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn := c.logIn()
		time.Sleep(time.Hour)
		c.wantEach(publish(c.open(conn), to("q")), nil)
		c.servers[0].hold(&c.servers[0].frozen)
		c.within(2*defaultHeartbeat, func() { <-conn.done })
	})
}

func TestNothingHangsOnABlockedConnection(t *testing.T) {
	run(t, 1, func(c *cluster) {
		conn, s := c.logIn(), c.servers[0]
		channel := must(conn.openChannel(c.Context()))
		s.hold(&s.alarm)
		c.within(timeout, func() { c.wantEach(publish(channel, large(4<<20)), pool.ErrUnconfirmed) })
		c.within(0, func() {
			c.want(errorOf(conn.OpenChannel(c.Context())), pool.ErrUnavailable)
			channel.Close()
			conn.Close()
		})
		c.within(closeTimeout, c.Close)
	})
}

func TestAFloodOfBlockingsIsDrained(t *testing.T) {
	run(t, 1, func(c *cluster) {
		c.script(func(s *session, _ delivery) bool {
			for range 100 {
				s.send(0, &wire.ConnectionBlocked{})
				s.send(0, &wire.ConnectionUnblocked{})
			}
			return false
		})
		conn := c.logIn()
		c.within(0, func() { c.wantEach(publish(c.open(conn), to("q")), nil) })
		synctest.Wait()
		c.want(conn.Err(), nil)
	})
}

func TestNoPasswordIsShown(t *testing.T) {
	runAs(t, "ann:hunter2@", 2, func(c *cluster) {
		c.servers[0].kill()
		backend := NewBackend(c.Dialer, false)
		time.Sleep(time.Minute)
		refusal := errorOf(c.Dial(c.Context(), ""))
		c.want(refusal, pool.ErrBadLogin)
		c.servers[1].kill()
		shown := fmt.Sprint(refusal, errorOf(c.Dial(c.Context(), "")), backend.Ready(), c.Addresses())
		for _, line := range c.log.All() {
			shown += fmt.Sprint(line.Message, line.ContextMap())
		}
		if strings.Contains(shown, "hunter2") || !strings.Contains(shown, "cannot watch for alarms") {
			c.Error(shown)
		}
	})
}
