package broker

import (
	"maps"
	"slices"
	"sync/atomic"
)

// A Channel is how every protocol publishes, consumes and declares. One
// goroutine at a time may use it.
//
// Publish and Ack only stage their work, so that a batch costs one transaction.
// Call Flush after them, and before any other method.
type Channel struct {
	id         uint16
	connection *Connection
	broker     *Broker
	vhost      *vhost
	err        atomic.Pointer[Error] // set inside a transaction

	// These belong to the channel's goroutine.
	staged     []stagedStep
	router     router
	lastRoute  cachedRoute
	lastQueue  string
	replyQueue *queue

	// These too, but are changed only inside a transaction.
	confirming  bool
	transaction *transaction

	// The rest is guarded by the transaction.
	consumers       map[string]*Consumer
	unacked         ledger
	lastTag         uint64
	prefetch        int // for each consumer; 0 is no limit
	sharedPrefetch  int // for all of them together
	sharedRoom      int // what that comes to: never unlimited, and 0 during a pause
	consumerUnacked int
	stalled         []*Consumer // waiting for room in a channel-wide limit
	timeout         reminder
	meter           meter
}

// OpenChannel opens a channel. The id is the front end's, and is only handed back.
func (c *Connection) OpenChannel(id uint16) (*Channel, error) {
	b := c.broker
	b.begin()
	defer b.end()
	if err := c.Err(); err != nil {
		return nil, err
	}
	ch := &Channel{id: id, connection: c, broker: b, vhost: c.vhost, sharedRoom: maxUnacked}
	if c.client.Unlisted {
		c.channels[ch] = struct{}{}
		return ch, nil
	}
	user, _ := b.users.User(c.client.User)
	if limit, ok := reached(user.Limits, "max-channels", c.usage.channels); ok {
		return nil, NotAllowed.Errorf("number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)",
			user.Name, limit).because(ErrLimit)
	}
	c.channels[ch] = struct{}{}
	c.usage.channels++
	c.vhost.channels++
	b.churn.ChannelsOpened++
	return ch, nil
}

// ID returns the id that the channel was opened with.
func (ch *Channel) ID() uint16 { return ch.id }

// Err returns nil while the channel is open, and then why it ended.
func (ch *Channel) Err() error {
	if err := ch.err.Load(); err != nil {
		return err
	}
	return nil
}

// Close cancels the consumers and requeues what is unacknowledged. It reports
// whether the channel was open; if the broker closed it first, there is an event.
func (ch *Channel) Close() (wasOpen bool) {
	ch.broker.begin()
	defer ch.broker.end()
	return ch.close(errChannelClosed)
}

func (ch *Channel) close(reason *Error) (wasOpen bool) {
	if !ch.err.CompareAndSwap(nil, reason) {
		return false
	}
	cancel(slices.Collect(maps.Values(ch.consumers))...)
	ch.rollBack()
	ch.settleAll(requeue)
	ch.timeout.cancel()
	delete(ch.connection.channels, ch)
	if ch.connection.client.Unlisted {
		return true
	}
	ch.connection.usage.channels--
	ch.vhost.channels--
	ch.broker.churn.ChannelsClosed++
	return true
}

// do runs an operation in a transaction of its own. If the operation says that
// it concerned something durable, do returns only after the sync.
func (ch *Channel) do(operation func() (durable bool, err error)) error {
	ch.broker.begin()
	durable, err := false, ch.Err()
	if err == nil {
		durable, err = operation()
	}
	if synced := ch.broker.endOrCommit(durable && err == nil).Wait(); synced != nil {
		return synced
	}
	return err
}
