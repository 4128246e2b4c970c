//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
)

const (
	delayedLimitMiB = 100
	delayedBatch    = 100
	delayedSize     = 256
	// Due times are scattered over this long, in no order.
	dueSpread = 20 * time.Second
)

// A timetable says when each message is due. Those of one batch are due together.
type timetable struct{ first time.Time }

func (t timetable) due(number int) time.Time {
	const prime = 7919
	return t.first.Add(time.Duration(number/delayedBatch) * prime * time.Millisecond % dueSpread)
}

func checkDelayed(ctx context.Context, s *subject) error {
	count, times := scaled(1_000_000), timetable{time.Now().Add(*delay).Truncate(time.Millisecond)}
	for number := 0; number < count; number += delayedBatch {
		if err := postDelayed(s, number, min(number+delayedBatch, count), times.due(number)); err != nil {
			return err
		}
	}
	s.resident(number(count)+" delayed messages of 256 B", delayedLimitMiB)
	ready, err := s.crash(ctx)
	if err != nil {
		return err
	}
	s.resident("The same, "+ready, delayedLimitMiB)
	if time.Now().After(times.first) {
		return errors.New("messages fell due before the restart was over; raise -delay")
	}
	var lateness loadtest.Histogram
	if err := s.WithChannel(func(channel *amqp.Channel) error { return awaitDelayed(channel, count, times, &lateness) }); err != nil {
		return err
	}
	s.resident(fmt.Sprintf("The same, each delivered once and none early; late by %s at the median and %s at most",
		loadtest.Span(lateness.Percentile(50)), loadtest.Span(lateness.Percentile(100))), delayedLimitMiB)
	return nil
}

func postDelayed(s *subject, from, to int, due time.Time) error {
	var lines bytes.Buffer
	for number := from; number < to; number++ {
		fmt.Fprintf(&lines, "%0*d\n", delayedSize, number)
	}
	client := http.Client{Timeout: patience}
	response, err := client.Post(s.url()+"batch=lines&delay="+due.UTC().Format(time.RFC3339Nano), "text/plain", &lines)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", response.Status, response.Header.Get("Postern-Error"))
	}
	return nil
}

func awaitDelayed(channel *amqp.Channel, count int, times timetable, lateness *loadtest.Histogram) error {
	deliveries, err := channel.Consume(queue, "", true, false, false, false, nil)
	if err != nil {
		return err
	}
	seen, timeout := make([]bool, count), time.After(time.Until(times.first)+dueSpread+patience)
	for arrived := range count {
		select {
		case <-timeout:
			return fmt.Errorf("only %d of %d delayed messages arrived", arrived, count)
		case delivery := <-deliveries:
			number, err := strconv.Atoi(string(delivery.Body))
			if err != nil || number >= count || seen[number] {
				return fmt.Errorf("after %d messages came a repeat, a stranger or the end: %q", arrived, delivery.Body)
			}
			late := time.Since(times.due(number))
			if late < 0 {
				return fmt.Errorf("message %d came %v early", number, -late)
			}
			seen[number] = true
			lateness.Record(late)
		}
	}
	return nil
}
