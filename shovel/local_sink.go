package shovel

import (
	"context"
	"time"

	"postern/broker"
	"postern/pool"
	"postern/pool/local"
)

type localSink struct {
	broker    *broker.Broker
	spec      *spec
	session   session
	publisher pool.Channel // nil while there is no session
}

func (s *localSink) connect(context.Context) (err error) {
	if s.publisher != nil && s.publisher.Usable() {
		return nil
	}
	s.reset()
	if s.session, err = openSession(s.broker, s.spec.sink.vhost, nil); err != nil {
		return err
	}
	s.publisher = local.Adopt(s.broker, s.session.channel)
	if s.spec.sink.queue != "" {
		_, err = s.session.ensureQueue(&s.spec.sink)
	}
	return err
}

func (s *localSink) send(_ context.Context, batch []pool.Publishing) {
	s.publisher.Publish(time.Now().Add(s.spec.timeout), batch)
}

func (s *localSink) reset() {
	if s.publisher != nil {
		s.publisher.Close()
		s.session.close()
		s.publisher = nil
	}
}

func (s *localSink) close() { s.reset() }
