package message

import (
	"encoding/binary"
	"fmt"
)

var (
	errTruncated = fmt.Errorf("%w: a length runs past the end of the data", ErrMalformed)
	errTooDeep   = fmt.Errorf("%w: tables and arrays nest more than %d deep", ErrMalformed, MaxDepth)
)

// A reader consumes AMQP's primitive types. After its first error it yields
// zero values, so a caller checks once, at the end.
type reader struct {
	data []byte
	at   int // An offset, as moving a slice would cost a write barrier.
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

func (r *reader) more() bool { return r.at < len(r.data) }

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.at) {
		r.fail(errTruncated)
		return nil
	}
	from := r.at
	r.at += int(n)
	return r.data[from:r.at:r.at]
}

// uint reads a big-endian integer of size bytes.
func (r *reader) uint(size uint64) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) short() []byte { return r.take(r.uint(1)) }
func (r *reader) long() []byte  { return r.take(r.uint(4)) }

func appendShort(dst []byte, s string) []byte {
	return append(append(dst, byte(len(s))), s...)
}

func appendLong[T ~string | ~[]byte](dst []byte, s T) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(s))), s...)
}

// appendSized appends what fill appends, after its 4-byte length.
func appendSized(dst []byte, fill func([]byte) ([]byte, error)) ([]byte, error) {
	start := len(dst) + 4
	dst, err := fill(append(dst, 0, 0, 0, 0))
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nil
}
