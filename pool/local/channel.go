package local

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"postern/broker"
	"postern/internal/idempotency"
	"postern/pool"
)

var (
	errCongested   = fmt.Errorf("%w: the broker's disk is behind", pool.ErrUnavailable)
	errSlowDeclare = fmt.Errorf("%w: the queue was not declared in time", pool.ErrUnavailable)
	errSlowSync    = fmt.Errorf("%w: the disk did not finish in time", pool.ErrUnconfirmed)
	errFailedSync  = fmt.Errorf("%w: the broker's disk has failed", pool.ErrUnconfirmed)
)

type channel struct {
	broker     *broker.Broker
	connection *connection
	channel    *broker.Channel
	outbox     bool
	waiter     waiter

	declaring sync.WaitGroup
	abandoned bool // to a declaration that outlasted its deadline
}

// Adopt takes over a channel that a part of Postern opened for itself.
func Adopt(b *broker.Broker, opened *broker.Channel) pool.Channel {
	return &channel{broker: b, channel: opened}
}

func (c *channel) Usable() bool { return !c.abandoned && c.channel.Err() == nil }

func (c *channel) Close() {
	c.waiter.stop()
	c.declaring.Wait()
	c.channel.Close()
}

func (c *channel) Publish(deadline time.Time, batch []pool.Publishing) {
	refusal := c.awaitRoom(deadline)
	for i := range batch {
		p := &batch[i]
		if p.Outcome = refusal; refusal != nil {
			continue
		}
		if err := c.stage(p); err != nil {
			p.Outcome = translate(err)
		}
	}
	receipt, flushErr := c.channel.Flush()
	syncErr := c.awaitSync(receipt.Commit, deadline)
	if syncErr == nil {
		c.channel.CountConfirms(receipt.Published)
	}

	// The receipt numbers only the messages that were staged.
	staged, failures := 0, receipt.Failures
	for i := range batch {
		p := &batch[i]
		switch {
		case p.Outcome != nil:
			continue
		case staged >= receipt.Published:
			p.Outcome = translate(flushErr)
		case len(failures) > 0 && failures[0].Index == staged:
			p.Outcome, failures = describe(failures[0]), failures[1:]
		default:
			p.Outcome = syncErr
		}
		staged++
	}
}

// CheckExchanges passes a batch that was published before, wholly or in part:
// it would be untrue to say that none of it was.
func (c *channel) CheckExchanges(_ time.Time, batch []pool.Publishing) (string, error) {
	for exchange := range pool.Exchanges(batch) {
		if err := c.channel.CheckExchange(exchange, c.outbox); err != nil {
			if slices.ContainsFunc(batch, func(p pool.Publishing) bool { return c.channel.IsRepeat(p.Once) }) {
				break
			}
			return exchange, translate(err)
		}
	}
	return "", nil
}

func (c *channel) stage(p *pool.Publishing) error {
	if !c.outbox && p.Due.IsZero() && p.Once == (idempotency.Claim{}) {
		return c.channel.Publish(p.Message, p.Mandatory)
	}
	return c.channel.PublishWith(p.Message, broker.PublishOptions{Mandatory: p.Mandatory, Due: p.Due, Outbox: c.outbox, Once: p.Once})
}

func describe(failure broker.Failure) error {
	switch {
	case failure.Refusal != nil:
		return failure.Refusal
	case failure.Rejected:
		return pool.ErrNacked
	default:
		return pool.Unroutable(failure.Message)
	}
}

// awaitRoom waits for the disk to catch up, but not for an alarm to end.
func (c *channel) awaitRoom(deadline time.Time) error {
	for {
		relieved := c.broker.Congested()
		if relieved == nil {
			return nil
		}
		if err := checkBlocked(c.broker); err != nil {
			return err
		}
		if !c.waiter.wait(relieved, deadline) {
			return errCongested
		}
	}
}

func (c *channel) awaitSync(commit *broker.Commit, deadline time.Time) error {
	switch {
	case commit == nil:
		return nil
	case !c.waiter.wait(commit.Done(), deadline):
		return errSlowSync
	case commit.Err() != nil:
		return errFailedSync
	}
	return nil
}

func (c *channel) Declare(deadline time.Time, queue string) error {
	if c.exists(queue) {
		return nil
	}
	if err := c.awaitRoom(deadline); err != nil {
		return err
	}
	// The broker waits for the sync for as long as it takes.
	var err error
	done := make(chan struct{})
	c.declaring.Go(func() {
		defer close(done)
		_, err = c.channel.DeclareQueue(broker.QueueSpec{Name: queue, Durable: true})
	})
	if c.abandoned = !c.waiter.wait(done, deadline); c.abandoned {
		return errSlowDeclare
	}
	// Somebody else may just have declared it in another way.
	if err == nil || (broker.AsError(err).Code != broker.InternalError && c.exists(queue)) {
		return nil
	}
	return translate(err)
}

func (c *channel) exists(queue string) bool {
	_, err := c.channel.DeclareQueue(broker.QueueSpec{Name: queue, Passive: true})
	return err == nil || broker.AsError(err).Code == broker.ResourceLocked
}
