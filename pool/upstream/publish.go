package upstream

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

// maxExchanges caps what a channel remembers.
const maxExchanges = 1024

var (
	errCongested    = fmt.Errorf("%w: the broker is not taking messages fast enough", pool.ErrUnavailable)
	errAfterRefusal = fmt.Errorf("%w: the broker refused an earlier message of the batch", pool.ErrUnavailable)
	errSlowConfirm  = fmt.Errorf("%w: the broker did not answer in time", pool.ErrUnconfirmed)
	errLost         = fmt.Errorf("%w: the connection to the broker was lost", pool.ErrUnconfirmed)
)

// Publish sends the batch in order and sets each Outcome, by the deadline:
//
//	nil                      confirmed
//	pool.ErrUnroutable       returned
//	pool.ErrNacked           nacked
//	pool.ErrInvalid, ErrForbidden, ErrNoExchange
//	                         refused, with the reason
//	pool.ErrUnavailable      certainly not published; with pool.ErrRetired, for want of this node
//	pool.ErrUnconfirmed      unknown
//
// When the broker refuses a message it closes the channel, and the rest of the
// batch is not sent.
func (c *Channel) Publish(deadline time.Time, batch []pool.Publishing) {
	var obstacle error
	if c.conn.mayGarbleAny(batch) {
		if obstacle = c.conn.aside(deadline, func(own *Channel) { own.Publish(deadline, batch) }); obstacle == nil {
			return
		}
	}
	for i := range batch {
		p := &batch[i]
		if p.Outcome = obstacle; obstacle == nil {
			obstacle = c.launch(deadline, p, len(batch) > 1)
		}
	}
	c.settle(deadline)
}

// launch sends one message, or sets its outcome. An error is what stands in the
// way of the messages after it.
func (c *Channel) launch(deadline time.Time, p *pool.Publishing, inBatch bool) error {
	publishing, err := c.conn.prepare(p.Message)
	if err != nil {
		p.Outcome = err
		return nil //nolint:nilerr // It fails this message alone.
	}
	// A refusal does not say which message it is for, and takes the confirms of the
	// earlier ones with it. So a message that may well be refused travels alone.
	alone := inBatch && c.mayBeRefused(p.Message, &publishing)
	if alone || c.flight.hasLookalike(&publishing) {
		c.settle(deadline)
	}
	if inBatch && !time.Now().Before(deadline) {
		p.Outcome = errCongested
	} else {
		p.Outcome = c.send(deadline, p, &publishing)
	}
	if obstacle := p.Outcome; obstacle != nil || !alone {
		c.collectReturns()
		return obstacle
	}
	if c.settle(deadline); c.Usable() {
		c.rememberExchange(p.Message.Exchange())
	}
	return nil
}

func (c *Channel) mayBeRefused(m message.Message, publishing *amqp.Publishing) bool {
	_, known := c.exchanges[m.Exchange()]
	return !known || isDoubtful(publishing, c.conn.login.user)
}

func (c *Channel) rememberExchange(name string) {
	if c.exchanges == nil || len(c.exchanges) == maxExchanges {
		c.exchanges = map[string]struct{}{}
	}
	c.exchanges[strings.Clone(name)] = struct{}{}
}

// send hands a message to the socket once there is room. After an error it has not.
func (c *Channel) send(deadline time.Time, p *pool.Publishing, publishing *amqp.Publishing) error {
	conn, socket := c.conn, c.conn.socket
	for {
		if err := c.obstacle(); err != nil {
			return err
		}
		conn.publishing.Lock()
		if !socket.full() {
			break
		}
		conn.publishing.Unlock()
		if progress := socket.progress.next(); socket.full() && conn.Usable() {
			if isClosed(socket.finished) {
				progress = conn.done
			}
			if !c.wait(progress, deadline) {
				return errCongested
			}
		}
	}
	start := socket.accepted.Load()
	confirmation, err := c.channel.PublishWithDeferredConfirm(p.Message.Exchange(), p.Message.RoutingKey(), p.Mandatory, false, *publishing)
	conn.publishing.Unlock()
	if err != nil {
		// The library fails only before the message's last frame.
		return cmp.Or(c.obstacle(), errChannelGone)
	}
	c.flight.add(sent{p, confirmation, start + int64(len(publishing.Body))}, publishing)
	return nil
}

func (c *Channel) obstacle() error {
	switch err := c.conn.Err(); {
	case err != nil:
		return err
	case c.abandoned:
		return errCongested
	case c.Usable():
		return nil
	case channelRefusal(c.whyClosed()) != nil:
		return errAfterRefusal
	}
	return errChannelGone
}

// settle gives an outcome to every message in flight.
func (c *Channel) settle(deadline time.Time) {
	defer c.flight.reset()
	for _, s := range c.flight.sent {
		if !c.wait(s.confirmation.Done(), deadline) {
			c.abandoned = true
			break
		}
	}
	// Confirms are read before returns, since they arrive after them.
	unsettled := 0
	for _, s := range c.flight.sent {
		switch done := isClosed(s.confirmation.Done()); {
		case s.Outcome != nil: // returned
		case !done:
			s.Outcome = errSlowConfirm
			unsettled++
		case s.confirmation.Acked():
		case c.channel.IsClosed(): // which the library reports just as it does a nack
			s.Outcome = errLost
			unsettled++
		default:
			s.Outcome = pool.ErrNacked
		}
	}
	c.collectReturns()
	c.flight.doubtUnmatched()
	if unsettled > 0 && c.channel.IsClosed() {
		c.explainClosure(deadline, unsettled)
	}
}

// explainClosure sharpens the unknown outcomes that a closed channel leaves.
func (c *Channel) explainClosure(deadline time.Time, unsettled int) {
	cause, unknown := c.whyClosed(), errLost
	if exception := fromBroker(cause); exception != nil {
		unknown = fmt.Errorf("%w: the broker closed the channel (%s)", pool.ErrUnconfirmed, reason(exception))
	}
	refusal, socket := channelRefusal(cause), c.conn.socket
	cutOff := c.conn.connection.IsClosed() && c.wait(socket.finished, deadline)
	for _, s := range c.flight.sent {
		switch {
		case s.Outcome != errLost: //nolint:errorlint // settle has just put that very value there.
		case refusal != nil && unsettled == 1:
			s.Outcome = refusal
		case c.conn.garbled(cause) && unsettled == 1:
			s.Outcome = errGarbledPublish
		case cutOff && socket.written.Load() <= s.incompleteAt:
			s.Outcome = pool.ErrRetired
		default:
			s.Outcome = unknown
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
