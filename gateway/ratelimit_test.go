package gateway

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTheRateHoldsAndRetryAfterIsJustEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := RateLimit{rapid.SampledFrom([]float64{0.25, 1, 8, 64}).Draw(t, "rate"), rapid.IntRange(1, 20).Draw(t, "burst")}
		all, _ := newAllowances(limit)
		start := time.Unix(1e9, 0)
		bucket, now, sent := all.of("ann"), start, 0
		for _, batch := range rapid.SliceOf(rapid.IntRange(1, 50)).Draw(t, "batches") {
			if problem := spend(bucket, batch, now); problem != nil {
				now = now.Add(time.Duration(problem.RetryAfter) * time.Second)
				if spend(bucket, batch, now.Add(-time.Second)) == nil || spend(bucket, batch, now) != nil {
					t.Fatalf("%d s was not the time to wait", problem.RetryAfter)
				}
			}
			sent += batch
			if earned := limit.PerSecond * now.Sub(start).Seconds(); float64(sent-max(batch, limit.Burst)) > earned {
				t.Fatalf("%d messages in %v", sent, now.Sub(start))
			}
		}
	})
}

func TestBadRateLimits(t *testing.T) {
	for _, limit := range []RateLimit{{-1, 0}, {0, 5}, {1, -1}, {math.NaN(), 0}, {math.Inf(1), 0}} {
		if _, err := newAllowances(limit); err == nil {
			t.Errorf("%+v was accepted", limit)
		}
	}
}
