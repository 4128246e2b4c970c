package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unsafe"

	"postern/internal/stream"
	"postern/message"
)

// Limits of a frame's command and headers.
const (
	MaxHead    = 64 << 10
	MaxHeaders = 256
)

// ErrTooLarge is wrapped by the error for a frame over a limit.
var ErrTooLarge = errors.New("frame too large")

var (
	errHeadTooLarge   = fmt.Errorf("%w: the headers are over %d KiB", ErrTooLarge, MaxHead>>10)
	errTooManyHeaders = fmt.Errorf("%w: there are more than %d headers", ErrTooLarge, MaxHeaders)
	errNoColon        = fmt.Errorf("%w: a header has no colon; a blank line must come before the body", message.ErrMalformed)
	errEarlyEnd       = fmt.Errorf("%w: the frame ends before the blank line after its headers", message.ErrMalformed)
	errEscape         = fmt.Errorf(`%w: a header has an undefined escape; write a backslash as \\`, message.ErrMalformed)
	errLength         = fmt.Errorf("%w: content-length is not a number of bytes", message.ErrMalformed)
	errNoEnd          = fmt.Errorf("%w: no NUL follows the content-length bytes of the body; count bytes, not characters", message.ErrMalformed)
)

// A Reader splits a stream into frames. Reading and parsing are separate, so a
// caller can handle all that one read brought and then finish the batch. However
// slowly a frame arrives, each byte is looked at a fixed number of times.
type Reader struct {
	// Version and MaxBody may be changed between frames.
	Version Version
	MaxBody int

	source io.Reader
	buffer stream.Buffer
	frame  Frame
	progress
}

// progress is what is known of a frame that has partly arrived.
type progress struct {
	scanned   int   // bytes that need not be searched again
	lineEnds  []int // of the command and each header
	lineStart int
	body      int // where it starts; 0 until the head is complete
	length    int // from content-length
	hasLength bool
}

// NewReader returns a reader for version 1.0 and no bodies.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Fill reads from the source once. Call it when Next has no frame.
func (r *Reader) Fill() error {
	// The last frame must not keep a buffer that is given back.
	clear(r.frame.Headers[:cap(r.frame.Headers)])
	r.frame.Command, r.frame.Body = "", nil
	return r.buffer.Fill(r.source, r.maxUnit())
}

// Unfinished returns the memory that is held for a frame that has partly arrived.
func (r *Reader) Unfinished() int { return r.buffer.Unfinished(r.maxUnit()) }

func (r *Reader) maxUnit() int { return MaxHead + r.MaxBody + 2 }

// Next returns the next frame, or nil if not all of it is buffered. It does no
// I/O. The frame, its strings too, is valid only until the next call of either
// method. After an error the stream cannot be parsed further.
func (r *Reader) Next() (*Frame, error) {
	if r.scanned == 0 { // Line ends between frames are heart-beats.
		data := r.buffer.Unparsed()
		r.buffer.Consume(len(data) - len(bytes.TrimLeft(data, "\r\n")))
	}
	data := r.buffer.Unparsed()
	if r.body == 0 {
		if err := r.scanHead(data); err != nil || r.body == 0 {
			return nil, err
		}
	}
	end, err := r.findEnd(data)
	if err != nil || end < 0 {
		return nil, err
	}
	err = r.split(data[:end])
	r.buffer.Consume(end + 1)
	r.progress = progress{lineEnds: r.lineEnds[:0]}
	if err != nil {
		return nil, err
	}
	return &r.frame, nil
}

func (r *Reader) scanHead(data []byte) error {
	for data = data[:min(len(data), MaxHead)]; r.body == 0; r.lineStart = r.scanned {
		n := bytes.IndexByte(data[r.scanned:], '\n')
		if n < 0 {
			if bytes.IndexByte(data[r.scanned:], 0) >= 0 {
				return errEarlyEnd
			}
			if r.scanned = len(data); r.scanned == MaxHead {
				return errHeadTooLarge
			}
			return nil
		}
		if bytes.IndexByte(data[r.scanned:r.scanned+n], 0) >= 0 {
			return errEarlyEnd
		}
		r.scanned += n + 1
		if err := r.noteLine(trimReturn(data[r.lineStart : r.scanned-1])); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) noteLine(line []byte) error {
	if len(line) == 0 {
		r.body = r.scanned
		return nil
	}
	if r.lineEnds = append(r.lineEnds, r.scanned-1); len(r.lineEnds) > 1+MaxHeaders {
		return errTooManyHeaders
	}
	if digits, ok := bytes.CutPrefix(line, []byte("content-length:")); ok && !r.hasLength {
		length, err := strconv.ParseUint(view(bytes.TrimSpace(digits)), 10, 63)
		if err != nil {
			return errLength
		} else if length > uint64(r.MaxBody) {
			return r.bodyTooLarge()
		}
		r.length, r.hasLength = int(length), true
	}
	return nil
}

// findEnd returns where the frame's NUL is, or -1 if that has not arrived.
func (r *Reader) findEnd(data []byte) (int, error) {
	if end := r.body + r.length; r.hasLength {
		if end >= len(data) {
			return -1, nil
		} else if data[end] != 0 {
			return -1, errNoEnd
		}
		return end, nil
	}
	data = data[:min(len(data), r.body+r.MaxBody+1)]
	if n := bytes.IndexByte(data[r.scanned:], 0); n >= 0 {
		return r.scanned + n, nil
	}
	if r.scanned = len(data); r.scanned-r.body > r.MaxBody {
		return -1, r.bodyTooLarge()
	}
	return -1, nil
}

func (r *Reader) bodyTooLarge() error {
	return fmt.Errorf("%w: the body is over %d bytes", ErrTooLarge, r.MaxBody)
}

// split takes a whole frame apart, unescaping in place.
func (r *Reader) split(data []byte) error {
	r.frame = Frame{Command: view(trimReturn(data[:r.lineEnds[0]])), Headers: r.frame.Headers[:0], Body: data[r.body:]}
	for i, end := range r.lineEnds[1:] {
		line := trimReturn(data[r.lineEnds[i]+1 : end])
		name, value, found := bytes.Cut(line, []byte{':'})
		if !found {
			return errNoColon
		}
		if r.Version > V10 && bytes.IndexByte(line, '\\') >= 0 {
			if name, value = unescape(name), unescape(value); name == nil || value == nil {
				return errEscape
			}
		}
		r.frame.Headers = append(r.frame.Headers, Header{view(name), view(value)})
	}
	return nil
}

var unescapes = [256]byte{'n': '\n', 'r': '\r', 'c': ':', '\\': '\\'}

// unescape returns nil for an undefined escape.
func unescape(text []byte) []byte {
	plain := text[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' {
			if i++; i == len(text) || unescapes[text[i]] == 0 {
				return nil
			}
			c = unescapes[text[i]]
		}
		plain = append(plain, c)
	}
	return plain
}

func trimReturn(line []byte) []byte { return bytes.TrimSuffix(line, []byte{'\r'}) }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
