package management

import (
	"encoding/json"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An object is a JSON object in the making. Unlike a struct it can be sorted by,
// and cut down to, the members that a request names; unlike a map it is cheap.
type object []member

type member struct {
	name  string
	value any
}

// encodedJSON is written as it is.
type encodedJSON []byte

// with adds a member, unless its value is empty.
func (o object) with(name, value string) object {
	if value == "" {
		return o
	}
	return append(o, member{name, value})
}

func (o object) has(name string) bool {
	return slices.ContainsFunc(o, func(m member) bool { return m.name == name })
}

// membersOf returns nil for a value that is no object.
func membersOf(value any) object {
	switch value := value.(type) {
	case object:
		return value
	case map[string]any:
		members := make(object, 0, len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			members = append(members, member{name, value[name]})
		}
		return members
	}
	return nil
}

// at returns the value at a path of names, or nil.
func (o object) at(path []string) any {
	for _, m := range o {
		if m.name == path[0] && len(path) == 1 {
			return m.value
		} else if m.name == path[0] {
			return membersOf(m.value).at(path[1:])
		}
	}
	return nil
}

// columns are the members to keep, each with those to keep of it. Nil keeps all.
type columns map[string]columns

func (r *request) columns() (wanted columns) {
	const mostDepth = 8
	for path := range strings.SplitSeq(r.query.Get("columns"), ",") {
		if path != "" {
			wanted = wanted.add(strings.SplitN(path, ".", mostDepth))
		}
	}
	return wanted
}

func (c columns) add(path []string) columns {
	if len(path) == 0 {
		return nil
	}
	if c == nil {
		c = columns{}
	}
	if within, named := c[path[0]]; !named || within != nil {
		c[path[0]] = within.add(path[1:])
	}
	return c
}

func (c columns) of(o object) object {
	if c == nil {
		return o
	}
	kept := make(object, 0, min(len(c), len(o)))
	for _, m := range o {
		if within, named := c[m.name]; named {
			kept = append(kept, member{m.name, within.prune(m.value)})
		}
	}
	return kept
}

func (c columns) prune(value any) any {
	if members := membersOf(value); members != nil {
		return c.of(members)
	}
	if list, ok := value.([]object); ok {
		return describeAll(list, c.of)
	}
	return value
}

func describeAll[T any](items []T, describe func(T) object) []object {
	described := make([]object, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

// appendJSON writes the usual values itself, which is what makes long lists quick.
func appendJSON(dst []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(dst, value)
	case bool:
		return strconv.AppendBool(dst, value)
	case int:
		return strconv.AppendInt(dst, int64(value), 10)
	case int64:
		return strconv.AppendInt(dst, value, 10)
	case uint64:
		return strconv.AppendUint(dst, value, 10)
	case rate:
		return strconv.AppendFloat(dst, float64(value), 'f', 1, 64)
	case encodedJSON:
		return append(dst, value...)
	case map[string]any:
		return membersOf(value).appendTo(dst)
	case object:
		return value.appendTo(dst)
	case []object:
		return appendList(dst, value, func(o object) object { return o })
	}
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Whatever comes from users has been through PlainTable, or was JSON.
	}
	return append(dst, data...)
}

func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // It marks the bytes that are not UTF-8.
	return dst
}

func (o object) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSON(append(appendString(dst, m.name), ':'), m.value)
	}
	return append(dst, '}')
}

func appendList[T any](dst []byte, items []T, describe func(T) object) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = describe(item).appendTo(dst)
	}
	return append(dst, ']')
}
