//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
)

const keysLimitMiB = 512

// checkKeys posts each message with a key of its own. After the crash it repeats
// the oldest and the newest hundredth, and wants none of them queued again.
func checkKeys(ctx context.Context, s *subject, count int64) error {
	post := func(series string, count int64) error {
		workload := loadtest.HTTP{Messages: loadtest.Messages{Size: 16, Persistent: true}, Connections: 256, Keys: series}
		result, err := workload.Run(ctx, loadtest.Options{HTTP: s.url(), Duration: 25 * time.Minute, Count: count})
		if err == nil && result.Done != count {
			err = fmt.Errorf("only %d of %d requests were made", result.Done, count)
		}
		return cmp.Or(ctx.Err(), err)
	}
	sample, keys := max(count/100, 1), loadtest.Number(float64(count))+" keys"
	log.Printf("posting %s", keys)
	if err := cmp.Or(post("early-", count-sample), post("late-", sample)); err != nil {
		return err
	}
	overLimit := s.checkMemory(keys, keysLimitMiB)
	if err := s.crashAndRestart(ctx); err != nil {
		return err
	}
	if err := cmp.Or(post("early-", sample), post("late-", sample)); err != nil {
		return err
	}
	return errors.Join(overLimit, s.checkMemory(keys+" after the restart", keysLimitMiB), s.WithChannel(func(channel *amqp.Channel) error {
		state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		if err != nil || int64(state.Messages) != count {
			return cmp.Or(err, fmt.Errorf("%s left %d messages in the queue", keys, state.Messages))
		}
		log.Printf("%s repeated requests succeeded and queued nothing", loadtest.Number(float64(2*sample)))
		return nil
	}))
}
