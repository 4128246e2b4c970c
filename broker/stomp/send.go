package stomp

import (
	"slices"
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
	"postern/message"
)

// mostRemembered bounds a session's lists of queues that it has declared.
const mostRemembered = 1024

// A sender is the part of a session that publishes.
type sender struct {
	admitted   bool // the broker had room for this read's messages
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

// A receipt is owed if none of the messages before it fails.
type receipt struct {
	after int // messages
	end   int // of its frame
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
	if !s.admitted {
		if s.admitted = true; s.broker.Congested() != nil {
			if err := s.flush(); err != nil {
				return to, err
			}
			if err := s.link.AwaitBroker(s.broker, nil); err != nil {
				return to, err
			}
		}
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

// propertiesOf returns bytes that are good until the next call.
func (s *session) propertiesOf(frame *wire.Frame) (message.RawProperties, error) {
	p := message.Properties{Headers: s.headers[:0]}
	for i, h := range frame.Headers {
		if slices.ContainsFunc(frame.Headers[:i], func(earlier wire.Header) bool { return earlier.Name == h.Name }) {
			continue
		}
		if err := s.setProperty(&p, h); err != nil {
			return nil, err
		}
	}
	raw, err := p.Append(s.properties[:0])
	clear(p.Headers) // They point into the read buffer.
	if s.headers = p.Headers; err != nil {
		return nil, refuse("Invalid header", "%v", err)
	}
	s.properties = raw
	return raw, nil
}

func (s *session) setProperty(p *message.Properties, h wire.Header) (err error) {
	var n int64
	switch h.Name {
	case "destination", "content-length", "receipt", "transaction":
	case "message-id":
		return refuse("Invalid header", "'message-id' is not allowed on 'SEND'; use 'amqp-message-id'")
	case "persistent":
		if isTrue(h.Value) {
			p.DeliveryMode = message.Persistent
		}
	case "priority":
		n, err = number(h, 8)
		p.Priority, p.Present = uint8(n), p.Present|message.HasPriority
	case "timestamp":
		n, err = number(h, 63)
		p.Timestamp = message.Timestamp(n)
	case "reply-to":
		if p.ReplyTo = h.Value; s.replyQueues[h.Value] != "" {
			p.ReplyTo = s.replyQueues[h.Value]
		}
	default:
		if text := textProperty(p, h.Name); text != nil {
			*text = h.Value
		} else {
			p.Headers = append(p.Headers, message.Field{Name: h.Name, Value: h.Value})
		}
	}
	return err
}

var textProperties = [...]string{"content-type", "content-encoding", "correlation-id", "expiration", "amqp-message-id", "type", "user-id", "app-id"}

func textProperty(p *message.Properties, name string) *string {
	if i := slices.Index(textProperties[:], name); i >= 0 {
		return [...]*string{&p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.Expiration, &p.MessageID, &p.Type, &p.UserID, &p.AppID}[i]
	}
	return nil
}

// noteReceipt has the frame's receipt, if it asks for one, follow the next flush.
func (s *session) noteReceipt(frame *wire.Frame) {
	if id, ok := frame.Lookup("receipt"); ok {
		s.receipts = s.out.appendReceipt(s.receipts, id)
		s.marks = append(s.marks, receipt{s.staged, len(s.receipts)})
	}
}

// flush hands what is staged to the broker.
func (s *session) flush() error {
	outcome, err := s.channel.Flush()
	if s.committing {
		return err
	}
	return s.report(outcome, err)
}

// report sends, once they are due, the receipts that come before any failure.
func (s *session) report(outcome broker.Receipt, err error) error {
	succeeded := outcome.Published
	if len(outcome.Failures) > 0 {
		failure := outcome.Failures[0]
		succeeded, err = failure.Index, describe(failure)
	} else if err != nil {
		succeeded-- // A bad ack came after them, and may have asked for a receipt.
	}
	var owed int
	for _, mark := range s.marks {
		if mark.after <= succeeded {
			owed = mark.end
		}
	}
	// Even with no receipt now, a later one must not overtake this commit.
	if owed > 0 || outcome.Commit != nil {
		s.link.Confirm(outcome.Commit, func(dst []byte) []byte { return append(dst, s.receipts[:owed]...) })
	}
	s.receipts, s.marks, s.staged = s.receipts[:0], s.marks[:0], 0
	if err != nil {
		return asRefusal(err)
	}
	return nil
}

func describe(failure broker.Failure) error {
	if failure.Rejected {
		return refuse("Message rejected", "A full queue refused the message with the key '%s'; other queues may have it", failure.Message.RoutingKey())
	}
	return broker.NotFound.Errorf("no queue '%s'", failure.Message.RoutingKey())
}
