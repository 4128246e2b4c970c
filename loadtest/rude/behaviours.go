//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"postern/loadtest"
)

// The limits that docs/limits.md states.
const (
	loginTimeout       = 10 * time.Second
	httpStallTimeout   = 10 * time.Second
	brokerStallTimeout = time.Minute
	brokerWriteTimeout = 10 * time.Minute
)

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Second) }

// neverReads sends the opening, and then requests for as long as they are taken.
// It is measured once they are not.
func neverReads(clients int, opening, requests []byte, limit time.Duration) behaviour {
	const mostTaken, settled = 128 << 20, 10 * time.Second
	return behaviour{name: "never reads", lingers: true, act: func(t *trial) (string, error) {
		var stuck, cutOff atomic.Int64
		start := time.Now()
		err := t.crowd(clients, func() {}, func(conn *net.TCPConn) error {
			_ = conn.SetWriteBuffer(64 << 10)
			_ = conn.SetReadBuffer(64 << 10)
			rest, sent, lastTaken, wasStuck := opening, 0, time.Now(), false
			for sent < mostTaken && time.Since(lastTaken) < limit+grace {
				if len(rest) == 0 {
					rest = requests
				}
				_ = conn.SetWriteDeadline(time.Now().Add(time.Second / 2))
				n, err := conn.Write(rest)
				rest, sent = rest[n:], sent+n
				switch {
				case err != nil && !isTimeout(err) && !wasStuck:
					return fmt.Errorf("it was closed before it could be rude: %w", err)
				case err != nil && !isTimeout(err):
					cutOff.Add(1)
					return nil
				case n > 0:
					lastTaken = time.Now()
				case !wasStuck:
					if wasStuck = true; stuck.Add(1) == int64(clients) {
						t.begin()
					}
				case limit == brokerWriteTimeout && !*patient && t.allMeasured.Err() != nil && time.Since(lastTaken) > settled:
					return nil
				}
			}
			return fmt.Errorf("it is still connected after %v and %d MiB", since(start), sent>>20)
		})
		if cutOff.Load() < int64(clients) {
			return fmt.Sprintf("No longer read from; still so after %v", since(start)), err
		}
		return fmt.Sprintf("No longer read from; closed after %v", since(start)), err
	}}
}

// trickles sends the opening at once, and the rest at a byte a second.
func trickles(what string, opening, slow []byte, limit time.Duration) behaviour {
	const clients = 100
	return behaviour{name: "a byte a second of " + what, lingers: true, act: func(t *trial) (string, error) {
		start := time.Now()
		err := t.crowd(clients, t.begin, func(conn *net.TCPConn) error {
			_, err := conn.Write(opening)
			for i := 0; err == nil; i++ {
				if time.Since(start) > limit+grace || i == len(slow) {
					return fmt.Errorf("it is still connected after %v", since(start))
				}
				if _, err = conn.Write(slow[i : i+1]); awaitEnd(conn, time.Now().Add(time.Second)) {
					break
				}
			}
			if time.Since(start) < limit {
				return errors.New("it was closed before its time, so for another reason")
			}
			return nil
		})
		return fmt.Sprintf("All %d closed after %v", clients, since(start)), err
	}}
}

var silent = behaviour{name: "10,000 say nothing", act: func(t *trial) (string, error) {
	start := time.Now()
	err := t.crowd(10_000, t.begin, func(conn *net.TCPConn) error {
		if !awaitEnd(conn, time.Now().Add(loginTimeout+grace)) {
			return fmt.Errorf("one is still connected after %v", since(start))
		}
		return nil
	})
	return fmt.Sprintf("All closed after %v", since(start)), err
}}

