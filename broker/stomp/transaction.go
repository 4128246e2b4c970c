package stomp

import (
	"strings"

	"postern/broker"
	"postern/broker/stomp/wire"
)

// Limits of a session's open transactions.
const (
	maxTransactions = 1024
	maxUncommitted  = 64 << 20
	// headerMemory is about what a header takes beside its text.
	headerMemory = 48
)

// A transaction is frames that wait for a COMMIT. Several may be open at once,
// among other frames, so the broker sees one only when it is committed.
type transaction struct {
	frames []*wire.Frame
	bytes  int
}

func (s *session) begin(frame *wire.Frame) error {
	name, ok := frame.Lookup("transaction")
	switch {
	case !ok:
		return missingTransaction(frame)
	case s.transactions[name] != nil:
		return nil // As in RabbitMQ.
	case len(s.transactions) == maxTransactions:
		return refuse("Bad transaction", "A session may have at most %d open transactions", maxTransactions)
	case s.transactions == nil:
		s.transactions = map[string]*transaction{}
	}
	t := &transaction{}
	s.transactions[strings.Clone(name)] = t
	return s.charge(t, len(name))
}

func missingTransaction(frame *wire.Frame) error {
	return refuse("Missing transaction", "%q must include a 'transaction' header", frame.Command)
}

func (s *session) transaction(name string) (*transaction, error) {
	if t := s.transactions[name]; t != nil {
		return t, nil
	}
	return nil, refuse("Bad transaction", "Invalid transaction identifier: %.100q", name)
}

// hold keeps a frame, and so its receipt, for the commit.
func (s *session) hold(name string, frame *wire.Frame) error {
	t, err := s.transaction(name)
	if err != nil {
		return err
	}
	size := len(frame.Body) + headerMemory
	for _, h := range frame.Headers {
		size += len(h.Name) + len(h.Value) + headerMemory
	}
	t.frames = append(t.frames, frame.Clone())
	return s.charge(t, size)
}

func (s *session) charge(t *transaction, bytes int) error {
	t.bytes += bytes
	if !s.holdUncommitted(bytes) {
		return refuse("Bad transaction", "%s", broker.ErrUncommitted.Text)
	}
	if s.uncommitted > max(maxUncommitted, 2*s.reader.MaxBody) {
		return refuse("Bad transaction", "The session's open transactions hold more than %d MiB; commit sooner", maxUncommitted>>20)
	}
	return nil
}

func (s *session) holdUncommitted(change int) (fit bool) {
	s.uncommitted += change
	return s.broker.Uncommitted().Change(s.uncommitted-change, s.uncommitted)
}

func (s *session) takeTransaction(frame *wire.Frame) (*transaction, error) {
	name, ok := frame.Lookup("transaction")
	if !ok {
		return nil, missingTransaction(frame)
	}
	t, err := s.transaction(name)
	if err == nil {
		delete(s.transactions, name)
		s.holdUncommitted(-t.bytes)
	}
	return t, err
}

// commit carries a transaction out as one step of the broker's.
func (s *session) commit(frame *wire.Frame) error {
	t, err := s.takeTransaction(frame)
	if err != nil {
		return err
	}
	for _, held := range t.frames {
		if held.Command == "SEND" {
			if _, err := s.prepare(held); err != nil {
				return err
			}
		}
	}
	s.committing = true
	outcome, err := s.channel.Atomically(func() error {
		for _, held := range t.frames {
			if err := s.work(held); err != nil {
				return err
			}
		}
		return nil
	})
	s.committing = false
	return s.report(outcome, err)
}
