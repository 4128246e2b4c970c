package message

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const everyProperty = "\xff\xfc\x01a\x01b\x00\x00\x00\x03\x01cV\x02\x09\x01d\x01e\x01f\x01g" +
	"\x00\x00\x00\x00\x00\x00\x01\x00\x01h\x01i\x01j\x01k"

func TestWireFormOfEveryProperty(t *testing.T) {
	want := Properties{
		ContentType: "a", ContentEncoding: "b", Headers: Table{{"c", nil}}, DeliveryMode: Persistent, Priority: 9,
		CorrelationID: "d", ReplyTo: "e", Expiration: "f", MessageID: "g", Timestamp: 256,
		Type: "h", UserID: "i", AppID: "j", ClusterID: "k",
	}
	if raw, err := want.Append([]byte("before")); err != nil || string(raw) != "before"+everyProperty {
		t.Errorf("encoded as %q, %v", raw, err)
	}
	want.Present = 0xfffc
	if got, err := RawProperties(everyProperty).Decode(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
}

func TestPropertiesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Properties{Present: Flags(rapid.Uint16().Draw(t, "present")) &^ 3}
		for flag := HasContentType; flag >= HasClusterID; flag >>= 1 {
			switch {
			case want.Present&flag == 0:
			case flag == HasHeaders:
				want.Headers = tables(1).Draw(t, "headers")
			case flag == HasDeliveryMode:
				want.DeliveryMode = rapid.Uint8().Draw(t, "mode")
			case flag == HasPriority:
				want.Priority = rapid.Uint8().Draw(t, "priority")
			case flag == HasTimestamp:
				want.Timestamp = rapid.Make[Timestamp]().Draw(t, "timestamp")
			default:
				*want.text(flag) = names.Draw(t, "text")
			}
		}
		raw, err := want.Append(nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := raw.Decode()
		clear(raw)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}

func TestMalformedProperties(t *testing.T) {
	bad := []string{everyProperty + "x", "\x00\x01", "\x00\x02"}
	for size := range len(everyProperty) {
		bad = append(bad, everyProperty[:size])
	}
	for _, raw := range bad {
		_, err := RawProperties(raw).Decode()
		if !errors.Is(err, ErrMalformed) || !errors.Is(RawProperties(raw).Summarize(new(Summary)), ErrMalformed) {
			t.Errorf("%q was accepted", raw)
		}
	}
}

func TestPropertiesThatCannotBeEncoded(t *testing.T) {
	long := strings.Repeat("x", 256)
	for want, p := range map[string]Properties{
		"app_id is 256 bytes":       {AppID: long},
		"content_type is 256 bytes": {ContentType: long, Headers: Table{{"n", nil}}},
		"cannot hold":               {Headers: Table{{"n", 1}}, AppID: "a"},
	} {
		if _, err := p.Append(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRawProperties(f *testing.F) {
	f.Add([]byte(everyProperty))
	f.Add([]byte("\x20\x00\x00\x00\x00\x01?"))
	f.Fuzz(func(t *testing.T, data []byte) {
		raw, got := RawProperties(data), Summary{Priority: 1}
		valid := raw.Summarize(&got) == nil && got.Headers.Validate() == nil
		p, err := raw.Decode()
		if valid != (err == nil) {
			t.Fatalf("Summarize says valid is %v, Decode says %v", valid, err)
		}
		if !valid {
			return
		}
		want := Summary{p.Present, p.DeliveryMode, p.Priority, got.Headers, p.ReplyTo, p.Expiration, p.UserID}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if again, err := p.Append(nil); err != nil || len(again) != len(raw) {
			t.Fatalf("encoded again as %q, %v", again, err)
		}
	})
}

func BenchmarkSummarize(b *testing.B) {
	raw, summary := RawProperties("\x10\x00\x02"), new(Summary)
	b.ReportAllocs()
	for b.Loop() {
		if err := raw.Summarize(summary); err != nil {
			b.Fatal(err)
		}
	}
}
