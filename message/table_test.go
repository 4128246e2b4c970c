package message

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// fieldTypes pairs a value of every type with its wire form.
var fieldTypes = []struct {
	value any
	wire  string
}{
	{nil, "V"},
	{true, "t\x01"},
	{false, "t\x00"},
	{int8(-2), "b\xfe"},
	{uint8(254), "B\xfe"},
	{int16(-2), "s\xff\xfe"},
	{uint16(65534), "u\xff\xfe"},
	{int32(-2), "I\xff\xff\xff\xfe"},
	{uint32(1<<32 - 2), "i\xff\xff\xff\xfe"},
	{int64(-2), "l\xff\xff\xff\xff\xff\xff\xff\xfe"},
	{float32(1.5), "f\x3f\xc0\x00\x00"},
	{-1.5, "d\xbf\xf8\x00\x00\x00\x00\x00\x00"},
	{Decimal{Scale: 2, Value: 314}, "D\x02\x00\x00\x01\x3a"},
	{Timestamp(1 << 32), "T\x00\x00\x00\x01\x00\x00\x00\x00"},
	{"\xffé", "S\x00\x00\x00\x03\xffé"},
	{[]byte{0, 1}, "x\x00\x00\x00\x02\x00\x01"},
	{[]any{true, nil}, "A\x00\x00\x00\x03t\x01V"},
	{Table{{"k", nil}}, "F\x00\x00\x00\x03\x01kV"},
}

var names = rapid.StringN(0, -1, MaxName)

func tables(depth int) *rapid.Generator[Table] {
	values := fieldValues(depth)
	fields := rapid.Custom(func(t *rapid.T) Field { return Field{names.Draw(t, "name"), values.Draw(t, "value")} })
	return rapid.Map(rapid.SliceOfN(fields, 0, 4), func(fields []Field) Table { return fields })
}

func fieldValues(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int8().AsAny(), rapid.Uint8().AsAny(),
		rapid.Int16().AsAny(), rapid.Uint16().AsAny(), rapid.Int32().AsAny(), rapid.Uint32().AsAny(),
		rapid.Int64().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.Make[Decimal]().AsAny(),
		rapid.Make[Timestamp]().AsAny(), rapid.String().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
	}
	if depth > 0 {
		choices = append(choices, tables(depth-1).AsAny(), rapid.SliceOfN(fieldValues(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestWireFormOfEveryFieldType(t *testing.T) {
	for _, test := range fieldTypes {
		table, raw := Table{{"n", test.value}}, RawTable("\x01n"+test.wire)
		if got, err := table.Append(nil); err != nil || !bytes.Equal(got, raw) {
			t.Errorf("%#v was encoded as %q, %v", test.value, got, err)
		}
		if got, err := raw.Decode(); err != nil || !reflect.DeepEqual(got, table) {
			t.Errorf("%q was decoded as %#v, %v", raw, got, err)
		}
		for size := 1; size < len(raw); size++ {
			if _, err := raw[:size].Decode(); !errors.Is(err, ErrMalformed) || raw[:size].Validate() == nil {
				t.Errorf("%q was accepted", raw[:size])
			}
		}
	}
}

func TestNaNKeepsItsBits(t *testing.T) {
	raw := RawTable("\x01af\x7f\xa0\x00\x01\x01bd\x7f\xf4\x00\x00\x00\x00\x00\x01")
	table, _ := raw.Decode()
	if got, err := table.Append(nil); err != nil || !bytes.Equal(got, raw) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTablesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := tables(3).Draw(t, "table")
		encoded, err := want.Append([]byte("before"))
		if err != nil {
			t.Fatal(err)
		}
		raw := RawTable(encoded[len("before"):])
		for _, field := range append(want, Field{Name: "absent"}) {
			got, gotOK := raw.Get(field.Name)
			if value, ok := want.Get(field.Name); gotOK != ok || !reflect.DeepEqual(got, value) {
				t.Fatalf("Get(%q) gave %#v, want %#v", field.Name, got, value)
			}
		}
		got, err := raw.Decode()
		clear(raw)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v", got, err)
		}
	})
}

func TestDepthLimit(t *testing.T) {
	for _, kind := range []struct {
		tag, name string
		wrap      func(any) any
	}{
		{"F", "\x00", func(v any) any { return Table{{"", v}} }},
		{"A", "", func(v any) any { return []any{v} }},
	} {
		var value any
		wire := []byte("V")
		for depth := 1; depth <= MaxDepth+1; depth++ {
			raw := RawTable("\x00" + string(wire))
			_, appendErr := Table{{"", value}}.Append(nil)
			_, decodeErr := raw.Decode()
			for _, err := range []error{appendErr, decodeErr, raw.Validate()} {
				if errors.Is(err, errTooDeep) != (depth > MaxDepth) || depth <= MaxDepth && err != nil {
					t.Errorf("%s at depth %d: %v", kind.tag, depth, err)
				}
			}
			value, wire = kind.wrap(value), appendLong([]byte(kind.tag), kind.name+string(wire))
		}
	}
}

func TestTablesThatCannotBeEncoded(t *testing.T) {
	for want, table := range map[string]Table{
		"longer than 255":   {{strings.Repeat("n", 256), nil}},
		"cannot hold a int": {{"n", []any{1}}},
	} {
		if _, err := table.Append(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	table := Table{{"b", "1"}, {"a", "2"}, {"b", "3"}}
	for _, test := range [][2]Table{
		{table.With("b", "4"), {{"a", "2"}, {"b", "4"}}},
		{table.Without("a", "c"), {{"b", "1"}, {"b", "3"}}},
		{table.Sorted(), {{"a", "2"}, {"b", "1"}, {"b", "3"}}},
		{table, {{"b", "1"}, {"a", "2"}, {"b", "3"}}},
	} {
		if !reflect.DeepEqual(test[0], test[1]) {
			t.Errorf("got %v, want %v", test[0], test[1])
		}
	}
}

func TestInteger(t *testing.T) {
	want := map[byte]int64{'b': -2, 'B': 254, 's': -2, 'u': 65534, 'I': -2, 'i': 1<<32 - 2, 'l': -2}
	for _, test := range fieldTypes {
		n, isInteger := want[test.wire[0]]
		if got, ok := Integer(test.value); got != n || ok != isInteger {
			t.Errorf("Integer(%#v) = %d, %v", test.value, got, ok)
		}
	}
}

func FuzzRawTable(f *testing.F) {
	for _, test := range fieldTypes {
		f.Add([]byte("\x01n" + test.wire))
	}
	f.Add([]byte("\x01n?"))
	f.Fuzz(func(t *testing.T, data []byte) {
		raw := RawTable(data)
		raw.Get("n")
		table, err := raw.Decode()
		if (raw.Validate() == nil) != (err == nil) {
			t.Fatalf("Validate says %v, Decode %v", raw.Validate(), err)
		}
		if err != nil {
			return
		}
		encoded, err := table.Append(nil)
		if err != nil || len(encoded) != len(raw) {
			t.Fatalf("encoded again as %q, %v", encoded, err)
		}
		for i, b := range encoded {
			if b != raw[i] && (b != 'l' || raw[i] != 'L') && (b != 1 || raw[i-1] != 't') {
				t.Fatalf("byte %d changed: %q", i, encoded)
			}
		}
	})
}
