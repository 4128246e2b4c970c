package wire

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"postern/internal/rope"
	"postern/message"
)

var persistent = message.RawProperties{0x10, 0, 2}

func TestDeliveryAgreesWithTheGeneralCodec(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		deliver := drawMethod(t, IDBasicDeliver).(*BasicDeliver)
		const room = MinFrameMax - FrameOverhead
		size := rapid.OneOf(rapid.IntRange(0, 3*room), rapid.IntRange(room-1, room+1)).Draw(t, "size")
		body := bytes.Repeat([]byte("0123456"), size)[:size]
		m := message.New(message.Parts{
			Exchange: deliver.Exchange, RoutingKey: deliver.RoutingKey,
			Properties: persistent, Annotations: message.RawTable("\x01nV"), Body: body,
		})

		want := AppendMethod([]byte("before"), 513, deliver)
		header := append([]byte{0, 60, 0, 0, 0, 0, 0, 0, 0, 0, byte(size >> 8), byte(size)}, persistent...)
		want = append(want, encodeFrames(Frame{FrameHeader, 513, header})...)
		for pieces := bytes.NewBuffer(body); pieces.Len() > 0; {
			want = append(want, encodeFrames(Frame{FrameBody, 513, pieces.Next(room)})...)
		}
		used := bytes.Repeat([]byte("before"), 200)[:len("before")]
		method := AppendDeliver(used, 513, deliver.ConsumerTag, deliver.DeliveryTag, deliver.Redelivered, m)
		if got := AppendContent(method, 513, m, MinFrameMax); !bytes.Equal(got, want) {
			t.Fatalf("got  %x\nwant %x", got, want)
		}
		var lent rope.Rope
		lent.Bytes = LendContent(method, 513, m, MinFrameMax, func(dst, piece []byte) { lent.Insert(len(dst), piece) })
		if got := bytes.Join(slices.Collect(lent.Pieces()), nil); !bytes.Equal(got, want) {
			t.Fatalf("lent %x\nwant %x", got, want)
		}
		if n, properties, err := ParseContentHeader(header); n != uint64(size) || !bytes.Equal(properties, persistent) || err != nil {
			t.Fatalf("the header parsed as %d, %x, %v", n, properties, err)
		}
	})
}

func TestAckAgreesWithTheGeneralCodec(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ack := drawMethod(t, IDBasicAck).(*BasicAck)
		if got, want := AppendAck(nil, 513, ack.DeliveryTag, ack.Multiple), AppendMethod(nil, 513, ack); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func FuzzParseContentHeader(f *testing.F) {
	f.Add([]byte("\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00"))
	f.Add([]byte("\x00\x32\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00"))
	f.Add([]byte("\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		d := decoder{rest: payload}
		class, _, wantSize := d.u16(), d.u16(), d.u64()
		valid := d.err == nil && class == 60 && len(d.rest) >= 2
		size, properties, err := ParseContentHeader(payload)
		if (err == nil) != valid || valid && (size != wantSize || !bytes.Equal(properties, d.rest)) {
			t.Fatalf("got %d, %x, %v", size, properties, err)
		}
	})
}

var small = message.New(message.Parts{RoutingKey: "jobs", Properties: persistent, Body: make([]byte, 16)})

// BenchmarkReadPublish takes the three frames of a 16-byte message off a stream.
func BenchmarkReadPublish(b *testing.B) {
	one := AppendContent(AppendMethod(nil, 1, &BasicPublish{RoutingKey: "jobs"}), 1, small, MinFrameMax)
	stream, offset := bytes.Repeat(one, 10_000), 0
	r := NewReader(readerFunc(func(p []byte) (int, error) {
		n := copy(p, stream[offset:])
		offset = (offset + n) % len(stream)
		return n, nil
	}))
	b.ReportAllocs()
	for frames := 0; frames < 3*b.N; frames++ {
		frame, ok, err := r.Next()
		switch {
		case !ok:
			frames--
			err = r.Fill()
		case frame.Type == FrameMethod:
			_, _, _, err = ParsePublish(frame.Payload)
		case frame.Type == FrameHeader:
			_, _, err = ParseContentHeader(frame.Payload)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAppendDeliver(b *testing.B) {
	out := make([]byte, 0, 1024)
	b.ReportAllocs()
	for b.Loop() {
		out = AppendContent(AppendDeliver(out[:0], 1, "amq.ctag-0123456789abcdefghijkl", 7, false, small), 1, small, MinFrameMax)
	}
}

func BenchmarkAppendAck(b *testing.B) {
	out := make([]byte, 0, 1024)
	b.ReportAllocs()
	for b.Loop() {
		out = AppendAck(out[:0], 1, 7, true)
	}
}
