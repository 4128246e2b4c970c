package shovel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"postern/broker"
	"postern/internal/pause"
	"postern/pool"
)

// A mover is the work of one shovel. It belongs to the shovel's goroutine.
type mover struct {
	spec       *spec
	openSource func(context.Context) (_ source, length int, _ error)
	sink       sink
	record     *record
	patience   patience

	// A batch in flight outlasts the request to stop until abort ends, so that a
	// clean stop repeats nothing.
	abort context.Context

	remaining int // as spec.deleteAfter, counting down
	failures  int // outages in a row
	// window is how many messages may be in flight. After trouble it is 1, which
	// singles out a message that closes the channel, and it doubles from there.
	window, maxWindow int

	intake intake
	held   []delivery // the unsettled end of intake, in order
	batch  []pool.Publishing
}

// errGaveUp ends a shovel that is not to reconnect.
var errGaveUp = errors.New("gave up")

// run returns nil once the shovel has moved all that it was to.
func (m *mover) run(ctx context.Context) error {
	defer m.sink.close()
	for {
		err := m.drain(ctx)
		if err == nil || errors.Is(err, errGaveUp) {
			return err
		}
		if err := m.endure(ctx, "source", err); err != nil {
			return err
		}
	}
}

// drain keeps its source through the sink's outages: to give the messages back
// would count against a quorum queue's delivery limit.
func (m *mover) drain(ctx context.Context) error {
	from, length, err := m.openSource(ctx)
	if err != nil {
		return err
	}
	defer from.close()
	defer func() { m.hold(nil) }()
	if m.remaining == queueLength {
		m.remaining = length
	}
	for m.remaining != 0 {
		if err := cmp.Or(ctx.Err(), from.err()); err != nil {
			return err
		}
		switch outage := m.connect(ctx); {
		case outage != nil:
			err = m.endureSink(ctx, outage)
		case len(m.held) == 0:
			m.recovered()
			err = m.receive(ctx, from)
		default:
			err = m.pass(ctx, from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// connect leaves an empty outbox alone, as its vhost may not exist upstream.
func (m *mover) connect(ctx context.Context) error {
	if len(m.held) == 0 && m.spec.source.queue == broker.OutboxQueue {
		return nil
	}
	return m.sink.connect(ctx)
}

func (m *mover) receive(ctx context.Context, from source) error {
	clear(m.intake.deliveries)
	m.intake = intake{deliveries: m.intake.deliveries[:0], limit: min(maxBatch, m.spec.prefetch)}
	if m.remaining > 0 {
		m.intake.limit = min(m.intake.limit, m.remaining)
	}
	if err := from.receive(ctx, &m.intake); err != nil {
		return err
	}
	for i := range m.intake.deliveries {
		d := &m.intake.deliveries[i]
		d.mandatory, d.message = m.spec.isMandatory(d.message), m.spec.rewrite(d.message)
	}
	m.hold(m.intake.deliveries)
	return nil
}

func (m *mover) hold(deliveries []delivery) {
	m.held = deliveries
	m.record.pending.Store(int64(len(deliveries)))
}

// pass sends the first messages, settles what it can, and pauses if it must.
func (m *mover) pass(ctx context.Context, from source) error {
	sent := m.held[:min(m.window, len(m.held))]
	m.batch = m.batch[:0]
	for _, d := range sent {
		m.batch = append(m.batch, pool.Publishing{Message: d.message, Mandatory: d.mandatory})
	}
	m.sink.send(m.abort, m.batch)
	left, trouble, err := m.settle(from, sent)
	clear(m.batch)
	if err != nil {
		return err
	}
	settled := len(sent) - len(left)
	copy(sent[settled:], left)
	m.hold(m.held[settled:])
	if m.remaining > 0 {
		m.remaining -= settled
	}
	if settled > 0 {
		m.recovered()
	}
	if trouble == nil {
		m.window = min(2*m.window, m.maxWindow)
		return nil
	}
	m.window = 1
	switch {
	case m.spec.refusalOf(trouble) != "":
		m.recovered()
		return pause.For(ctx, pause.Backoff(m.held[0].tries+1, cmp.Or(m.spec.reconnectDelay, defaultReconnectDelay)))
	case len(sent) > 1:
		return nil // It may be one message's doing. The next pass tells.
	}
	return m.endureSink(ctx, trouble)
}

// settle parks and acknowledges what the outcomes allow. It returns the
// deliveries that must be sent again, and the outcome of the first of them.
func (m *mover) settle(from source, sent []delivery) (left []delivery, trouble, err error) {
	// A refused message before this one cannot be tried again without arriving out of order.
	lastArrival := -1
	for i, p := range slices.Backward(m.batch) {
		if p.Outcome == nil || errors.Is(p.Outcome, pool.ErrUnconfirmed) {
			lastArrival = i
			break
		}
	}
	var parkings []broker.Parking
	var through uint64 // the last confirmed one that has none left before it
	var beyond []uint64
	for i, d := range sent {
		outcome := m.batch[i].Outcome
		switch {
		case outcome == nil && left == nil:
			through = d.tag
			continue
		case outcome == nil:
			beyond = append(beyond, d.tag)
			continue
		}
		if reason := m.spec.refusalOf(outcome); reason != "" {
			m.record.refused(outcome)
			if d.tries++; i < lastArrival || m.patience.exhausted(reason, d.tries, time.Now()) {
				parkings = append(parkings, broker.Parking{Message: d.message, Tag: d.tag, Reason: reason, Detail: outcome.Error()})
				continue
			}
		}
		left, trouble = append(left, d), cmp.Or(trouble, outcome)
	}
	if parkings != nil {
		if err := from.park(parkings); err != nil {
			return nil, nil, err
		}
		m.record.parked.Add(int64(len(parkings)))
	}
	if through != 0 {
		from.ack(through, true)
	}
	for _, tag := range beyond {
		from.ack(tag, false)
	}
	err = from.flush()
	m.record.forwarded.Add(int64(len(sent) - len(left) - len(parkings)))
	return left, trouble, err
}

func (m *mover) recovered() {
	m.failures = 0
	m.record.running()
}

func (m *mover) endureSink(ctx context.Context, outage error) error {
	m.sink.reset()
	return m.endure(ctx, "destination", outage)
}

// endure notes an outage and waits. An error means that the shovel is to end.
func (m *mover) endure(ctx context.Context, where string, outage error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.spec.reconnectDelay == 0 {
		m.record.failed(Terminated, where, outage)
		return errGaveUp
	}
	m.record.failed(Retrying, where, outage)
	m.failures++
	wait := pause.Backoff(m.failures, m.spec.reconnectDelay)
	if status, ok := errors.AsType[*statusError](outage); ok {
		wait = max(wait, status.retryAfter)
	}
	return pause.For(ctx, wait)
}
