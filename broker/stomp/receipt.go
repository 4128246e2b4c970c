package stomp

import (
	"postern/broker"
	"postern/broker/stomp/wire"
)

// A receipt is owed if none of the messages before it fails.
type receipt struct {
	after int // messages
	end   int // of its frame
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
		succeeded, err = failure.Index, errorOf(failure)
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

func errorOf(failure broker.Failure) error {
	if failure.Rejected {
		return refuse("Message rejected", "A full queue refused the message with the key '%s'; other queues may have it", failure.Message.RoutingKey())
	}
	return broker.NotFound.Errorf("no queue '%s'", failure.Message.RoutingKey())
}
