package broker

import (
	"postern/message"
)

// A destiny is what must be known of a message that is routed later than it was
// published. It waits with the message, in its annotations.
type destiny struct {
	mandatory bool   // park it if it reaches no queue
	outbox    bool   // another broker routes it
	exchange  string // routes it, if that is not the one it was published to
}

const (
	annotationMandatory = "mandatory"
	annotationOutbox    = "outbox"
	annotationExchange  = "exchange"
)

// IsMandatory reports whether a message in an outbox must reach a queue.
func IsMandatory(m message.Message) bool { return destinyOf(m).mandatory }

// BlindCopies returns the BCC header that a message was published with, or nil.
func BlindCopies(m message.Message) []any {
	keys, _ := m.Annotations().Get(headerBCC)
	return as[[]any](keys)
}

func destinyOf(m message.Message) (d destiny) {
	annotations := m.Annotations()
	_, d.mandatory = annotations.Get(annotationMandatory)
	_, d.outbox = annotations.Get(annotationOutbox)
	exchange, _ := annotations.Get(annotationExchange)
	d.exchange = as[string](exchange)
	return d
}

// withDestiny replaces a message's destiny; the zero destiny removes it.
func withDestiny(m message.Message, d destiny) message.Message {
	if destinyOf(m) == d {
		return m
	}
	changed := draftOf(m)
	changed.Annotations = changed.Annotations.Without(annotationMandatory, annotationOutbox, annotationExchange)
	if d.mandatory {
		changed.annotate(annotationMandatory, nil)
	}
	if d.outbox {
		changed.annotate(annotationOutbox, nil)
	}
	if d.exchange != "" {
		changed.annotate(annotationExchange, d.exchange)
	}
	return message.New(changed.Parts)
}
