package message

import (
	"bytes"
	"fmt"
	"math"
)

// A RawTable is a table's fields in wire form, with no length before them.
type RawTable []byte

// Decode returns the fields, sharing no memory with the raw table.
func (t RawTable) Decode() (Table, error) {
	r := reader{data: t}
	table := r.fields(1)
	if r.err != nil {
		return nil, r.err
	}
	return table, nil
}

// Validate reports whether Decode would succeed, without allocating.
func (t RawTable) Validate() error { return validate(t, true, 1) }

// Get decodes only the first field with this name. The table must be valid.
func (t RawTable) Get(name string) (value any, ok bool) {
	r := reader{data: t}
	for r.more() {
		if string(r.short()) == name {
			value = r.value(1)
			return value, r.err == nil
		}
		r.tagged()
	}
	return nil, false
}

// Bytes returns the content of the first field with this name, undecoded and in
// the table's memory, or nil. The table must be valid.
func (t RawTable) Bytes(name string) []byte {
	for r := (reader{data: t}); r.more(); {
		found := string(r.short()) == name
		if _, content := r.tagged(); found {
			return content
		}
	}
	return nil
}

func validate(data []byte, named bool, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	r := reader{data: data}
	for r.more() {
		if named {
			r.short()
		}
		if tag, content := r.tagged(); tag == 'F' || tag == 'A' {
			if err := validate(content, tag == 'F', depth+1); err != nil {
				return err
			}
		}
	}
	return r.err
}

// tagged reads one value as its type tag and content.
func (r *reader) tagged() (tag byte, content []byte) {
	switch tag = byte(r.uint(1)); tag {
	case 'V':
		return tag, nil
	case 't', 'b', 'B':
		return tag, r.take(1)
	case 's', 'u':
		return tag, r.take(2)
	case 'I', 'i', 'f':
		return tag, r.take(4)
	case 'D':
		return tag, r.take(5)
	case 'l', 'L', 'd', 'T':
		return tag, r.take(8)
	case 'S', 'x', 'A', 'F':
		return tag, r.long()
	}
	r.fail(fmt.Errorf("%w: unknown field type %q", ErrMalformed, tag))
	return 0, nil
}

func (r *reader) fields(depth int) Table {
	table := Table{}
	for r.more() {
		table = append(table, Field{string(r.short()), r.value(depth)})
	}
	return table
}

func (r *reader) elements(depth int) []any {
	array := []any{}
	for r.more() {
		array = append(array, r.value(depth))
	}
	return array
}

func (r *reader) value(depth int) any {
	tag, content := r.tagged()
	if tag != 'A' && tag != 'F' {
		return scalar(tag, content)
	}
	if depth == MaxDepth {
		r.fail(errTooDeep)
		return nil
	}
	var value any
	inner := reader{data: content}
	if tag == 'A' {
		value = inner.elements(depth + 1)
	} else {
		value = inner.fields(depth + 1)
	}
	if inner.err != nil {
		r.fail(inner.err)
	}
	return value
}

func scalar(tag byte, content []byte) any {
	switch tag {
	case 'S':
		return string(content)
	case 'x':
		return bytes.Clone(content)
	}
	r := reader{data: content}
	n := r.uint(uint64(len(content)))
	switch tag {
	case 't':
		return n != 0
	case 'b':
		return int8(n)
	case 'B':
		return uint8(n)
	case 's':
		return int16(n)
	case 'u':
		return uint16(n)
	case 'I':
		return int32(n)
	case 'i':
		return uint32(n)
	case 'l', 'L': // The specification says L; RabbitMQ reads both and writes l.
		return int64(n)
	case 'f':
		return math.Float32frombits(uint32(n))
	case 'd':
		return math.Float64frombits(n)
	case 'D':
		return Decimal{Scale: uint8(n >> 32), Value: uint32(n)}
	case 'T':
		return Timestamp(n)
	}
	return nil
}
