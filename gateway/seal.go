package gateway

import (
	"strconv"
	"time"

	"postern/internal/idempotency"
	"postern/message"
	"postern/pool"
)

// A sealer makes messages of the drafts of one request, filling in what the
// caller left out.
type sealer struct {
	now   time.Time
	key   string // the idempotency key, if there is one
	scope idempotency.Key

	// Scratch space, which holds the last message's id until the next.
	id, properties []byte
	headers        message.Table
}

func (s *sealer) recycled() sealer {
	return sealer{id: recycle(s.id), properties: recycle(s.properties)}
}

// seal leaves the draft as it is, so that the lines of a batch can share one.
func (s *sealer) seal(d *draft, index int, p *pool.Publishing) *Problem {
	if len(d.body) > d.options.MaxBody {
		return bodyTooLarge(d.options)
	}
	properties := d.properties
	if problem := s.name(d, index); problem != nil {
		return problem
	}
	properties.MessageID = view(s.id)
	if s.key != "" {
		p.Once = idempotency.Claim{Key: s.scope.At(index), Fingerprint: s.fingerprint(d, properties)}
	}
	if properties.Present&message.HasTimestamp == 0 {
		properties.Timestamp = message.Timestamp(s.now.Unix())
	}
	if len(d.trace) > 0 {
		s.headers = append(append(s.headers[:0], properties.Headers...), d.trace...)
		properties.Headers = s.headers
	}
	encoded, err := properties.Append(s.properties[:0])
	if err != nil {
		return malformed("%v; shorten it", err)
	}
	if s.properties = encoded; len(encoded) > d.options.MaxProperties {
		return propertiesTooLarge(d.options)
	}
	p.Message = message.New(message.Parts{Exchange: d.exchange, RoutingKey: d.routingKey, Properties: encoded, Body: d.body})
	p.Mandatory = d.mandatory
	if d.delay.text != "" {
		p.Due = d.delay.due(s.now)
	}
	return nil
}

// name chooses the message id. One that comes from a key is the same on a retry.
func (s *sealer) name(d *draft, index int) *Problem {
	switch s.id = s.id[:0]; {
	case d.properties.MessageID != "":
		s.id = append(s.id, d.properties.MessageID...)
	case s.key == "":
		s.id = appendMessageID(s.id, s.now)
	case d.batch == single:
		s.id = append(s.id, s.key...)
	default:
		if s.id = strconv.AppendInt(append(append(s.id, s.key...), ':'), int64(index), 10); len(s.id) > message.MaxName {
			return tooLong("the message id, which is the Idempotency-Key and the index,", view(s.id))
		}
	}
	return nil
}
