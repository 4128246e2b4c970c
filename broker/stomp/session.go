// Package stomp is the broker's STOMP 1.0, 1.1 and 1.2 front end, with RabbitMQ's
// destinations. It turns frames into calls on one broker channel, and has no
// rules of its own about queues, routing or permissions.
package stomp

import (
	"cmp"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/frontend"
	"postern/broker/stomp/wire"
)

// Config configures a server.
type Config struct {
	Logger *zap.Logger
}

// NewServer returns a server that listens nowhere yet.
func NewServer(b *broker.Broker, config Config) *frontend.Server {
	return frontend.NewServer(func(link *frontend.Link) {
		s := &session{broker: b, link: link, reader: wire.NewReader(link)}
		s.serve()
	}, cmp.Or(config.Logger, zap.NewNop()))
}

// silentIntervals of the client's heart-beat mean that it is gone.
const silentIntervals = 3

var errGoodbye = errors.New("disconnected in good order")

// A session belongs to its connection's reader goroutine.
type session struct {
	broker  *broker.Broker
	link    *frontend.Link
	reader  *wire.Reader
	out     encoder // fixed once the client has logged in
	channel *broker.Channel
	silence time.Duration // that ends the connection; 0 for none

	sender
	subscriptions map[string]*subscription // by consumer tag
	transactions  map[string]*transaction
	uncommitted   int // bytes in all of those
}

func (s *session) serve() {
	err := s.connect()
	if err == nil {
		err = s.readFrames()
		// Whatever the end, what arrived whole before it counts, and its fault is the earlier.
		err = cmp.Or(s.flush(), err)
	}
	s.transactions = nil
	s.holdUncommitted(-s.uncommitted)
	evicted := s.link.Session() != nil && !s.link.Session().Close()
	switch r, toBeTold := errors.AsType[*refusal](err); {
	case evicted: // The writer says why.
	case toBeTold:
		s.link.Log().Info("closing a STOMP connection", zap.Error(r))
		s.link.Confirm(nil, func(dst []byte) []byte { return s.out.appendError(dst, r) })
	case errors.Is(err, errGoodbye):
		s.link.Drain()
		return
	case !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed):
		s.link.Log().Info("lost a STOMP connection", zap.Error(err))
		return
	}
	s.link.HangUpSoon()
	s.link.Drain()
	s.link.Linger()
}

func (s *session) readFrames() error {
	for {
		frame, err := s.reader.Next()
		switch {
		case err != nil:
			err = unreadable(err)
		case frame != nil:
			s.link.Finished()
			err = blame(frame, s.handle(frame))
		default:
			err = s.nextRead()
		}
		if err != nil {
			return err
		}
	}
}

// nextRead finishes one read's batch and waits for the next.
func (s *session) nextRead() error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.link.BeforeRead(s.silence, s.reader.Unfinished()); err != nil {
		return err
	}
	err := s.reader.Fill()
	if errors.Is(err, frontend.ErrStalled) {
		return asRefusal(err)
	}
	return err
}

func (s *session) handle(frame *wire.Frame) error {
	switch frame.Command {
	case "SEND", "ACK", "NACK":
		if name, ok := frame.Lookup("transaction"); ok {
			return s.hold(name, frame)
		}
		return s.work(frame)
	}
	// All else must see what came before it.
	if err := s.flush(); err != nil {
		return err
	}
	var err error
	switch frame.Command {
	case "SUBSCRIBE":
		return s.subscribe(frame)
	case "UNSUBSCRIBE":
		err = s.unsubscribe(frame)
	case "BEGIN":
		err = s.begin(frame)
	case "COMMIT":
		err = s.commit(frame)
	case "ABORT":
		_, err = s.takeTransaction(frame)
	case "DISCONNECT":
		s.link.Session().Close() // Its receipt says that all is given back.
		s.noteReceipt(frame)
		return cmp.Or(s.flush(), errGoodbye)
	case "CONNECT", "STOMP":
		err = refuse("Bad CONNECT", "The session is already connected")
	default:
		err = refuse("Bad command", "Could not interpret command %.40q", frame.Command)
	}
	if err == nil {
		s.noteReceipt(frame)
	}
	return err
}

// work carries out a frame that may be part of a transaction.
func (s *session) work(frame *wire.Frame) (err error) {
	if frame.Command == "SEND" {
		err = s.send(frame)
	} else {
		err = s.settle(frame)
	}
	if err == nil {
		s.noteReceipt(frame)
	}
	return err
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }
