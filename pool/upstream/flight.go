package upstream

import (
	"bytes"
	"fmt"
	"reflect"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/pool"
)

const keptFlight = 256 // room for more messages is left to the garbage collector

var errStrayReturn = fmt.Errorf("%w: the broker returned a message of the batch, too altered to tell which", pool.ErrUnconfirmed)

// A flight is the messages that a channel has sent and not yet settled. A return
// has no delivery tag, but returns keep their order, so each belongs to the next
// message that looks like it.
type flight struct {
	sent       []sent
	nextReturn int  // no later return is for a message before this
	unmatched  bool // a return looked like none of them
	// blind holds the ids of messages with a BCC header. That header steers a
	// message but is missing from its return.
	blind map[string]bool
}

type sent struct {
	*pool.Publishing
	confirmation *amqp.DeferredConfirmation
	// incompleteAt is a count of bytes written at which the socket has certainly
	// not sent all of the message.
	incompleteAt int64
}

func (f *flight) add(s sent, publishing *amqp.Publishing) {
	f.sent = append(f.sent, s)
	if _, blind := publishing.Headers["BCC"]; blind && s.Mandatory {
		if f.blind == nil {
			f.blind = map[string]bool{}
		}
		f.blind[publishing.MessageId] = true
	}
}

// hasLookalike reports whether this message's return could be taken for that of
// one in flight that is routed differently.
func (f *flight) hasLookalike(publishing *amqp.Publishing) bool { return f.blind[publishing.MessageId] }

func (f *flight) reset() {
	clear(f.sent)
	if *f = (flight{sent: f.sent[:0]}); cap(f.sent) > keptFlight {
		f.sent = nil
	}
}

func (f *flight) noteReturn(returned *amqp.Return) {
	for f.nextReturn < len(f.sent) && !f.unmatched {
		s := f.sent[f.nextReturn]
		f.nextReturn++
		if s.Mandatory && (len(f.sent) == 1 || s.looksLike(returned)) {
			s.Outcome = pool.Unroutable(s.Message)
			return
		}
	}
	f.unmatched = true
}

// doubtUnmatched withdraws the confirms that a stray return may belie.
func (f *flight) doubtUnmatched() {
	if !f.unmatched {
		return
	}
	for _, s := range f.sent {
		if s.Mandatory && s.Outcome == nil {
			s.Outcome = errStrayReturn
		}
	}
}

// looksLike leaves out the timestamp, which RabbitMQ can be set to add, and the
// expiration, which it rewrites.
func (s sent) looksLike(returned *amqp.Return) bool {
	m := s.Message
	if m.RoutingKey() != returned.RoutingKey || m.Exchange() != returned.Exchange || !bytes.Equal(m.Body(), returned.Body) {
		return false
	}
	publishing, _ := toPublishing(m) // it was sent, so it converts
	// RabbitMQ removes the first of these, and can be set to add the others.
	for _, name := range [...]string{"BCC", "timestamp_in_ms", "x-routed-by"} {
		delete(publishing.Headers, name)
		delete(returned.Headers, name)
	}
	return publishing.MessageId == returned.MessageId && publishing.CorrelationId == returned.CorrelationId &&
		publishing.ContentType == returned.ContentType && publishing.ContentEncoding == returned.ContentEncoding &&
		publishing.Type == returned.Type && publishing.AppId == returned.AppId && publishing.UserId == returned.UserId &&
		publishing.ReplyTo == returned.ReplyTo && publishing.Priority == returned.Priority && publishing.DeliveryMode == returned.DeliveryMode &&
		reflect.DeepEqual(fromTable(publishing.Headers), fromTable(returned.Headers))
}
