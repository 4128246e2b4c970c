package wire

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"postern/internal/stream"
	"postern/message"
)

// readFrames returns copies of the frames before the first error.
func readFrames(source io.Reader, maxFrame int) (frames []Frame, _ error) {
	r := NewReader(source)
	r.SetMaxFrame(maxFrame)
	for {
		frame, err := nextFrame(r)
		if err != nil {
			return frames, err
		}
		frame.Payload = bytes.Clone(frame.Payload)
		frames = append(frames, frame)
	}
}

func nextFrame(r *Reader) (Frame, error) {
	for {
		if frame, ok, err := r.Next(); ok || err != nil {
			return frame, err
		}
		if err := r.Fill(); err != nil {
			return Frame{}, err
		}
	}
}

func encodeFrames(frames ...Frame) (input []byte) {
	for _, frame := range frames {
		var payload []byte
		input, payload = appendFrame(input, frame.Type, frame.Channel, len(frame.Payload))
		copy(payload, frame.Payload)
	}
	return input
}

func bodyFrame(size int) []byte { return encodeFrames(Frame{FrameBody, 1, make([]byte, size)}) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestFramesSurviveAnySplitting(t *testing.T) {
	const maxFrame = 3 * stream.BusySize
	rapid.Check(t, func(t *rapid.T) {
		var want []Frame
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, maxFrame), 1, 20).Draw(t, "sizes") {
			payload := bytes.Repeat([]byte{byte(i), frameEnd, 7}, size/3+1)[:size]
			want = append(want, Frame{byte(i), uint16(size), payload})
		}
		input, reads := bytes.NewReader(encodeFrames(want...)), 0
		limits := append(rapid.SliceOfN(rapid.IntRange(1, maxFrame), 0, 12).Draw(t, "reads"), stream.IdleSize)
		got, err := readFrames(readerFunc(func(p []byte) (int, error) {
			reads++
			return input.Read(p[:min(len(p), limits[reads%len(limits)])])
		}), maxFrame)
		if !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %d of %d frames, or other bytes, then %v", len(got), len(want), err)
		}
	})
}

func TestReaderErrors(t *testing.T) {
	for name, test := range map[string]struct {
		input  []byte
		frames int
		err    error
	}{
		"at the limit":               {bodyFrame(MinFrameMax), 1, io.EOF},
		"refused on its header":      {bodyFrame(MinFrameMax + 1)[:frameHeaderSize], 0, ErrFrameTooLarge},
		"largest size":               {[]byte{3, 0, 1, 255, 255, 255, 255}, 0, ErrFrameTooLarge},
		"wrong end after a good one": {append(AppendHeartbeat(nil), 8, 0, 0, 0, 0, 0, 0, 0), 1, message.ErrMalformed},
	} {
		frames, err := readFrames(iotest.DataErrReader(bytes.NewReader(test.input)), MinFrameMax)
		if len(frames) != test.frames || !errors.Is(err, test.err) {
			t.Errorf("%s: got %d frames and %v", name, len(frames), err)
		}
	}
}

func TestBufferFollowsTraffic(t *testing.T) {
	var input bytes.Buffer
	r := NewReader(&input)
	r.SetMaxFrame(16 << 20)
	send := func(data []byte) {
		input.Write(data)
		for {
			if _, err := nextFrame(r); err != nil {
				return
			}
		}
	}
	expect := func(when string, size int) {
		if r.buffer.Size() != size {
			t.Errorf("%s: the buffer is %d bytes, want %d", when, r.buffer.Size(), size)
		}
	}
	send(bytes.Repeat(bodyFrame(100), 20_000))
	expect("under load", stream.BusySize)
	for range stream.LightReadsToShrink {
		send(AppendHeartbeat(nil))
	}
	expect("after heartbeats", stream.IdleSize)
	send(bodyFrame(16 << 20)[:100])
	expect("after the claim of a large frame", stream.IdleSize)
}

func TestProtocolHeader(t *testing.T) {
	for input, want := range map[string]error{
		ProtocolHeader:         nil,
		"AMQP\x00\x01\x00\x00": ErrProtocolHeader,
		"GET / HTTP/1.1\r\n":   ErrProtocolHeader,
		"AMQP":                 io.EOF,
	} {
		if err := NewReader(iotest.OneByteReader(strings.NewReader(input))).ReadProtocolHeader(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(AppendHeartbeat(bodyFrame(3)))
	f.Fuzz(func(t *testing.T, input []byte) {
		frames, _ := readFrames(bytes.NewReader(input), MinFrameMax)
		trickled, _ := readFrames(iotest.OneByteReader(bytes.NewReader(input)), MinFrameMax)
		if !bytes.HasPrefix(input, encodeFrames(frames...)) || !reflect.DeepEqual(frames, trickled) {
			t.Fatalf("got %v at once and %v byte by byte", frames, trickled)
		}
	})
}
