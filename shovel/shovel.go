package shovel

import (
	"context"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/internal/pause"
)

// stopGrace is how long a shovel that is stopped waits for answers in flight.
const stopGrace = 2 * time.Second

// A shovel is a mover at work in a goroutine.
type shovel struct {
	parameter broker.Parameter // with a vhost alone for an outbox
	record    record
	stop      func() // does not wait
	done      chan struct{}
}

// start runs the spec that makeSpec returns, or shows why there is none.
func start(b *broker.Broker, logger *zap.Logger, p broker.Parameter, makeSpec func(broker.Parameter) (*spec, error)) *shovel {
	ctx, cancel := context.WithCancel(context.Background())
	s := &shovel{parameter: p, stop: cancel, done: make(chan struct{})}
	s.record.logger = logger
	s.record.status = Status{VHost: p.VHost, Name: p.Name, State: Starting, Since: time.Now()}
	go func() {
		defer close(s.done)
		spec, err := makeSpec(p)
		if err != nil {
			s.record.failed(Terminated, "definition", err)
		} else if s.run(ctx, b, spec) == nil {
			logger.Info("the shovel has moved its messages, and is deleted", zap.Int64("forwarded", s.record.forwarded.Load()))
			_ = b.DeleteParameter(p) // It fails if the shovel has just been replaced or deleted.
		}
	}()
	return s
}

func (s *shovel) run(ctx context.Context, b *broker.Broker, spec *spec) error {
	abort, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = pause.For(abort, stopGrace)
		cancel()
	})()
	m := newMover(abort, spec, &s.record)

	m.openSource = func(context.Context) (source, int, error) { return openLocalSource(b, spec) }
	if spec.source.kind == remote {
		link := &link{end: &spec.source, logger: s.record.logger}
		defer link.close()
		m.openSource = func(ctx context.Context) (source, int, error) { return openRemoteSource(ctx, b, spec, link) }
	}
	switch spec.sink.kind {
	case here:
		m.sink = &localSink{broker: b, spec: spec}
	case remote:
		m.sink = &remoteSink{end: &spec.sink, logger: s.record.logger, timeout: spec.timeout}
	case webhook:
		m.sink, m.window, m.maxWindow = newWebhookSink(spec), 1, 1
	}
	return m.run(ctx)
}

// newMover leaves the ends to its caller.
func newMover(abort context.Context, spec *spec, record *record) *mover {
	return &mover{
		spec: spec, record: record, abort: abort, remaining: spec.deleteAfter, window: maxBatch, maxWindow: maxBatch,
		patience: patience{tries: spec.tries, boundless: spec.source.queue == broker.ParkedQueue},
	}
}
