// Package erlang writes field values as they appear in RabbitMQ's reply texts,
// which some clients match on. It parses nothing.
package erlang

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"postern/message"
)

var typeNames = map[reflect.Type]string{
	nil:                                  "void",
	reflect.TypeFor[bool]():              "bool",
	reflect.TypeFor[int8]():              "byte",
	reflect.TypeFor[uint8]():             "unsignedbyte",
	reflect.TypeFor[int16]():             "short",
	reflect.TypeFor[uint16]():            "unsignedshort",
	reflect.TypeFor[int32]():             "signedint",
	reflect.TypeFor[uint32]():            "unsignedint",
	reflect.TypeFor[int64]():             "long",
	reflect.TypeFor[float32]():           "float",
	reflect.TypeFor[float64]():           "double",
	reflect.TypeFor[message.Decimal]():   "decimal",
	reflect.TypeFor[message.Timestamp](): "timestamp",
	reflect.TypeFor[string]():            "longstr",
	reflect.TypeFor[[]byte]():            "binary",
	reflect.TypeFor[[]any]():             "array",
	reflect.TypeFor[message.Table]():     "table",
}

// TypeName returns RabbitMQ's name for the type of a field value.
func TypeName(value any) string { return typeNames[reflect.TypeOf(value)] }

// Atom returns a name, such as an exchange type, quoted if it has to be.
func Atom(name string) string {
	if strings.Contains(name, "-") {
		return "'" + name + "'"
	}
	return name
}

// Text is Term, except that text and bytes stand for themselves.
func Text(value any) string {
	switch value.(type) {
	case string, []byte:
		return fmt.Sprintf("%s", value)
	}
	return Term(value)
}

// Term returns a field value in Erlang's syntax.
func Term(value any) string {
	var items []string
	switch v := value.(type) {
	case nil:
		return "undefined"
	case string, []byte:
		return binary(Text(v))
	case float32:
		return Term(float64(v))
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	case message.Decimal:
		return fmt.Sprintf("{%d,%d}", v.Scale, v.Value)
	case []any:
		for _, item := range v {
			items = append(items, fmt.Sprintf("{%s,%s}", TypeName(item), Term(item)))
		}
	case message.Table:
		for _, field := range v {
			items = append(items, fmt.Sprintf("{%s,%s,%s}", binary(field.Name), TypeName(field.Value), Term(field.Value)))
		}
	default:
		return fmt.Sprint(v)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func binary(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "<<" + strconv.Quote(text) + ">>"
	}
	numbers := make([]string, len(text))
	for i := range len(text) {
		numbers[i] = strconv.Itoa(int(text[i]))
	}
	return "<<" + strings.Join(numbers, ",") + ">>"
}
