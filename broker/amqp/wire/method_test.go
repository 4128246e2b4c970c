package wire

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"postern/message"
)

var allIDs = slices.Sorted(maps.Keys(definitions))

var names = rapid.StringN(0, -1, message.MaxName)

// drawMethod fills in every field of a method.
func drawMethod(t *rapid.T, id ID) Method {
	m := definitions[id].blank()
	for field, value := range reflect.ValueOf(m).Elem().Fields() {
		switch value.Kind() {
		case reflect.Bool:
			value.SetBool(rapid.Bool().Draw(t, field.Name))
		case reflect.String:
			value.SetString(names.Draw(t, field.Name))
		case reflect.Slice:
			var table message.Table
			for _, name := range rapid.SliceOfN(names, 0, 3).Draw(t, field.Name) {
				table = append(table, message.Field{Name: name, Value: []any{name, int16(len(name))}})
			}
			value.Set(reflect.ValueOf(table))
		default:
			value.SetUint(rapid.Uint64().Draw(t, field.Name))
		}
	}
	return m
}

func payloadOf(m Method) []byte {
	frame := AppendMethod(nil, 0, m)
	return frame[frameHeaderSize : len(frame)-1]
}

func TestEveryMethodRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, id := range allIDs {
			want, channel := drawMethod(t, id), rapid.Uint16().Draw(t, "channel")
			encoded := AppendMethod([]byte("before"), channel, want)
			frames, _ := readFrames(bytes.NewReader(encoded[len("before"):]), 1<<20)
			if len(frames) != 1 || frames[0].Type != FrameMethod || frames[0].Channel != channel || PeekID(frames[0].Payload) != id {
				t.Fatalf("%v was framed as %v", id, frames)
			}
			got, err := Decode(frames[0].Payload)
			clear(frames[0].Payload)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
		}
	})
}

func TestPayloadOfTheWrongSizeIsMalformed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		payload := payloadOf(drawMethod(t, rapid.SampledFrom(allIDs).Draw(t, "id")))
		short := payload[:rapid.IntRange(0, len(payload)-1).Draw(t, "size")]
		for _, bad := range [][]byte{short, append(payload, 0)} {
			if _, err := Decode(bad); !errors.Is(err, message.ErrMalformed) {
				t.Fatalf("%x: got %v", bad, err)
			}
		}
	})
}

func TestIDs(t *testing.T) {
	if id := IDExchangeUnbindOK; id.Class() != 40 || id.Method() != 51 || id.String() != "exchange.unbind-ok" {
		t.Errorf("got %d.%d, %v", id.Class(), id.Method(), id)
	}
	if _, err := Decode([]byte{0, 60, 0, 99}); !errors.Is(err, ErrUnknownMethod) || err.Error() != "unknown method 60.99" {
		t.Errorf("got %v", err)
	}
}

func TestLongReplyTextIsCut(t *testing.T) {
	a := strings.Repeat("a", 251)
	for text, want := range map[string]string{
		a + "bcde":                  a + "bcde",
		a + "bcdef":                 a + "b...",
		a + "😀😀":                    a + "...",
		a[:249] + "😀😀":              a[:249] + "...",
		strings.Repeat("\x80", 300): strings.Repeat("\x80", 249) + "...",
	} {
		m, err := Decode(payloadOf(&ChannelClose{ReplyText: text}))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.(*ChannelClose).ReplyText; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatCannotBeEncodedPanics(t *testing.T) {
	for _, m := range []Method{
		&QueueDeclare{Queue: strings.Repeat("q", 256)},
		&QueueDeclare{Arguments: message.Table{{Name: "n", Value: 1}}},
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%+v was encoded", m)
				}
			}()
			AppendMethod(nil, 1, m)
		}()
	}
}

// FuzzDecode also holds the fast parsers to the general one.
func FuzzDecode(f *testing.F) {
	for _, id := range allIDs {
		f.Add(payloadOf(rapid.Custom(func(t *rapid.T) Method {
			rapid.Bool().Draw(t, "rapid insists on a draw")
			return drawMethod(t, id)
		}).Example(1)))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, err := Decode(payload)
		if fast, ok := decodeFast(payload); ok && !reflect.DeepEqual(fast, m) {
			t.Fatalf("the fast path gave %+v, Decode %+v", fast, m)
		}
		if err != nil {
			return
		}
		encoded := payloadOf(m)
		again, err := Decode(encoded)
		if err != nil || !bytes.Equal(payloadOf(again), encoded) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}

// decodeFast returns nil for a payload that its fast parser refuses.
func decodeFast(payload []byte) (_ Method, hasFastParser bool) {
	address, mandatory, immediate, publishErr := ParsePublish(payload)
	tag, multiple, ackErr := ParseAck(payload)
	id := PeekID(payload)
	switch {
	case id == IDBasicPublish && publishErr == nil:
		d := decoder{rest: address}
		return &BasicPublish{d.short(), d.short(), mandatory, immediate}, true
	case id == IDBasicAck && ackErr == nil:
		return &BasicAck{tag, multiple}, true
	}
	return nil, id == IDBasicPublish || id == IDBasicAck
}
