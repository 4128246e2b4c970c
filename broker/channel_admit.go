package broker

import (
	"fmt"
	"regexp"
	"strconv"

	"postern/broker/internal/erlang"
	"postern/message"
)

const (
	headerCC  = "CC"
	headerBCC = "BCC"
)

// admit checks the properties, and returns the message as consumers will see it.
func (ch *Channel) admit(m message.Message, summary *message.Summary) (_ message.Message, err error) {
	if err := summary.Headers.Validate(); err != nil {
		return m, FrameError.Errorf("the headers are %v", err)
	}
	if summary.ReplyTo == DirectReplyTo {
		if m, err = ch.withReplyAddress(m); err != nil {
			return m, err
		}
	}
	if summary.Present&message.HasExpiration != 0 {
		if complaint := checkExpiration(summary.Expiration); complaint != "" {
			return m, PreconditionFailed.Errorf("invalid expiration '%s': %s", summary.Expiration, complaint)
		}
	}
	for _, header := range [...]string{headerCC, headerBCC} {
		keys, present := summary.Headers.Get(header)
		if _, isArray := keys.([]any); present && !isArray {
			return m, PreconditionFailed.Errorf("invalid message: {unacceptable_type_in_header,%q,%s}", header, erlang.TypeName(keys))
		}
		if present && header == headerBCC {
			d := draftOf(m)
			d.Headers = d.Headers.Without(headerBCC)
			d.annotate(headerBCC, keys)
			m = d.message()
		}
	}
	return m, nil
}

var leadingInteger = regexp.MustCompile(`^[+-]?[0-9]+`)

func checkExpiration(text string) (complaint string) {
	ttl, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return checkTTL(ttl)
	}
	switch number := leadingInteger.FindString(text); {
	case number == "":
		return "no_integer"
	case number != text:
		return fmt.Sprintf("{leftover_string,%q}", text[len(number):])
	case ttl < 0:
		return "{value_negative," + text + "}"
	}
	return "{value_too_large," + text + "}"
}
