//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"postern/loadtest"
)

const keysLimitMiB = 512

// checkKeys posts each message with a key of its own. After the crash it repeats
// the oldest and the newest hundredth, and wants none of them queued again.
func checkKeys(ctx context.Context, s *subject) error {
	post := func(series string, count int) error {
		workload := loadtest.HTTP{Size: 16, Persistent: true, Connections: 256, Keys: series}
		result, err := workload.Run(ctx, loadtest.Options{HTTP: s.url(), Duration: 25 * time.Minute, Count: int64(count)})
		if err == nil && result.Done != int64(count) {
			err = fmt.Errorf("only %d of %d requests were made", result.Done, count)
		}
		return cmp.Or(ctx.Err(), err)
	}
	count := scaled(10_000_000)
	sample := max(count/100, 1)
	if err := cmp.Or(post("early-", count-sample), post("late-", sample)); err != nil {
		return err
	}
	s.resident(number(count)+" idempotency keys, each with a queued message", keysLimitMiB)
	ready, err := s.crash(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(post("early-", sample), post("late-", sample), s.expectLength(queue, count)); err != nil {
		return err
	}
	s.resident(fmt.Sprintf("The same, %s; %s repeated requests queued nothing", ready, number(2*sample)), keysLimitMiB)
	return nil
}
