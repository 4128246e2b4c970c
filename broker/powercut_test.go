package broker_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"postern/broker"
	"postern/message"
)

var powerCuts = flag.Int("cuts", 1000, "number of power cuts under each kind of work")

// withPowerCuts runs work until the disk stops at a random file operation, then
// cuts the power and runs check on what is left; ten times on each disk.
func withPowerCuts(t *testing.T, setUp func(*client), work func(*fixture, *rand.Rand), check func(*client)) {
	const cutsPerDisk = 10
	for seed := range uint64(*powerCuts / cutsPerDisk) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				random := rand.New(rand.NewPCG(seed, 0))
				setUp(c)
				for range cutsPerDisk {
					f.disk.StopAfter(random.IntN(60))
					work(f, random)
					f.disk = f.disk.CutPower(random)
					_ = f.Close()
					f.open()
					check(f.connect("guest", "/"))
				}
			})
		})
	}
}

// confirm reports whether the client would be told that the message is safe.
func (c *client) confirm(m message.Message) bool {
	if c.Publish(m, true) != nil {
		return false
	}
	receipt, err := c.Flush()
	return err == nil && len(receipt.Failures) == 0 && receipt.Commit.Wait() == nil
}

func bodiesOf(events []broker.Event) (bodies []string) {
	for _, e := range events {
		bodies = append(bodies, string(e.Message.Body()))
	}
	return bodies
}

// takeAll removes a queue's messages for good, and returns their bodies.
func (c *client) takeAll(queue string) []string {
	c.f.t.Helper()
	bodies := bodiesOf(c.drain(queue))
	_, err := c.PurgeQueue(queue) // It waits for the sync.
	c.f.must(err)
	return bodies
}

func TestPowerCutKeepsEveryConfirmedMessageInOrder(t *testing.T) {
	const publishers = 64
	var confirmed [publishers]int
	withPowerCuts(t, func(c *client) {
		for _, name := range []string{"q", "copy"} {
			c.queue(name)
			c.bind("amq.fanout", "", name)
		}
	}, func(f *fixture, _ *rand.Rand) {
		var running sync.WaitGroup
		for p := range publishers {
			c := f.connect("guest", "/")
			running.Go(func() {
				for confirmed[p] = 0; c.confirm(newMessage("amq.fanout", "", fmt.Sprint(p, confirmed[p]), persistent)); {
					confirmed[p]++
				}
			})
		}
		running.Wait()
	}, func(c *client) {
		bodies := c.takeAll("q")
		if !slices.Equal(bodies, c.takeAll("copy")) {
			c.f.t.Fatal("a fan-out reached only one of its queues")
		}
		var next [publishers]int
		for _, body := range bodies {
			var p, n int
			if _, err := fmt.Sscan(body, &p, &n); err != nil || n != next[p] {
				c.f.t.Fatalf("found %q, but publisher %d is at %d", body, p, next[p])
			}
			next[p]++
		}
		for p := range publishers {
			if next[p] < confirmed[p] {
				c.f.t.Fatalf("publisher %d had %d confirmed, and %d are left", p, confirmed[p], next[p])
			}
		}
	})
}

// A job is delayed, expires, is rejected, and is finished in a transaction.
// Wherever the power fails, it is in exactly one place.
func TestPowerCutNeitherLosesNorDoublesAMove(t *testing.T) {
	var confirmed int
	onTo := func(queue string) []any {
		return []any{"x-dead-letter-exchange", "", "x-dead-letter-routing-key", queue}
	}
	withPowerCuts(t, func(c *client) {
		c.exchange("later", broker.DelayedExchange, "x-delayed-type", "fanout")
		c.queue("expiring", append(onTo("rejected"), "x-message-ttl", 20)...)
		c.queue("rejected", onTo("work")...)
		c.queue("work", "x-max-priority", 3)
		c.queue("done")
		c.bind("later", "", "expiring")
	}, func(f *fixture, random *rand.Rand) {
		c, worker := f.connect("guest", "/"), f.connect("guest", "/")
		c.consume(broker.ConsumerSpec{Queue: "rejected"})
		worker.consume(broker.ConsumerSpec{Queue: "work"})
		f.must(worker.EnableTransactions())
		for confirmed = 0; c.confirm(delayed("later", fmt.Sprintf("%0200d", confirmed), time.Duration(random.IntN(50))*time.Millisecond)); confirmed++ {
			time.Sleep(10 * time.Millisecond)
			for _, e := range c.events() {
				f.must(c.Reject(e.Tag, false, false))
			}
			for _, e := range worker.events() {
				worker.ack(e.Tag, false)
				worker.put("done", string(e.Message.Body()))
			}
			_, _ = worker.Commit()
		}
	}, func(c *client) {
		c.f.pass(time.Second)
		jobs := slices.Sorted(slices.Values(slices.Concat(c.takeAll("rejected"), c.takeAll("work"), c.takeAll("done"))))
		for i, job := range jobs {
			if job != fmt.Sprintf("%0200d", i) {
				c.f.t.Fatalf("job %d is missing, or the one before it is there twice", i)
			}
		}
		if len(jobs) < confirmed {
			c.f.t.Fatalf("%d jobs were confirmed, and %d are left", confirmed, len(jobs))
		}
	})
}
