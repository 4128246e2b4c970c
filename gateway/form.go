package gateway

import (
	"bytes"
	"iter"
	"unsafe"
)

// formFields yields the fields of a URL-encoded form, decoding them in place. It
// follows the WHATWG URL standard, in which ";" and a stray "%" are literal,
// whereas net/url drops such a field. Bytes that are not UTF-8 stay as they are.
func formFields(form []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := form; len(rest) > 0; {
			var field []byte
			if field, rest, _ = bytes.Cut(rest, []byte("&")); len(field) == 0 {
				continue
			}
			name, value, _ := bytes.Cut(field, []byte("="))
			if !yield(unescape(name), unescape(value)) {
				return
			}
		}
	}
}

func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '%') < 0 && bytes.IndexByte(text, '+') < 0 {
		return text
	}
	length := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '+' {
			c = ' '
		} else if c == '%' && i+2 < len(text) {
			if high, low := hexDigit(text[i+1]), hexDigit(text[i+2]); high|low < 16 {
				c = high<<4 | low
				i += 2
			}
		}
		text[length] = c
		length++
	}
	return text[:length]
}

// hexDigit returns the value of a hexadecimal digit, and 16 for any other byte.
func hexDigit(c byte) byte {
	if c-'0' < 10 {
		return c - '0'
	}
	if letter := (c | 0x20) - 'a'; letter < 6 {
		return letter + 10
	}
	return 16
}

// view returns b as a string that is good for as long as b stays unchanged.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
