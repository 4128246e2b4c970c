package message

import (
	"cmp"
	"slices"
)

// A Table is an AMQP field table. It keeps its order and each value's exact
// type, so decoding and encoding gives the same bytes again.
type Table []Field

// A Field is one entry of a table. Its value has one of these types, shown with
// the tag that RabbitMQ gives it on the wire:
//
//	bool t   int8 b   uint8 B   int16 s   uint16 u   int32 I   uint32 i   int64 l
//	float32 f   float64 d   Decimal D   Timestamp T   string S   []byte x
//	[]any A   Table F   nil V
type Field struct {
	Name  string
	Value any
}

// A Decimal is Value divided by ten to the power of Scale.
type Decimal struct {
	Scale uint8
	Value uint32
}

// A Timestamp is seconds since the Unix epoch.
type Timestamp uint64

// Get returns the value of the first field with this name.
func (t Table) Get(name string) (value any, ok bool) {
	for _, field := range t {
		if field.Name == name {
			return field.Value, true
		}
	}
	return nil, false
}

// With returns a copy of the table in which name has this value.
func (t Table) With(name string, value any) Table {
	return append(t.Without(name), Field{name, value})
}

// Without returns a copy of the table that lacks these names.
func (t Table) Without(names ...string) Table {
	kept := make(Table, 0, len(t)+1)
	for _, field := range t {
		if !slices.Contains(names, field.Name) {
			kept = append(kept, field)
		}
	}
	return kept
}

// Sorted returns a copy of the table, ordered by name.
func (t Table) Sorted() Table {
	sorted := slices.Clone(t)
	slices.SortStableFunc(sorted, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
	return sorted
}

// Integer returns a field value of any integer type as an int64.
func Integer(value any) (n int64, ok bool) {
	switch v := value.(type) {
	case int8:
		return int64(v), true
	case uint8:
		return int64(v), true
	case int16:
		return int64(v), true
	case uint16:
		return int64(v), true
	case int32:
		return int64(v), true
	case uint32:
		return int64(v), true
	case int64:
		return v, true
	}
	return 0, false
}

// Widen returns any integer or timestamp as an int64, and bytes as a string, which
// is how RabbitMQ compares them. Other values stay as they are.
func Widen(value any) any {
	if n, ok := Integer(value); ok {
		return n
	}
	switch v := value.(type) {
	case Timestamp:
		return int64(v)
	case []byte:
		return string(v)
	}
	return value
}
