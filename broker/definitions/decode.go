package definitions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"postern/message"
)

// decode reads an object from valid JSON. Each version of RabbitMQ adds keys, so
// an unknown one is refused only if it looks like a misspelling.
func decode[T any](data []byte, required ...string) (value T, err error) {
	keys, err := keysOf(data)
	if err != nil {
		return value, err
	}
	if err := checkSpelling(keys, reflect.TypeFor[T]()); err != nil {
		return value, err
	}
	for _, key := range required {
		if !keys[key] {
			return value, fmt.Errorf("%q is missing; add it", key)
		}
	}
	err = json.Unmarshal(data, &value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		err = fmt.Errorf("%q must be %s", key, kindNames[mismatch.Type.Kind()])
	}
	return value, err
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false, without quotes", reflect.Int: "an integer, without quotes", reflect.String: "a string",
	reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object", reflect.Float64: "made of numbers that fit 64 bits",
}

// keysOf returns an object's keys, each with whether it has a value other than
// null. They are in lower case, as encoding/json does not tell cases apart.
func keysOf(data []byte) (map[string]bool, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("this must be an object, in { }")
	}
	keys := map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		key := strings.ToLower(token.(string))
		if _, repeated := keys[key]; repeated {
			return nil, fmt.Errorf("%.64q is there twice; give it once", key)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		keys[key] = string(value) != "null"
	}
	return keys, nil
}

func checkSpelling(keys map[string]bool, into reflect.Type) error {
	unknown := maps.Clone(keys)
	var absent []string
	for _, field := range reflect.VisibleFields(into) {
		known, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if delete(unknown, known); known != "" && !keys[known] {
			absent = append(absent, known)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unknown)) {
		for _, known := range absent {
			if typos := min(len(known)/3, 2); len(key) <= len(known)+typos && levenshtein.ComputeDistance(key, known) <= typos {
				return fmt.Errorf("there is no key %q; did you mean %q?", key, known)
			}
		}
	}
	return nil
}

// limits are an object or, from rabbitmqctl, a list of pairs.
type limits map[string]int

func (l *limits) UnmarshalJSON(data []byte) error {
	malformed := errors.New(`limits must be integers by name, such as {"max-queues": 100}`)
	values := map[string]json.RawMessage{}
	var pairs [][2]json.RawMessage
	if json.Unmarshal(data, &pairs) != nil && json.Unmarshal(data, &values) != nil {
		return malformed
	}
	for _, pair := range pairs {
		var name string
		if json.Unmarshal(pair[0], &name) != nil {
			return malformed
		}
		values[name] = pair[1]
	}
	*l = limits{}
	for name, value := range values {
		limit, err := strconv.Atoi(string(value)) // encoding/json would read null as 0, which allows nothing.
		if err != nil {
			return malformed
		}
		(*l)[name] = limit
	}
	return nil
}

// arguments are an object, or [], which is how Erlang and PHP may write none.
type arguments struct{ message.Table }

// ReadArguments reads a table of arguments as a definitions file has them.
func ReadArguments(data []byte) (message.Table, error) {
	var a arguments
	err := a.UnmarshalJSON(data)
	return a.Table, err
}

func (a *arguments) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	if list, isList := value.([]any); value == nil || isList && len(list) == 0 {
		return nil
	}
	value, err := fieldValue(value)
	if err != nil {
		return err
	}
	var isTable bool
	if a.Table, isTable = value.(message.Table); !isTable {
		return errors.New(`"arguments" must be an object`)
	}
	return nil
}

// fieldValue turns a JSON value into a value of a field table.
func fieldValue(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		return number(value)
	case []any:
		for i := range value {
			if value[i], err = fieldValue(value[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		table := make(message.Table, len(value))
		for i, name := range slices.Sorted(maps.Keys(value)) {
			table[i].Name = name
			if table[i].Value, err = fieldValue(value[name]); err != nil {
				return nil, err
			}
		}
		return table, nil
	}
	return value, nil
}

func number(text json.Number) (any, error) {
	if n, err := text.Int64(); err == nil {
		return n, nil
	}
	if f, _ := text.Float64(); math.Abs(f) < math.MaxInt64 {
		return f, nil
	}
	return nil, fmt.Errorf("the argument %.64s does not fit in 64 signed bits; make it a string", text)
}

var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// spellIntegers rewrites the likes of 5.0 and 6e4 in valid JSON, as encoding/json
// does not take them for integers.
func spellIntegers(data []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == '"' || !bytes.ContainsAny(token, ".eE") {
			return token
		}
		if f, _ := strconv.ParseFloat(string(token), 64); f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
			return strconv.AppendInt(nil, int64(f), 10)
		}
		return token
	})
}
