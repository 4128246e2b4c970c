package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/message"
)

// ErrNoReply means that a request was confirmed, and its reply did not come.
var ErrNoReply = errors.New("no reply")

var (
	errTooManyCalls = fmt.Errorf("%w: too many requests of this login are waiting for a reply", ErrUnavailable)
	errConsumerLost = fmt.Errorf("%w: the connection on which it was to come has closed", ErrNoReply)
	errShutDown     = fmt.Errorf("%w: the gateway is shutting down", ErrNoReply)
	errHungUp       = fmt.Errorf("%w: the caller hung up", ErrNoReply)
)

// An Inbox hands the replies that come to one connection to those who wait for them.
type Inbox struct {
	closing <-chan struct{}
	limit   int
	open    sync.WaitGroup // the calls that are not closed

	mutex sync.Mutex       // guards calls, and is held while one is settled
	calls map[string]*Call // by correlation id
}

// Deliver never waits. It drops a reply that nobody waits for, or a second one.
func (in *Inbox) Deliver(correlationID string, reply message.Message) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if call := in.calls[correlationID]; call != nil {
		call.settle(reply, nil)
	}
}

// Abort tells every call that its reply can no longer come.
func (in *Inbox) Abort() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, call := range in.calls {
		call.settle(message.Message{}, errConsumerLost)
	}
}

func (in *Inbox) waiting() int {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return len(in.calls)
}

func (in *Inbox) newCall() (*Call, error) {
	// The id is a secret, so that a worker can answer only what it was asked.
	call := &Call{inbox: in, id: rand.Text(), settled: make(chan struct{})}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if len(in.calls) >= in.limit {
		return nil, errTooManyCalls
	}
	if in.calls == nil {
		in.calls = map[string]*Call{}
	}
	in.calls[call.id] = call
	in.open.Add(1)
	return call, nil
}

// A Call is a request that waits for its reply. It holds no channel of the pool,
// but keeps the connection open until Close, even if the pool is retired.
type Call struct {
	inbox   *Inbox
	id      string
	onClose func()

	settled chan struct{}
	reply   message.Message // set before settled closes, as is err
	err     error
}

// Inbox is the same for all the calls of one connection.
func (c *Call) Inbox() *Inbox { return c.inbox }

// Stamp returns a batch of the one request, which now says where its reply goes.
func (c *Call) Stamp(request Publishing, replyTo string) []Publishing {
	parts := request.Message.Parts()
	// The gateway has encoded these properties, and an address is a short string.
	properties, _ := parts.Properties.Decode()
	properties.ReplyTo, properties.CorrelationID = replyTo, c.id
	parts.Properties, _ = properties.Append(nil)
	request.Message = message.New(parts)
	return []Publishing{request}
}

// OnClose lets a [Channel] hold something for as long as the call lasts.
func (c *Call) OnClose(release func()) { c.onClose = release }

func (c *Call) settle(reply message.Message, err error) {
	delete(c.inbox.calls, c.id)
	c.reply, c.err = reply, err
	close(c.settled)
}

// Wait returns the reply, or an error that wraps [ErrNoReply].
func (c *Call) Wait(ctx context.Context, timeout time.Duration) (message.Message, error) {
	select {
	case <-c.settled:
		return c.reply, c.err
	case <-time.After(timeout):
		return message.Message{}, fmt.Errorf("%w came within %v", ErrNoReply, timeout)
	case <-ctx.Done():
		return message.Message{}, errHungUp
	case <-c.inbox.closing:
		return message.Message{}, errShutDown
	}
}

// Close must be called once.
func (c *Call) Close() {
	c.inbox.mutex.Lock()
	delete(c.inbox.calls, c.id)
	c.inbox.mutex.Unlock()
	if c.onClose != nil {
		c.onClose()
	}
	c.inbox.open.Done()
}
