package loadtest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// taking returns a sender whose operations all last this long.
func taking(d time.Duration) sender {
	return oneAtATime(func() error { time.Sleep(d); return nil }, func() {})
}

func near(got, want time.Duration) bool { return (got - want).Abs() <= want/50 }

func TestRunEndsAtItsFirstLimit(t *testing.T) {
	for name, test := range map[string]struct {
		options  Options
		cancelAt time.Duration
		want     int64
	}{
		"time":                       {Options{Duration: time.Second, Count: 1e6}, time.Hour, 300},
		"count":                      {Options{Duration: time.Second, Count: 100}, time.Hour, 100},
		"count below the senders'":   {Options{Duration: time.Second, Count: 2}, time.Hour, 2},
		"rate":                       {Options{Duration: 2 * time.Second, Count: 1e6, Rate: 50}, time.Hour, 100},
		"rate slower than the run":   {Options{Duration: time.Second, Count: 1e6, Rate: 1e-12}, time.Hour, 1},
		"cancelled, finishing those": {Options{Duration: time.Second, Count: 1e6}, 15 * time.Millisecond, 6},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), test.cancelAt)
			defer cancel()
			result, err := measure(ctx, test.options, slices.Repeat([]sender{taking(10 * time.Millisecond)}, 3), nil)
			if err != nil || result.Done != test.want || !near(result.Latency.Percentile(100), 10*time.Millisecond) {
				t.Errorf("%s: %d done, the slowest in %v; %v", name, result.Done, result.Latency.Percentile(100), err)
			}
		})
	}
}

func TestAStallIsChargedForAllThatItHoldsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		stallOnce := oneAtATime(func() error {
			if calls++; calls == 100 {
				time.Sleep(time.Second)
			}
			return nil
		}, func() {})
		result, err := measure(t.Context(), Options{Duration: 2 * time.Second, Count: 1e6, Rate: 1000}, []sender{stallOnce}, nil)
		// Half of all operations waited, for anything up to a second.
		if p75 := result.Latency.Percentile(75); err != nil || result.Done != 2000 || !near(p75, 500*time.Millisecond) {
			t.Errorf("%d done, p75 %v; %v", result.Done, p75, err)
		}
	})
}

func TestASilentServerEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		interrupted := make(chan struct{})
		hang := oneAtATime(func() error { <-interrupted; return errors.New("closed") }, func() { close(interrupted) })
		_, err := measure(t.Context(), Options{Duration: time.Second, Count: 1}, []sender{hang}, nil)
		if err == nil || !strings.Contains(err.Error(), "had not finished") {
			t.Errorf("got %v", err)
		}
	})
}

func TestProgressAndSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		options := Options{Duration: 1500 * time.Millisecond, Count: 1e6, Progress: PrintProgress(&out)}
		result, err := measure(t.Context(), options, slices.Repeat([]sender{taking(300 * time.Millisecond)}, 400), nil)
		result.Copies, result.Consumed, result.Left = 2, 3000, 1000
		result.Print(&out, 2000)
		want := `    1s        1,200/s
rate       1,333/s (2,000 in 1.5s)
latency    p50 300ms  p90 300ms  p99 300ms  p99.9 300ms  max 300ms
accounted  2,000 × 2 queues = 3,000 consumed + 1,000 left
The server fell behind the 2,000/s offered, so latency grew throughout the run.
`
		if err != nil || out.String() != want {
			t.Errorf("got %v and\n%s", err, &out)
		}
	})
}

func TestConfirmsInAnyOrder(t *testing.T) {
	var u unconfirmed
	u.add(make([]time.Duration, 6))
	for _, step := range []struct {
		tag             uint64
		multiple, valid bool
		left            int
	}{
		{3, false, true, 5}, {3, false, false, 5}, {4, true, true, 2}, {1, false, false, 2},
		{7, true, false, 2}, {6, false, true, 1}, {5, false, true, 0},
	} {
		if err := u.settle(step.tag, step.multiple, 1); (err == nil) != step.valid || u.count != step.left {
			t.Fatalf("%+v: %d left, %v", step, u.count, err)
		}
	}
	if len(u.origins) != 0 {
		t.Errorf("%d settled messages are still held", len(u.origins))
	}
}

func TestBadSettingsAreRefusedBeforeConnecting(t *testing.T) {
	limits := func(http, amqp string) Options {
		return Options{HTTP: http, AMQP: amqp, Duration: time.Second, Count: 1}
	}
	const nowhere = "amqp://127.0.0.1:0"
	for want, test := range map[string]struct {
		Workload
		Options
	}{
		"the count is 0":                {HTTP{Connections: 1}, Options{Duration: time.Second}},
		"number of connections is 0":    {HTTP{}, limits("", "")},
		"gateway's URL must look like":  {HTTP{Connections: 1}, limits("http://user:secret%@127.0.0.1:0", "")},
		"leave out the URL's path":      {HTTP{Connections: 1}, limits("http://127.0.0.1:0/-/-/jobs", nowhere)},
		"broker's URL must look like":   {AMQP{Publishers: 1}, limits("", "amqp://user:secret%@127.0.0.1:0")},
		`the queue type is "stream"`:    {AMQP{Publishers: 1, Queues: Queues{Type: "stream"}}, limits("", nowhere)},
		`the kind of churn is "butter"`: {Churn{Of: "butter", Workers: 1}, limits("", nowhere)},
	} {
		_, err := test.Run(t.Context(), test.Options)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
