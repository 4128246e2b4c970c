package message

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var sample = Parts{"x", "key", RawProperties("\x10\x00\x02"), RawTable("\x01nV"), []byte("body")}

const sampleWire = "\x01x\x03key\x00\x00\x00\x03\x10\x00\x02\x00\x00\x00\x03\x01nVbody"

// The layout is also the format on disk.
func TestLayout(t *testing.T) {
	m := New(sample)
	if string(m.Wire()) != sampleWire || string(m.Address()) != "\x01x\x03key" {
		t.Errorf("got %q with the address %q", m.Wire(), m.Address())
	}
	for size := range len(sampleWire) - len(sample.Body) {
		if _, err := FromWire([]byte(sampleWire[:size])); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
}

func TestPartsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.Byte())
		want := Parts{names.Draw(t, "exchange"), names.Draw(t, "key"), sample.Properties, data.Draw(t, "annotations"), data.Draw(t, "body")}
		m, err := FromWire(New(want).Wire())
		if err != nil || !reflect.DeepEqual(m.Parts(), want) {
			t.Fatalf("got %+v, %v", m, err)
		}
	})
}

func TestMessageWithoutPropertiesIsStillValidAMQP(t *testing.T) {
	if err := New(Parts{}).Properties().Summarize(new(Summary)); err != nil {
		t.Error(err)
	}
}

func TestAppendingToAPartLeavesTheMessageAlone(t *testing.T) {
	m := New(sample)
	for _, part := range [][]byte{m.Address(), m.Properties(), m.Annotations()} {
		if part = append(part, '!'); string(m.Wire()) != sampleWire {
			t.Fatalf("%q changed the message to %q", part, m.Wire())
		}
	}
}

func TestNewPanicsOnALongName(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a 256-byte routing key was accepted")
		}
	}()
	New(Parts{RoutingKey: strings.Repeat("k", 256)})
}

func TestBuilderMatchesNew(t *testing.T) {
	var b Builder
	rapid.Check(t, func(t *rapid.T) {
		parts := Parts{Exchange: "x", RoutingKey: "key", Properties: sample.Properties}
		size := rapid.IntRange(0, 20*trustedBodySize).Draw(t, "size")
		parts.Body = bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		want := New(parts)
		b.Start(want.Address(), parts.Properties, size)
		for piece := range slices.Chunk(parts.Body, rapid.IntRange(100, 2*trustedBodySize).Draw(t, "piece")) {
			b.Append(piece)
			if size -= len(piece); b.Missing() != size {
				t.Fatalf("%d bytes are missing, want %d", b.Missing(), size)
			}
		}
		got := b.Finish().Wire()
		if !bytes.Equal(got, want.Wire()) {
			t.Fatal("the messages differ")
		}
		// A queue accounts for the length, so hidden capacity would be unbudgeted memory.
		if spare := cap(got) - len(got); spare > 8<<10 {
			t.Fatalf("a message of %d bytes holds on to %d more", len(got), spare)
		}
	})
}

func TestBuilderDoesNotTrustTheClaimedSize(t *testing.T) {
	var b Builder
	b.Start([]byte{0, 0}, sample.Properties, 1<<30)
	for range 100 {
		if limit := 2*trustedBodySize + 9*len(b.wire); cap(b.wire) > limit {
			t.Fatalf("%d bytes are allocated for %d received", cap(b.wire), len(b.wire))
		}
		b.Append(make([]byte, 20_000))
	}
}

func FuzzFromWire(f *testing.F) {
	f.Add([]byte(sampleWire))
	f.Fuzz(func(t *testing.T, wire []byte) {
		m, err := FromWire(wire)
		if err == nil && len(m.Properties()) > 0 && !bytes.Equal(New(m.Parts()).Wire(), wire) {
			t.Fatalf("the parts %+v make another message", m.Parts())
		}
	})
}

func BenchmarkBuilder(b *testing.B) {
	address, body := New(sample).Address(), make([]byte, 16)
	var builder Builder
	b.ReportAllocs()
	for b.Loop() {
		builder.Start(address, sample.Properties, len(body))
		builder.Append(body)
		builder.Finish()
	}
}
