// Package loadtest puts load on a server over HTTP, AMQP, MQTT or STOMP, measures
// it, and checks that every message is accounted for. It is cheap enough to share
// two cores with the server.
//
// It starts no servers, and touches no queue or exchange but those it makes.
package loadtest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/loadtest/internal/bare"
)

// patience is the longest that any one answer, or the end of a run, is awaited.
const patience = bare.Patience

// A Workload is one kind of load. Cancelling the context ends the run early but
// in good order: what was sent is still accounted for, and the queues removed.
type Workload interface {
	Run(context.Context, Options) (Result, error)
}

// Options say where a run goes and when it ends.
type Options struct {
	HTTP string // the gateway's URL, with the login
	AMQP string // the broker's URL, with the login
	// STOMP is the host and port of the same broker's STOMP listener.
	STOMP string
	MQTT  string // mqtt://USER:PASSWORD@HOST:PORT
	// Socket, if set, is the path of a Unix socket that leads to the gateway.
	Socket string
	// Directory is where [Disk] writes.
	Directory string

	// Sending stops at whichever of these comes first.
	Duration time.Duration
	Count    int64
	// Rate is the operations offered each second; 0 is as many as are taken.
	Rate float64

	Progress  func(Progress)       // if set, is called once a second
	ServerCPU func() time.Duration // if set, reads the server's CPU clock
}

// Progress is the state of a run. An operation is one message, or one cycle of churn.
type Progress struct {
	Elapsed  time.Duration
	Done     int64 // operations confirmed, or sent when no confirm was asked for
	Consumed int64 // deliveries, of which a fan-out makes several for each message
}

// A Result covers the time from the first send to the last confirm or delivery.
type Result struct {
	Progress
	Left      int64 // messages still queued at the end
	Copies    int64 // how many queues each message reaches; 0 if none were watched
	Latency   *Histogram
	ServerCPU time.Duration
}

// PerSecond returns the rate of operations.
func (r Result) PerSecond() float64 { return float64(r.Done) / r.Elapsed.Seconds() }

// KeptUp reports whether the server took a fixed offered rate. If not, the
// latencies say more about the length of the run than about the server.
func (r Result) KeptUp(rate float64) bool { return r.PerSecond() >= 0.95*rate }

func (o Options) validate() error {
	return errors.Join(
		within("the duration in seconds", o.Duration.Seconds(), 0.001, 86_400),
		within("the count", o.Count, 1, 1e12),
		within("the rate", o.Rate, 0, 1e9))
}

func within[N int | int64 | float64](name string, n, low, high N) error {
	if n >= low && n <= high {
		return nil
	}
	return fmt.Errorf("%s is %v; it must be from %v to %v", name, n, low, high)
}

// A run is what the senders and consumers of one workload share.
type run struct {
	Options
	start   time.Time
	stopped <-chan struct{} // closed when sending must end

	done, consumed atomic.Int64
	lastActive     atomic.Int64 // the time of the latest confirm or delivery

	mu      sync.Mutex
	latency Histogram // guarded by mu; workers keep their own and merge once
}

// now returns the time since the start.
func (r *run) now() time.Duration { return time.Since(r.start) }

func (r *run) count(counter *atomic.Int64, n int64, now time.Duration) {
	counter.Add(n)
	r.lastActive.Store(int64(now))
}

func (r *run) merge(latency *Histogram) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latency.Merge(latency)
}

func (r *run) progress(elapsed time.Duration) Progress {
	return Progress{elapsed, r.done.Load(), r.consumed.Load()}
}

// A sender is one connection's share of the load. It returns when its schedule
// is over and all is answered, or soon after abort is cancelled.
type sender func(abort context.Context, r *run, s *schedule) error

// measure runs the senders, and the consumers of queues if that is not nil.
func measure(ctx context.Context, o Options, senders []sender, queues *queueSet) (Result, error) {
	cpuBefore := o.serverCPU()
	r := &run{Options: o, start: time.Now()}
	deadline, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), o.Duration+patience,
		fmt.Errorf("the server had not finished %v after the end of the run", patience))
	defer cancel()
	group, abort := errgroup.WithContext(deadline)
	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	context.AfterFunc(abort, stopSending)
	r.stopped = sending.Done()

	var active sync.WaitGroup
	for i, send := range senders {
		active.Add(1)
		group.Go(func() error {
			err := send(abort, r, newSchedule(r, i, len(senders)))
			active.Done()
			return err
		})
	}
	if queues != nil {
		queues.consume(abort, group, r, &active)
	}
	err := r.report(group.Wait)
	if deadline.Err() != nil {
		err = context.Cause(deadline)
	}
	result := Result{
		Progress:  r.progress(time.Duration(r.lastActive.Load())),
		Latency:   &r.latency,
		ServerCPU: o.serverCPU() - cpuBefore,
	}
	if err == nil && result.Done == 0 {
		err = errors.New("the run ended before anything was sent")
	}
	if err == nil && queues != nil {
		err = queues.account(&result)
	}
	return result, err
}

// report calls Progress until wait returns.
func (r *run) report(wait func() error) error {
	if r.Progress == nil {
		return wait()
	}
	finished := make(chan error)
	go func() { finished <- wait() }()
	for seconds := time.Tick(time.Second); ; {
		select {
		case err := <-finished:
			return err
		case <-seconds:
			r.Progress(r.progress(r.now()))
		}
	}
}

func (o Options) serverCPU() time.Duration {
	if o.ServerCPU == nil {
		return 0
	}
	return o.ServerCPU()
}

// oneAtATime makes a sender that repeats an operation and times each one.
// interrupt must make a blocked operation fail.
func oneAtATime(operation func() error, interrupt func()) sender {
	return inRequests(1, operation, interrupt)
}

// inRequests is like oneAtATime, for an operation that carries this many messages.
func inRequests(messages int64, operation func() error, interrupt func()) sender {
	return func(abort context.Context, r *run, s *schedule) error {
		defer context.AfterFunc(abort, interrupt)()
		var latency Histogram
		defer r.merge(&latency)
		for now := r.now(); !s.over(now); {
			if s.ready(now, 1) == 0 {
				now = s.sleep()
				continue
			}
			origin := s.take(now)
			if err := operation(); err != nil {
				return err
			}
			now = r.now()
			latency.Record(now - origin)
			r.count(&r.done, messages, now)
		}
		return nil
	}
}
