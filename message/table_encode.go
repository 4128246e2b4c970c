package message

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
)

// Append appends the table's fields in wire form, with no length before them.
// It fails on a name over MaxName, nesting over MaxDepth, or a value of a type
// that [Field] does not list.
func (t Table) Append(dst []byte) ([]byte, error) { return appendFields(dst, t, 1) }

// appendFields lets no part of a table escape, even into an error, so that a
// caller's can stay on the stack.
func appendFields(dst []byte, t Table, depth int) (_ []byte, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	for _, field := range t {
		if len(field.Name) > MaxName {
			return nil, fmt.Errorf("the field name %.32q... is longer than %d bytes", strings.Clone(field.Name), MaxName)
		}
		if dst, err = appendValue(appendShort(dst, field.Name), field.Value, depth); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func appendElements(dst []byte, array []any, depth int) (_ []byte, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	for _, element := range array {
		if dst, err = appendValue(dst, element, depth); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func appendValue(dst []byte, value any, depth int) ([]byte, error) {
	be := binary.BigEndian
	switch v := value.(type) {
	case nil:
		return append(dst, 'V'), nil
	case bool:
		if v {
			return append(dst, 't', 1), nil
		}
		return append(dst, 't', 0), nil
	case int8:
		return append(dst, 'b', byte(v)), nil
	case uint8:
		return append(dst, 'B', v), nil
	case int16:
		return be.AppendUint16(append(dst, 's'), uint16(v)), nil
	case uint16:
		return be.AppendUint16(append(dst, 'u'), v), nil
	case int32:
		return be.AppendUint32(append(dst, 'I'), uint32(v)), nil
	case uint32:
		return be.AppendUint32(append(dst, 'i'), v), nil
	case int64:
		return be.AppendUint64(append(dst, 'l'), uint64(v)), nil
	case float32:
		return be.AppendUint32(append(dst, 'f'), math.Float32bits(v)), nil
	case float64:
		return be.AppendUint64(append(dst, 'd'), math.Float64bits(v)), nil
	case Decimal:
		return be.AppendUint32(append(dst, 'D', v.Scale), v.Value), nil
	case Timestamp:
		return be.AppendUint64(append(dst, 'T'), uint64(v)), nil
	case string:
		return appendLong(append(dst, 'S'), v), nil
	case []byte:
		return appendLong(append(dst, 'x'), v), nil
	case []any:
		return appendSized(append(dst, 'A'), func(b []byte) ([]byte, error) { return appendElements(b, v, depth+1) })
	case Table:
		return appendSized(append(dst, 'F'), func(b []byte) ([]byte, error) { return appendFields(b, v, depth+1) })
	}
	return nil, fmt.Errorf("a field table cannot hold a %v", reflect.TypeOf(value))
}
