package shovel

import (
	"postern/broker"
)

// A session is an internal connection to this broker, with one channel.
type session struct {
	connection *broker.Connection
	channel    *broker.Channel
}

func openSession(b *broker.Broker, vhost string, notify func()) (s session, err error) {
	if s.connection, err = b.Connect(broker.Client{VHost: vhost, Protocol: "shovel", Internal: true, Notify: notify}); err != nil {
		return s, err
	}
	if s.channel, err = s.connection.OpenChannel(1); err != nil {
		s.close()
	}
	return s, err
}

// close leaves as a shutdown does, so that an auto-delete queue keeps its
// messages through a restart or a change of the shovel.
func (s session) close() { s.connection.Evict(broker.ErrShutdown) }

// ensureQueue looks first, so that a queue that exists may be of any kind.
func (s session) ensureQueue(e *end) (broker.QueueStatus, error) {
	status, err := s.channel.DeclareQueue(broker.QueueSpec{Name: e.queue, Passive: true})
	if err == nil || e.predeclared || broker.AsError(err).Code != broker.NotFound {
		return status, err
	}
	return s.channel.DeclareQueue(broker.QueueSpec{Name: e.queue, Durable: true, Arguments: e.queueArguments})
}
