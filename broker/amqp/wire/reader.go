package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"postern/internal/stream"
	"postern/message"
)

var (
	// ErrProtocolHeader means that the peer does not speak AMQP 0-9-1.
	ErrProtocolHeader = errors.New("not an AMQP 0-9-1 protocol header")
	// ErrFrameTooLarge is wrapped by the error for a frame over the limit.
	ErrFrameTooLarge = errors.New("frame too large")

	errFrameEnd = fmt.Errorf("%w: a frame does not end in 0xCE", message.ErrMalformed)
)

// A Reader splits a stream into frames. Reading and parsing are separate, so a
// caller can handle all that one read brought and then finish the batch:
//
//	for r.Fill() == nil {
//		for frame, ok, err := r.Next(); ok; frame, ok, err = r.Next() { ... }
//	}
//
// Its buffer follows the bytes that arrive, never the size a frame claims.
type Reader struct {
	source   io.Reader
	buffer   stream.Buffer
	maxFrame uint64
}

// NewReader returns a reader whose frame limit is MinFrameMax.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, maxFrame: MinFrameMax}
}

// SetMaxFrame sets the limit to an agreed frame_max, which must be positive.
// Like RabbitMQ, it holds only the payload to it: some clients forget the overhead.
func (r *Reader) SetMaxFrame(n int) { r.maxFrame = uint64(n) }

// ReadProtocolHeader reads until it can consume the client's first 8 bytes.
func (r *Reader) ReadProtocolHeader() error {
	for len(r.buffer.Unparsed()) < len(ProtocolHeader) {
		if err := r.Fill(); err != nil {
			return err
		}
	}
	if string(r.buffer.Unparsed()[:len(ProtocolHeader)]) != ProtocolHeader {
		return ErrProtocolHeader
	}
	r.buffer.Consume(len(ProtocolHeader))
	return nil
}

// Next returns the next frame if all of it is buffered, and does no I/O. The
// payload is valid until the next Fill. The frame's type is not checked. After
// an error the stream cannot be parsed further.
func (r *Reader) Next() (Frame, bool, error) {
	b := r.buffer.Unparsed()
	if len(b) < frameHeaderSize {
		return Frame{}, false, nil
	}
	size := uint64(binary.BigEndian.Uint32(b[3:]))
	if size > r.maxFrame {
		return Frame{}, false, r.tooLarge(size)
	}
	end := frameHeaderSize + size
	if end >= uint64(len(b)) {
		return Frame{}, false, nil
	}
	if b[end] != frameEnd {
		return Frame{}, false, errFrameEnd
	}
	r.buffer.Consume(int(end) + 1)
	return Frame{b[0], binary.BigEndian.Uint16(b[1:]), b[frameHeaderSize:end:end]}, true, nil
}

func (r *Reader) tooLarge(size uint64) error {
	return fmt.Errorf("%w: %d bytes, and frame_max is %d", ErrFrameTooLarge, size+FrameOverhead, r.maxFrame)
}

// Unfinished returns the memory that is held for a frame that has partly arrived.
func (r *Reader) Unfinished() int { return r.buffer.Unfinished(r.maxUnit()) }

func (r *Reader) maxUnit() int { return int(r.maxFrame + FrameOverhead) }

// Fill reads from the source once. Call it when Next has no frame.
func (r *Reader) Fill() error { return r.buffer.Fill(r.source, r.maxUnit()) }
