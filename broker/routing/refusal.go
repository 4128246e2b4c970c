package routing

import (
	"fmt"
	"strconv"
	"strings"

	"postern/message"
)

// A refusal is an error in RabbitMQ's words, capitals and Erlang terms included.
type refusal string

func (r refusal) Error() string { return string(r) }

// erlangBinary prints bytes as Erlang does: as text if all are printable.
func erlangBinary(s string) string {
	if s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "<<" + strconv.Quote(s) + ">>"
	}
	numbers := make([]string, len(s))
	for i := range len(s) {
		numbers[i] = strconv.Itoa(int(s[i]))
	}
	return "<<" + strings.Join(numbers, ",") + ">>"
}

// erlangField returns RabbitMQ's name for a field's type, and its value.
func erlangField(value any) (kind, term string) {
	switch v := value.(type) {
	case nil:
		return "void", "undefined"
	case []byte:
		return "binary", erlangBinary(string(v))
	case message.Decimal:
		return "decimal", fmt.Sprintf("{%d,%d}", v.Scale, v.Value)
	case bool:
		kind = "bool"
	case int8:
		kind = "byte"
	case uint8:
		kind = "unsignedbyte"
	case int16:
		kind = "short"
	case uint16:
		kind = "unsignedshort"
	case int32:
		kind = "signedint"
	case uint32:
		kind = "unsignedint"
	case int64:
		kind = "long"
	case float32:
		kind = "float"
	case float64:
		kind = "double"
	case message.Timestamp:
		kind = "timestamp"
	case []any:
		kind = "array"
	case message.Table:
		kind = "table"
	}
	return kind, fmt.Sprint(value)
}
