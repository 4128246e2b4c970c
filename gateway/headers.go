package gateway

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"postern/message"
)

// setHeader takes a field named headers[name] or headers.name.
func (d *draft) setHeader(field, value string) *Problem {
	name, dotted := strings.CutPrefix(field, "headers.")
	if !dotted {
		var closed bool
		if name, closed = strings.CutSuffix(field[len("headers["):], "]"); !closed || strings.ContainsAny(name, "[]") {
			name = ""
		}
	}
	if name == "" {
		return malformed("%.64q names no single header; use headers[name]=value, or for nested values a JSON object in headers", field)
	}
	if value == "" {
		return nil
	}
	const framing = 6 // two lengths and a tag
	if d.headerBytes += framing + len(name) + len(value); d.headerBytes > d.options.MaxProperties {
		return propertiesTooLarge(d.options)
	}
	d.properties.Headers = append(d.properties.Headers, message.Field{Name: name, Value: value})
	return nil
}

// setHeaders takes a JSON object.
func (d *draft) setHeaders(_, value string) *Problem {
	const escapeGrowth = len(`\u0000`)
	if len(value) > escapeGrowth*d.options.MaxProperties {
		return propertiesTooLarge(d.options)
	}
	headers, err := parseHeaders(strings.TrimPrefix(value, byteOrderMark))
	if err != nil {
		return malformed("headers %v", err)
	}
	d.properties.Headers = append(d.properties.Headers, headers...)
	return nil
}

var errNoObject = errors.New(`is not a JSON object; send a string such as {"name":"value"}, made with json_encode or json.dumps ` +
	`(PHP curl drops the keys of a nested array, and Python's requests the values), or send headers[name]=value`)

func parseHeaders(text string) (message.Table, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("is not UTF-8; convert it, or send headers[name]=value, which takes any bytes")
	}
	raw := []byte(text)
	if !opensAsJSON(raw) {
		return nil, errNoObject
	}
	decoder := newDecoder(raw)
	value, err := parseValue(decoder, 1)
	if _, invalid := errors.AsType[*jsontext.SyntacticError](err); invalid || (err == nil && len(bytes.Trim(decoder.UnreadBuffer(), " \t\r\n")) > 0) {
		return nil, fmt.Errorf("is not valid JSON (%s); correct it, and in a URL or form write any & in it as %%26", jsonFault(raw))
	} else if err != nil {
		return nil, err
	}
	if array, ok := value.([]any); ok && len(array) == 0 {
		return nil, nil // how PHP encodes an empty associative array
	}
	if table, ok := value.(message.Table); ok {
		return table, nil
	}
	return nil, errNoObject
}

// parseValue reads one value as a field value. It goes token by token to keep
// the order of names, and to see one that is repeated.
func parseValue(decoder *jsontext.Decoder, depth int) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	kind := token.Kind()
	switch kind {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '0':
		return parseNumber(json.Number(token.String()))
	}
	if depth > message.MaxDepth {
		return nil, fmt.Errorf("is nested more than %d deep; flatten it", message.MaxDepth)
	}
	// The decoder gives an object's names and values in turn.
	items := []any{}
	for next := decoder.PeekKind(); next != ']' && next != '}'; next = decoder.PeekKind() {
		item, err := parseValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.ReadToken(); err != nil || kind == '[' {
		return items, err
	}
	return tableOf(items)
}

func tableOf(pairs []any) (message.Table, error) {
	table := make(message.Table, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		table = append(table, message.Field{Name: pair[0].(string), Value: pair[1]})
	}
	if name, found := repeatedName(table); found {
		return nil, fmt.Errorf("has the name %.64q more than once; give it once", name)
	}
	return table, nil
}

func parseNumber(number json.Number) (value any, err error) {
	if strings.ContainsAny(number.String(), ".eE") {
		value, err = number.Float64()
	} else if n, tooLarge := strconv.ParseInt(number.String(), 10, 32); tooLarge == nil {
		value = int32(n) // pika 1.2 reads a negative 64-bit integer as unsigned
	} else {
		value, err = number.Int64()
	}
	if err != nil {
		return nil, fmt.Errorf("has the number %.64s, which does not fit in 64 signed bits; send it as a string", number)
	}
	return value, nil
}

// checkHeaders looks at the headers from all sources together. A trace header
// gives way to a field of its name.
func (d *draft) checkHeaders() *Problem {
	headers := d.properties.Headers
	if name, found := repeatedName(headers); found {
		return malformed("the header %.64q is given more than once; give it once", name)
	}
	for _, header := range headers {
		if _, isArray := header.Value.([]any); !isArray && (header.Name == "CC" || header.Name == "BCC") {
			return malformed(`the header %s must be an array of routing keys; send headers={"%[1]s":["key"]}`, header.Name)
		}
		if _, traced := d.trace.Get(header.Name); traced {
			d.trace = d.trace.Without(header.Name)
		}
	}
	return nil
}

func repeatedName(table message.Table) (string, bool) {
	if len(table) < 2 {
		return "", false
	}
	seen := make(map[string]bool)
	for _, field := range table {
		if seen[field.Name] {
			return field.Name, true
		}
		seen[field.Name] = true
	}
	return "", false
}
