// Package wire is the STOMP 1.0, 1.1 and 1.2 codec, for servers and clients
// alike. It knows no command and keeps no protocol state but the version.
// Errors about bytes that do not parse wrap [message.ErrMalformed].
package wire

import (
	"strconv"
	"strings"
)

// A Version decides how headers are escaped.
type Version uint8

// The versions. CONNECT and CONNECTED frames are always as in 1.0.
const (
	V10 Version = iota // no escapes
	V11                // \n, \c and \\
	V12                // \r too
)

func (v Version) String() string { return [...]string{"1.0", "1.1", "1.2"}[v] }

// A Frame is a command, headers and a body.
type Frame struct {
	Command string
	Headers []Header // in order, repeats included
	Body    []byte
}

// A Header is a name and a value, unescaped.
type Header struct{ Name, Value string }

// Lookup returns the first header of this name, which is the one that counts.
func (f *Frame) Lookup(name string) (value string, ok bool) {
	for i := range f.Headers {
		if f.Headers[i].Name == name {
			return f.Headers[i].Value, true
		}
	}
	return "", false
}

// Get is Lookup for a header that is as good as absent when it is empty.
func (f *Frame) Get(name string) string {
	value, _ := f.Lookup(name)
	return value
}

// Clone returns a frame that shares no memory with f.
func (f *Frame) Clone() *Frame {
	clone := &Frame{Command: strings.Clone(f.Command), Body: append([]byte(nil), f.Body...)}
	for _, h := range f.Headers {
		clone.Headers = append(clone.Headers, Header{strings.Clone(h.Name), strings.Clone(h.Value)})
	}
	return clone
}

// Append appends a whole frame.
func (v Version) Append(dst []byte, f *Frame) []byte {
	dst = AppendCommand(dst, f.Command)
	for _, h := range f.Headers {
		dst = v.AppendHeader(dst, h.Name, h.Value)
	}
	return AppendBody(dst, f.Body)
}

// AppendCommand begins a frame.
func AppendCommand(dst []byte, command string) []byte { return append(append(dst, command...), '\n') }

// AppendHeader appends a header whose value is the parts in a row.
func (v Version) AppendHeader(dst []byte, name string, parts ...string) []byte {
	dst = append(v.appendEscaped(dst, name, true), ':')
	for _, part := range parts {
		dst = v.appendEscaped(dst, part, false)
	}
	return append(dst, '\n')
}

// AppendBody ends a frame, with a content-length unless the body is empty.
func AppendBody(dst, body []byte) []byte {
	if len(body) > 0 {
		dst = append(strconv.AppendInt(append(dst, "content-length:"...), int64(len(body)), 10), '\n')
	}
	return append(append(append(dst, '\n'), body...), 0, '\n')
}

// escapes gives the letter that stands for a byte after a backslash. STOMP has
// none for NUL, which many clients take for a frame's end, so it goes as a space.
var escapes = [256]byte{'\n': 'n', '\r': 'r', ':': 'c', '\\': '\\', 0: ' '}

// appendEscaped escapes a line feed in 1.0 too: better an escape that the client
// shows than a header that a publisher has forged.
func (v Version) appendEscaped(dst []byte, text string, isName bool) []byte {
	start := 0
	for i := range len(text) {
		c := text[i]
		if escapes[c] == 0 || c == '\r' && v < V12 || v == V10 && (c == '\\' || c == ':' && !isName) {
			continue
		}
		if dst = append(dst, text[start:i]...); c != 0 {
			dst = append(dst, '\\')
		}
		dst, start = append(dst, escapes[c]), i+1
	}
	return append(dst, text[start:]...)
}
