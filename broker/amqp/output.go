package amqp

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"postern/broker"
	"postern/broker/amqp/wire"
)

const (
	// writeTimeout is how long a client may leave writeChunk unread. It is long
	// because a consumer without heartbeats does not read while it works.
	writeTimeout = 10 * time.Minute
	writeChunk   = 1 << 20
	// maxPending is how much output may gather before the reader waits too.
	maxPending = 4 << 20
	// idleBuffer is the most that a buffer keeps when there is nothing to send.
	idleBuffer = 4 << 10
	idleCheck  = 10 * time.Second
)

// An output is all that goes to one client. Either of the connection's
// goroutines may add to it and send it.
type output struct {
	socket net.Conn
	// These are set during the handshake.
	session      *broker.Connection
	frameMax     int
	capabilities capabilities

	hasEvents atomic.Bool
	wake      chan struct{} // rouses the writer
	closed    chan struct{}
	hangUp    func()

	sending sync.Mutex // held across a write; taken before mu
	spare   []byte     // guarded by sending
	sent    bool       // since the writer's last tick; guarded by sending

	mu       sync.Mutex // guards the rest; never held across I/O
	pending  []byte
	events   []broker.Event // spent, and kept for its capacity
	confirms []confirm      // in the order of their commits
}

func newOutput(socket net.Conn) *output {
	o := &output{socket: socket, wake: make(chan struct{}, 1), closed: make(chan struct{})}
	o.hangUp = sync.OnceFunc(func() {
		close(o.closed)
		_ = socket.Close()
	})
	return o
}

func (o *output) hangUpSoon() { time.AfterFunc(closeTimeout, o.hangUp) }

// open ends the handshake. It keeps any event behind the open-ok.
func (o *output) open(session *broker.Connection) {
	o.reply(0, &wire.ConnectionOpenOK{})
	o.session = session
}

// notify is the broker's call when there are events.
func (o *output) notify() {
	o.hasEvents.Store(true)
	o.rouse()
}

func (o *output) rouse() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// reply sends a method, if it is not nil, after all the events so far.
func (o *output) reply(channel uint16, method wire.Method) {
	_ = o.replyFirst(channel, func() (wire.Method, error) { return method, nil })
}

// replyFirst sends the answer of call ahead of any event that call causes.
func (o *output) replyFirst(channel uint16, call func() (wire.Method, error)) error {
	o.mu.Lock()
	o.collect()
	answer, err := call()
	if answer != nil {
		o.pending = wire.AppendMethod(o.pending, channel, answer)
	}
	o.mu.Unlock()
	// The client is waiting, so handing over to the writer would only add delay.
	if o.sending.TryLock() {
		defer o.sending.Unlock()
		o.send()
	} else {
		o.rouse()
	}
	return err
}

// replyAndDrain sends the connection's last method, and returns when it is out.
func (o *output) replyAndDrain(method wire.Method) {
	o.reply(0, method)
	o.drain()
}

// awaitRoom keeps a client that does not read from piling up answers.
func (o *output) awaitRoom() {
	o.mu.Lock()
	full := len(o.pending) > maxPending
	o.mu.Unlock()
	if full {
		o.drain()
	}
}

func (o *output) drain() {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.send()
}

// run is the writer goroutine.
func (o *output) run(heartbeat time.Duration) {
	interval := heartbeat / 2
	if heartbeat == 0 {
		interval = idleCheck
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var committed <-chan struct{}
	for {
		select {
		case <-o.wake:
		case <-committed:
		case <-ticker.C:
			o.tick(heartbeat > 0)
		case <-o.closed:
			return
		}
		o.sending.Lock()
		o.mu.Lock()
		o.collect()
		committed = o.nextCommit()
		o.mu.Unlock()
		o.send()
		o.sending.Unlock()
	}
}

// tick gives an idle connection's memory back, and has it send a heartbeat.
func (o *output) tick(heartbeat bool) {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	idle := !o.sent && len(o.pending) == 0
	o.sent = false
	if idle && cap(o.pending)+cap(o.spare) > idleBuffer {
		o.pending, o.spare, o.events = nil, nil, nil
	}
	if idle && heartbeat {
		o.pending = wire.AppendHeartbeat(o.pending)
	}
}

// send writes what is pending. The caller holds sending.
func (o *output) send() {
	o.mu.Lock()
	data := o.pending
	o.pending = o.spare[:0]
	o.mu.Unlock()
	o.spare = data
	o.sent = o.sent || len(data) > wire.FrameOverhead // A heartbeat does not put off the next.
	for len(data) > 0 {
		_ = o.socket.SetWriteDeadline(time.Now().Add(writeTimeout))
		n, err := o.socket.Write(data[:min(len(data), writeChunk)])
		if err != nil {
			o.hangUp()
			return
		}
		data = data[n:]
	}
}

// collect encodes the confirms that are due and the broker's events. The caller
// holds mu.
func (o *output) collect() {
	o.releaseConfirms()
	if o.session == nil || !o.hasEvents.Swap(false) {
		return
	}
	o.events = o.session.Receive(o.events)
	for i := range o.events {
		o.appendEvent(&o.events[i])
	}
	clear(o.events)
}

func (o *output) appendEvent(e *broker.Event) {
	switch e.Kind {
	case broker.Delivered:
		o.pending = wire.AppendDeliver(o.pending, e.Channel.ID(), e.Consumer.Tag(), e.Tag, e.Redelivered, e.Message, o.frameMax)
	case broker.Got:
		o.pending = wire.AppendMethod(o.pending, e.Channel.ID(), &wire.BasicGetOK{
			DeliveryTag: e.Tag, Redelivered: e.Redelivered, MessageCount: e.Remaining,
			Exchange: e.Message.Exchange(), RoutingKey: e.Message.RoutingKey(),
		})
		o.pending = wire.AppendContent(o.pending, e.Channel.ID(), e.Message, o.frameMax)
	case broker.Cancelled:
		if o.capabilities.cancelNotify {
			o.pending = wire.AppendMethod(o.pending, e.Channel.ID(), &wire.BasicCancel{ConsumerTag: e.Consumer.Tag(), NoWait: true})
		}
	case broker.ChannelClosed:
		o.appendClosing(e.Channel.ID(), e.Channel.Err())
	case broker.ConnectionClosed:
		o.appendClosing(0, o.session.Err())
		o.hangUpSoon()
	}
}

// appendClosing also drops the confirms that may no longer follow.
func (o *output) appendClosing(channel uint16, reason error) {
	o.dropConfirms(channel)
	o.pending = wire.AppendMethod(o.pending, channel, blameID(0, reason).closing(channel))
}
