package local

import (
	"time"

	"postern/broker"
	"postern/pool"
)

// Request implements [pool.Channel].
func (c *channel) Request(deadline time.Time, request pool.Publishing, call *pool.Call) error {
	address, err := c.connection.replyAddress(call.Inbox())
	if err != nil {
		return translate(err)
	}
	batch := call.Stamp(request, address)
	c.Publish(deadline, batch)
	return batch[0].Outcome
}

// replyAddress starts the connection's reply consumer, unless it is running.
func (c *connection) replyAddress(inbox *pool.Inbox) (string, error) {
	c.replyMutex.Lock()
	defer c.replyMutex.Unlock()
	if c.replyTo != "" {
		return c.replyTo, nil
	}
	consumer, err := c.openChannel()
	if err != nil {
		return "", err
	}
	if _, err := consumer.Consume(broker.ConsumerSpec{Queue: broker.DirectReplyTo, NoAck: true}); err != nil {
		consumer.Close()
		return "", err
	}
	c.replyTo = consumer.ReplyAddress()
	go func() {
		c.forwardReplies(inbox)
		c.replyMutex.Lock()
		defer c.replyMutex.Unlock()
		consumer.Close()
		c.replyTo = ""
		inbox.Abort()
	}()
	return c.replyTo, nil
}

// forwardReplies returns when the consumer has ended.
func (c *connection) forwardReplies(inbox *pool.Inbox) {
	var events []broker.Event
	for {
		// Read first: what came before the end must still be passed on.
		ended := c.connection.Err() != nil
		events = c.connection.Receive(events)
		for _, event := range events {
			if event.Kind != broker.Delivered {
				return
			}
			if properties, err := event.Message.Properties().Decode(); err == nil {
				inbox.Deliver(properties.CorrelationID, event.Message)
			}
		}
		if clear(events); ended {
			return
		}
		<-c.mail
	}
}

func (c *connection) notify() {
	select {
	case c.mail <- struct{}{}:
	default:
	}
}
