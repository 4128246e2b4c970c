package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

var (
	errBadName   = fmt.Errorf("%w: a name must be UTF-8, of %d bytes at most", pool.ErrInvalid, message.MaxName)
	errReserved  = fmt.Errorf("%w: names that begin with amq. are reserved", pool.ErrForbidden)
	errQueueDown = fmt.Errorf("%w: the queue exists, but its node is down", pool.ErrUnavailable)
)

// call runs commands about the named queue or exchange on one of the library's
// channels, by the deadline. A refusal comes back as the broker's [amqp.Error],
// and leaves this channel usable. The commands must not publish, nor touch
// anything that the caller reads after another error.
func (c *Channel) call(deadline time.Time, name string, commands func(*amqp.Channel) error) (err error) {
	if len(name) > message.MaxName || !utf8.ValidString(name) {
		return errBadName
	}
	if c.conn.mayGarble(commandWording, name) {
		failure := c.conn.aside(deadline, func(own *Channel) { err = own.call(deadline, name, commands) })
		return cmp.Or(failure, err)
	}
	if !c.Usable() || !c.conn.Usable() {
		return c.conn.unavailable(errChannelGone)
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	channel := c.channel
	err = c.conn.Await(ctx, func() error { return commands(channel) })
	switch {
	case err == nil:
		return nil
	case c.conn.garbled(err):
		return errGarbled
	case channelRefusal(err) == nil:
		c.abandoned = true
		return c.conn.unavailable(err)
	}
	_ = c.open(ctx) // if this fails the channel is unusable, and its next use says so
	return err
}

// Declare implements [pool.Channel]. It looks first, so that a queue that exists
// needs no permission to configure, and may be of any type.
func (c *Channel) Declare(deadline time.Time, queue string) error {
	err := c.find(deadline, queue)
	if hasCode(err, amqp.NotFound) || errors.Is(err, errGarbled) {
		err = c.call(deadline, queue, func(channel *amqp.Channel) error {
			_, err := channel.QueueDeclare(queue, true, false, false, false, nil)
			return err
		})
		// Somebody else may just have declared it in another way.
		if fromBroker(err) != nil && c.find(deadline, queue) == nil {
			return nil
		}
	}
	switch {
	case !hasCode(err, amqp.NotFound):
		return cmp.Or(channelRefusal(err), err)
	case strings.HasPrefix(queue, "amq."): // the address of a reply
		return errReserved
	}
	return errQueueDown
}

func (c *Channel) find(deadline time.Time, queue string) error {
	err := c.call(deadline, queue, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	if hasCode(err, amqp.ResourceLocked) {
		return nil
	}
	return err
}

// CheckExchanges implements [pool.Channel]. It finds only those that are
// missing: a broker tells of any other objection when it gets a message.
func (c *Channel) CheckExchanges(deadline time.Time, batch []pool.Publishing) (string, error) {
	for exchange := range pool.Exchanges(batch) {
		// The broker would drop a line break, and look for another name.
		if exchange == "" || strings.ContainsAny(exchange, "\r\n") {
			continue
		}
		err := c.call(deadline, exchange, func(channel *amqp.Channel) error {
			return channel.ExchangeDeclarePassive(exchange, amqp.ExchangeDirect, false, false, false, false, nil)
		})
		if hasCode(err, amqp.NotFound) {
			return exchange, channelRefusal(err)
		} else if errors.Is(err, pool.ErrUnavailable) {
			return exchange, err
		}
	}
	return "", nil
}
