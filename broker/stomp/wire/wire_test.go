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

	"postern/message"
)

func readAll(source io.Reader, version Version) (frames []*Frame, err error) {
	r := NewReader(source)
	r.Version, r.MaxBody = version, 100
	for err == nil {
		var frame *Frame
		if frame, err = r.Next(); frame != nil {
			frames = append(frames, frame.Clone())
		} else if err == nil {
			err = r.Fill()
		}
	}
	return frames, err
}

func TestFramesRoundTrip(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab:\\\r\né ")), 0, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := &Frame{Command: "SEND", Body: rapid.SliceOfN(rapid.Byte(), 1, 100).Draw(t, "body")}
		for range rapid.IntRange(1, 5).Draw(t, "headers") {
			want.Headers = append(want.Headers, Header{text.Draw(t, "name"), text.Draw(t, "value")})
		}
		frames, _ := readAll(iotest.OneByteReader(bytes.NewReader(V12.Append(V12.Append(nil, want), want))), V12)
		if len(frames) != 2 {
			t.Fatalf("got %d frames", len(frames))
		}
		if frames[1].Headers = frames[1].Headers[:len(want.Headers)]; !reflect.DeepEqual(frames[1], want) {
			t.Fatalf("got %q, want %q", frames[1], want)
		}
	})
}

func TestFormsThatClientsSend(t *testing.T) {
	want := &Frame{Command: "SEND", Headers: []Header{{"a", `b:c\d`}}, Body: []byte("hi\n")}
	for _, test := range []struct {
		version Version
		stream  string
	}{
		{V10, "SEND\na:b:c\\d\n\nhi\n\x00"},
		{V11, "\n\nSEND\na:b\\cc\\\\d\n\nhi\n\x00\n"},
		{V12, "\r\nSEND\r\na:b:c\\\\d\r\n\r\nhi\n\x00\r\n"},
	} {
		if frames, _ := readAll(strings.NewReader(test.stream), test.version); len(frames) != 1 || !reflect.DeepEqual(frames[0], want) {
			t.Errorf("%q gave %+v", test.stream, frames)
		}
	}
}

func TestRefusals(t *testing.T) {
	for stream, want := range map[string]error{
		"SEND\nno colon\n\n\x00":                         errNoColon,
		"SEND\na:b\n\x00":                                errEarlyEnd,
		"SEND\na:\\t\n\n\x00":                            errEscape,
		"SEND\ncontent-length:-1\n\n\x00":                errLength,
		"SEND\ncontent-length:1\n\né\x00":                errNoEnd,
		"SEND\ncontent-length:101\n":                     ErrTooLarge,
		"SEND\n\n" + strings.Repeat("x", 101):            ErrTooLarge,
		"SEND\n" + strings.Repeat("x", MaxHead):          errHeadTooLarge,
		"SEND\n" + strings.Repeat("a:b\n", MaxHeaders+1): errTooManyHeaders,
	} {
		if _, err := readAll(strings.NewReader(stream), V12); !errors.Is(err, want) {
			t.Errorf("%.30q gave %v, want %v", stream, err, want)
		}
	}
}

func TestNoValueForgesAHeader(t *testing.T) {
	for _, version := range []Version{V10, V11, V12} {
		stream := version.Append(nil, &Frame{Command: "MESSAGE", Headers: []Header{{"a:b", "c\nforged:1\n\n\x00"}}})
		if frames, _ := readAll(bytes.NewReader(stream), version); len(frames) != 1 || len(frames[0].Headers) != 1 || frames[0].Get("a") != "" {
			t.Errorf("%v: %q reads as %+v", version, stream, frames)
		}
	}
}

// FuzzReader checks that the way a stream is cut makes no difference.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\nSEND\r\na\\c:b\\n\ncontent-length:2\n\n\x00a\x00\nACK\n\nbody\x00"), uint8(V12))
	f.Fuzz(func(t *testing.T, stream []byte, version uint8) {
		whole, err := readAll(bytes.NewReader(stream), Version(version%3))
		cut, cutErr := readAll(iotest.OneByteReader(bytes.NewReader(stream)), Version(version%3))
		if !reflect.DeepEqual(whole, cut) || err.Error() != cutErr.Error() {
			t.Fatalf("whole: %+v, %v; cut: %+v, %v", whole, err, cut, cutErr)
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, ErrTooLarge) && !errors.Is(err, message.ErrMalformed) {
			t.Fatal(err)
		}
	})
}
