//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/loadtest/internal/server"
)

// grace is how much later than its limit a refusal may come, on a busy machine.
const grace = 15 * time.Second

// A behaviour is one way to be rude to one listener.
type behaviour struct {
	name string
	// lingers lets it wait for its refusal while later trials run.
	lingers bool
	// act calls the trial's begin when it is being rude, and goes on until that is
	// measured at least. It returns what it got.
	act func(*trial) (string, error)
}

// A trial is one row of the table.
type trial struct {
	behaviour
	server   *server.Server
	listener *listener

	// start sets these. Each context ends when its name comes true.
	begin                 func()
	measured, allMeasured context.Context
	ended                 chan struct{}

	outcome          string
	rate             float64
	resident         int64
	rudeErr, goodErr error
}

// start returns when the good client is measured and, unless it lingers, the trial has ended.
func (t *trial) start(ctx, allMeasured context.Context) {
	begun, begin := context.WithCancel(ctx)
	measured, endMeasuring := context.WithCancel(ctx)
	t.begin, t.measured, t.allMeasured, t.ended = begin, measured, allMeasured, make(chan struct{})
	go func() {
		defer close(t.ended)
		defer t.begin()
		t.outcome, t.rudeErr = t.act(t)
	}()
	<-begun.Done()
	rate, goodErr := t.listener.good(ctx)
	memory, err := t.server.Memory()
	t.rate, t.resident, t.goodErr = rate, memory.Resident, errors.Join(goodErr, err)
	if endMeasuring(); !t.lingers {
		<-t.ended
	}
	log.Printf("%s/%s: the peak so far is %d MiB", t.listener.name, t.name, memory.Peak>>20)
}

// dial returns a connection that leaves no port in use when it is closed.
func (t *trial) dial() (*net.TCPConn, error) {
	conn, err := (&net.Dialer{Timeout: grace, KeepAlive: -1}).Dial("tcp", t.listener.address)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), conn.(*net.TCPConn).SetLinger(0)
}

// crowd connects so many clients, each of which acts as soon as it is connected,
// and then calls connected. It returns when all are done.
func (t *trial) crowd(clients int, connected func(), act func(*net.TCPConn) error) error {
	var group errgroup.Group
	var err error
	for i := 0; i < clients && err == nil; i++ {
		var conn *net.TCPConn
		if conn, err = t.dial(); err == nil {
			group.Go(func() error {
				defer conn.Close()
				return act(conn)
			})
		}
	}
	connected()
	return cmp.Or(err, group.Wait())
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// awaitEnd reports whether the server closed the connection before the deadline.
func awaitEnd(conn net.Conn, deadline time.Time) bool {
	_ = conn.SetReadDeadline(deadline)
	return ends(conn)
}

func ends(conn net.Conn) bool {
	var err error
	for scrap := make([]byte, 256); err == nil; {
		_, err = conn.Read(scrap)
	}
	return !isTimeout(err)
}

// An answer is what a rude client must be told.
type answer struct {
	name  string // for the table
	marks []string
}

func says(name string, anyOf ...string) answer { return answer{name, anyOf} }

// await reads until the answer has come.
func (a answer) await(conn net.Conn, patience time.Duration) error {
	const mostRead = 1 << 20
	err := conn.SetReadDeadline(time.Now().Add(patience))
	var heard []byte
	for source, piece := io.LimitReader(conn, mostRead), make([]byte, 1024); err == nil; {
		var n int
		n, err = source.Read(piece)
		heard = append(heard, piece[:n]...)
		for _, mark := range a.marks {
			if bytes.Contains(heard, []byte(mark)) {
				return nil
			}
		}
	}
	return fmt.Errorf("no %s came, but %q: %w", a.name, heard[max(len(heard)-300, 0):], err)
}