// hoards has many clients send most of something large, and stop. Together that
// is more than the server's memory, so it must close some or stop reading. It is
// measured once no more is taken and no more are closed.
func hoards(name string, clients int, unfinished []byte) behaviour {
	const piece, quiet, mostTaken = 256 << 10, 300 * time.Millisecond, memoryCap / 2
	return behaviour{name: name, act: func(t *trial) (string, error) {
		var changes, closed, heldBack, waiting atomic.Int64
		start := time.Now()
		// What has been sent may still be in the kernel's buffers.
		undecided := func() bool { return waiting.Load()*int64(len(unfinished)) > mostTaken && time.Since(start) < 2*grace }
		err := t.crowd(clients, func() {
			for last := int64(-1); changes.Load() != last || undecided(); time.Sleep(quiet) {
				last = changes.Load()
			}
			t.begin()
		}, func(conn *net.TCPConn) (err error) {
			defer context.AfterFunc(t.measured, func() { _ = conn.SetDeadline(time.Now()) })()
			_ = conn.SetWriteBuffer(piece)
			for rest := unfinished; len(rest) > 0 && err == nil; changes.Add(1) {
				var n int
				n, err = conn.Write(rest[:min(len(rest), piece)])
				rest = rest[n:]
			}
			waiting.Add(1)
			defer waiting.Add(-1)
			if isTimeout(err) {
				heldBack.Add(1)
			} else if ends(conn) {
				closed.Add(1)
				changes.Add(1)
			}
			return nil
		})
		taken := int64(clients) - closed.Load() - heldBack.Load()
		if err == nil && taken*int64(len(unfinished)) > mostTaken {
			err = fmt.Errorf("the server took all that %d of them sent", taken)
		}
		return fmt.Sprintf("%s closed, %d no longer read from, %d taken", loadtest.Number(float64(closed.Load())), heldBack.Load(), taken), err
	}}
}

// repeats has each client make attempts, on new connections, until it is measured.
func repeats(name string, clients int, pause time.Duration, want answer, attempt func(*trial, net.Conn) error) behaviour {
	return behaviour{name: name, act: func(t *trial) (string, error) {
		var group errgroup.Group
		var attempts atomic.Int64
		for range clients {
			group.Go(func() error {
				for once := true; once || t.measured.Err() == nil; once = false {
					conn, err := t.dial()
					if err != nil {
						return err
					}
					err = attempt(t, conn)
					if conn.Close(); err != nil {
						return err
					}
					attempts.Add(1)
					time.Sleep(pause)
				}
				return nil
			})
		}
		t.begin()
		err := group.Wait()
		return fmt.Sprintf("%s, %s times", want.name, loadtest.Number(float64(attempts.Load()))), err
	}}
}

func ask(conn net.Conn, request []byte, want answer) error {
	_ = conn.SetWriteDeadline(time.Now().Add(grace))
	_, _ = conn.Write(request) // The answer may come before the end.
	return want.await(conn, grace)
}

// sends makes one request up to 200 times a second.
func sends(name string, request []byte, want answer) behaviour {
	return repeats(name, 2, 10*time.Millisecond, want, func(_ *trial, conn net.Conn) error { return ask(conn, request, want) })
}

// guesses has 64 clients try passwords as fast as they are answered: half for the
// good client's user, and half for users that are new each time.
func guesses(login func(user, password string) []byte, want answer) behaviour {
	var turn atomic.Int64
	return repeats("wrong passwords", 64, 0, want, func(_ *trial, conn net.Conn) error {
		users := [...]string{"guest", rand.Text()}
		return ask(conn, login(users[turn.Add(1)%2], rand.Text()), want)
	})
}

// goesOn has 8 clients send the opening, and then more until they are refused:
// 10 MiB a second each, and without a pause once that has been measured.
func goesOn(name string, opening, more []byte, want answer) behaviour {
	const bytesPerSecond, mostTaken = 10 << 20, 256 << 20
	return repeats(name, 8, 0, want, func(t *trial, conn net.Conn) error {
		go func() {
			_, err := conn.Write(opening)
			for sent := 0; err == nil && sent < mostTaken; sent += len(more) {
				if _, err = conn.Write(more); t.measured.Err() == nil {
					time.Sleep(time.Second * time.Duration(len(more)) / bytesPerSecond)
				}
			}
		}()
		return want.await(conn, *measure+2*grace)
	})
}

// A matcher that backtracks would never finish with these patterns and this key.
var (
	patterns = []string{strings.Repeat("#.", 126) + "z", strings.Repeat("#.a.", 63) + "z", strings.Repeat("#.*.", 63) + "z"}
	longKey  = strings.Repeat("a.", 127) + "a"
)

// amongHashes makes a request while the patterns are bound to amq.topic.
func amongHashes(request []byte, want answer) behaviour {
	b := sends("a pattern of many `#`", request, want)
	return behaviour{name: b.name, act: func(t *trial) (outcome string, err error) {
		err = t.server.WithChannel(func(channel *amqp.Channel) error {
			queue, err := channel.QueueDeclare("", false, false, true, false, nil)
			for _, pattern := range patterns {
				err = errors.Join(err, channel.QueueBind(queue.Name, pattern, "amq.topic", false, nil))
			}
			if err == nil {
				outcome, err = b.act(t)
			}
			return err
		})
		return outcome, err
	}}
}
