package broker

import (
	"time"

	"postern/broker/store"
)

// A Commit stands for changes that are on their way to disk.
type Commit = store.Commit

func (b *Broker) begin() {
	now := time.Now().UnixMilli()
	b.store.Begin()
	b.now, b.discardsLeft = now, discardsPerStep
}

// end leaves the transaction's changes to the next commit.
func (b *Broker) end() {
	b.finish()
	b.store.End()
}

// commit is end for changes that somebody waits for.
func (b *Broker) commit() *Commit {
	b.finish()
	return b.store.Commit()
}

// endOrCommit is commit if the transaction did something durable, and otherwise end.
func (b *Broker) endOrCommit(durable bool) *Commit {
	if durable {
		return b.commit()
	}
	b.end()
	return nil
}

// finish does once what the transaction's many operations have called for.
func (b *Broker) finish() {
	b.runQueues()
	for i, c := range b.mailed {
		c.mailbox.notify()
		b.mailed[i] = nil
	}
	b.mailed = b.mailed[:0]
}

// runQueues goes on until no queue has stirred another.
func (b *Broker) runQueues() {
	for i := 0; i < len(b.stirred); i++ {
		q := b.stirred[i]
		b.stirred[i], q.stirred = nil, false
		q.run()
	}
	b.stirred = b.stirred[:0]
}

// change runs apply in a transaction of its own and waits until it is durable.
func (b *Broker) change(apply func() error) error {
	b.begin()
	if b.closed {
		b.end()
		return ErrShutdown
	}
	err := apply()
	if synced := b.endOrCommit(err == nil).Wait(); synced != nil {
		return synced
	}
	return err
}

// background returns a function that runs work in a transaction of its own.
func (b *Broker) background(work func()) func() {
	return func() {
		b.begin()
		defer b.end()
		if !b.closed {
			work()
		}
	}
}

// awaitLoad waits, outside a transaction, for a message to come from disk.
func awaitLoad(loaded <-chan struct{}) error {
	const loadTimeout = 30 * time.Second
	select {
	case <-loaded:
		return nil
	case <-time.After(loadTimeout):
		return InternalError.Errorf("the disk did not answer within %v", loadTimeout)
	}
}
