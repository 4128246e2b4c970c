package gateway

import (
	"encoding/binary"
	"strings"

	"github.com/cespare/xxhash/v2"

	"postern/message"
)

var errKeySyntax = malformed(`the Idempotency-Key opens with a quote, but is not one quoted string with something in it; ` +
	`send it without quotes, or as "key" with \" for a quote and \\ for a backslash`)

// parseKey takes an Idempotency-Key bare, or as the string of RFC 9651 that the
// IETF's draft asks for.
func parseKey(header string) (string, *Problem) {
	key := header
	if quoted, ok := strings.CutPrefix(header, `"`); ok {
		if key, ok = unquote(quoted); !ok || key == "" {
			return "", errKeySyntax
		}
	}
	if len(key) > message.MaxName {
		return "", tooLong("the Idempotency-Key", key)
	}
	return key, nil
}

// unquote reads what follows an opening quote.
func unquote(rest string) (text string, ok bool) {
	var unescaped []byte
	for {
		i := strings.IndexAny(rest, `"\`)
		switch {
		case i < 0:
			return "", false
		case rest[i] == '"':
			return string(unescaped) + rest[:i], i == len(rest)-1
		case i == len(rest)-1 || (rest[i+1] != '"' && rest[i+1] != '\\'):
			return "", false
		}
		unescaped, rest = append(append(unescaped, rest[:i]...), rest[i+1]), rest[i+2:]
	}
}

// fingerprint sums up a message as the caller gave it. It goes to disk, so to
// change how it is made is to refuse the retries that span an upgrade.
//
// What does not encode is left out, since the message is about to be refused.
func (s *sealer) fingerprint(d *draft, properties message.Properties) uint32 {
	// Headers are added up, because a client may list them in another order each time.
	var headers uint64
	for i := range properties.Headers {
		s.properties, _ = properties.Headers[i : i+1].Append(s.properties[:0])
		headers += xxhash.Sum64(s.properties)
	}
	properties.Headers = nil
	text, _ := properties.Append(s.properties[:0])
	for _, part := range [...]string{d.exchange, d.routingKey, d.delay.text} {
		text = append(append(text, byte(len(part))), part...)
	}
	s.properties = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(text, headers), xxhash.Sum64(d.body))
	return uint32(xxhash.Sum64(s.properties))
}
