package mqtt

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const exchange = "amq.topic"

// escapedInKeys are what a topic may hold and a routing key gives a meaning to.
var escapedInKeys = map[string]byte{"%2E": '.', "%2A": '*', "%25": '%'}

// appendKey appends a topic as a routing key, or a filter as a binding key.
func appendKey[T string | []byte](dst []byte, topic T) []byte {
	for i := range len(topic) {
		switch c := topic[i]; c {
		case '/':
			dst = append(dst, '.')
		case '+':
			dst = append(dst, '*')
		case '.', '*', '%':
			dst = appendEscaped(dst, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// appendTopic undoes appendKey. In the key of another protocol's publisher, it
// escapes what a level of a topic cannot hold.
func appendTopic(dst []byte, key string) []byte {
	if key == "" {
		return appendEscaped(dst, 0)
	}
	for i := 0; i < len(key); i++ {
		switch c := key[i]; {
		case c == '.':
			dst = append(dst, '/')
		case c == '%':
			if original, escaped := escapedInKeys[key[i:min(i+3, len(key))]]; escaped {
				c, i = original, i+2
			}
			dst = append(dst, c)
		case c == '/' || c == '+' || c == '#' || c == 0:
			dst = appendEscaped(dst, c)
		case c < utf8.RuneSelf:
			dst = append(dst, c)
		default:
			if _, size := utf8.DecodeRuneInString(key[i:]); size > 1 {
				dst, i = append(dst, key[i:i+size]...), i+size-1
			} else {
				dst = appendEscaped(dst, c)
			}
		}
	}
	return dst
}

func appendEscaped(dst []byte, c byte) []byte { return fmt.Appendf(dst, "%%%02X", c) }

// hiddenFrom reports whether a key starts with $ and a binding key with a
// wildcard, which the exchange lets match and MQTT does not.
func hiddenFrom(bindingKey, key string) bool {
	return strings.HasPrefix(key, "$") && (bindingKey[0] == '*' || bindingKey[0] == '#')
}
