package wire

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
)

var example = Publish{
	QoS: 1, Retain: true, ID: 7, Topic: []byte("a/b"), Payload: bytes.Repeat([]byte("x"), 200),
	Properties: Properties{}.WithNumber(MessageExpiry, 5).With(Property{ID: UserProperty, Name: []byte("k"), Data: []byte("v")}),
}

func TestRemainingLength(t *testing.T) {
	for _, remaining := range []int{0, 127, 128, 16_383, 16_384, 2_097_151, 2_097_152} {
		data := appendPacket(nil, TypePublish, make([]byte, remaining))
		if p, size, err := Cut(data, len(data)); err != nil || size != len(data) || len(p.Body) != remaining || size != 1+varintSize(remaining)+remaining {
			t.Errorf("%d: got %d, %v", remaining, size, err)
		}
		if _, size, err := Cut(data[:len(data)-1], len(data)); err != nil || size != 0 {
			t.Errorf("%d, cut short: got %d, %v", remaining, size, err)
		}
		if _, _, err := Cut(data[:len(data)-remaining], len(data)-1); err == nil {
			t.Errorf("%d: the header alone did not show that it is too large", remaining)
		}
	}
}

func TestPublishAndAcksDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(100, func() {
		data := Ack{Type: TypePubrec, ID: 7, Reason: QuotaExceeded}.Append(example.Append(buffer, V5), V5)
		var p Publish
		first, size, _ := Cut(data, len(data))
		second, _, _ := Cut(data[size:], len(data))
		ack, err := second.Ack(V5)
		if err != nil || first.Publish(V5, &p) != nil || p.ID != ack.ID || !p.Properties.Has(UserProperty) {
			t.Fatal("they do not decode")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzPacket checks that any bytes give an Error, or what encodes to the same again.
func FuzzPacket(f *testing.F) {
	for _, v := range []Version{V31, V311, V5} {
		f.Add(byte(v), example.Append(nil, v))
		f.Add(byte(v), (&Connect{Version: v, ClientID: "id", Will: &example, User: "u", Password: "p"}).Append(nil))
		f.Add(byte(v), AppendSubscribe(nil, v, 1, "$share/g/+/#", 1))
		f.Add(byte(v), Ack{Type: TypePubrel, ID: 1, Reason: PacketIdentifierNotFound}.Append(nil, v))
		f.Add(byte(v), AppendDisconnect(nil, V5, ProtocolError, Properties{}.WithNumber(SessionExpiry, 1)))
	}
	f.Fuzz(func(t *testing.T, level byte, data []byte) {
		packet, size, err := Cut(data, 1<<16)
		if size > 0 {
			err = checkRoundTrip(t, V31+Version(level%3), packet, data[:size])
		}
		if refusal, ok := errors.AsType[*Error](err); err != nil && (!ok || !refusal.Reason.Failed()) {
			t.Errorf("%v has no reason code", err)
		}
	})
}

func checkRoundTrip(t *testing.T, v Version, packet Packet, data []byte) error {
	reread := func(data []byte) Packet {
		packet, _, _ := Cut(data, len(data))
		return packet
	}
	var got, want any
	var err error
	switch packet.Type {
	case TypePublish:
		var p Publish
		if err = packet.Publish(v, &p); err == nil {
			var properties Properties
			for property := range p.Properties.All() {
				properties = properties.With(property)
			}
			p.Properties = properties
			got, want = []any{p.Append(nil, v), p.Size(v)}, []any{data, len(data)}
		}
	case TypeConnect:
		var c Connect
		if c, err = packet.Connect(); err == nil {
			got, _ = reread(c.Append(nil)).Connect()
			want = c
		}
	case TypeSubscribe, TypeUnsubscribe:
		var filters Filters
		if filters, err = packet.Filters(v); err == nil {
			for filter, options := range filters.All() {
				if _, err := reread(AppendSubscribe(nil, v, 1, filter, options)).Filters(v); err != nil {
					t.Errorf("%q alone: %v", filter, err)
				}
			}
		}
	case TypeDisconnect:
		_, _, err = packet.Disconnect(v)
	default:
		var ack Ack
		if ack, err = packet.Ack(v); err == nil {
			got, _ = reread(ack.Append(nil, v)).Ack(v)
			want = ack
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	return err
}
