package stomp

import (
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
	"postern/message"
)

// mostRemembered bounds a session's lists of queues that it has declared.
const mostRemembered = 1024

// A sender is the part of a session that publishes.
type sender struct {
	committing bool // a transaction is being staged, so nothing is answered yet
	staged     int  // messages since the last flush

	receipts []byte    // frames that wait for the flush
	marks    []receipt // one for each

	declared        map[string]bool // queues that were there at this version of the topology
	declaredVersion uint64
	replyQueues     map[string]string // by their /temp-queue/ names

	headers    message.Table
	properties []byte
}

func (s *session) send(frame *wire.Frame) error {
	to, err := s.prepare(frame)
	if err != nil {
		return err
	}
	properties, err := s.propertiesOf(frame)
	if err != nil {
		return err
	}
	m := message.New(message.Parts{Exchange: to.exchange, RoutingKey: to.key, Properties: properties, Body: frame.Body})
	// A queue that is named must get it. A topic may have no subscriber, and whoever
	// asked for a reply may have left.
	if err := s.channel.Publish(m, to.prefix == prefixQueue || to.prefix == prefixExisting); err != nil {
		return err
	}
	s.staged++
	return nil
}

// prepare does all that must come before a SEND and cannot be staged.
func (s *session) prepare(frame *wire.Frame) (destination, error) {
	to, err := destinationOf(frame)
	if err != nil || s.committing {
		return to, err
	}
	if err := s.link.Admit(s.broker, s.flush, nil); err != nil {
		return to, err
	}
	if to.prefix == prefixQueue {
		if err := s.ensureQueue(frame, to.key); err != nil {
			return to, err
		}
	}
	if replyTo := frame.Get("reply-to"); strings.HasPrefix(replyTo, prefixTemp) && s.replyQueues[replyTo] == "" {
		err = s.openReplyQueue(strings.Clone(replyTo))
	}
	return to, err
}

// ensureQueue declares a queue on first use, and again if it has been deleted.
func (s *session) ensureQueue(frame *wire.Frame, name string) error {
	version := s.channel.TopologyVersion()
	current, known := s.declared[name]
	if version == s.declaredVersion && current {
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	if s.declared == nil || len(s.declared) == mostRemembered {
		s.declared = map[string]bool{}
	}
	if version != s.declaredVersion {
		for each := range s.declared {
			s.declared[each] = false
		}
	}
	spec, err := queueSpec(frame, broker.QueueSpec{Name: name, Durable: true, Passive: known})
	if err != nil {
		return err
	}
	if _, err = s.channel.DeclareQueue(spec); err != nil && known {
		spec.Passive = false
		_, err = s.channel.DeclareQueue(spec)
	}
	s.declared[spec.Name], s.declaredVersion = err == nil, version
	return err
}

func (s *session) openReplyQueue(name string) error {
	if len(s.replyQueues) == mostRemembered {
		return refuse("Invalid header", "A session may have at most %d temporary queues; use one for many replies", mostRemembered)
	}
	if err := s.flush(); err != nil {
		return err
	}
	queue, err := s.channel.DeclareQueue(broker.QueueSpec{Exclusive: true, AutoDelete: true})
	if err == nil {
		_, err = s.channel.Consume(broker.ConsumerSpec{Queue: queue.Name, Tag: tagOfID + name, NoAck: true})
	}
	if s.replyQueues == nil {
		s.replyQueues = map[string]string{}
	}
	s.replyQueues[name] = queue.Name
	return err
}
