//go:build integration

package differential

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"

	"postern/broker/amqp/wire"
	"postern/message"
)

// A command is a method, with its content if it has any.
type command struct {
	method     wire.Method
	properties message.Properties
	body       string
}

// A place is a channel of one of a session's connections.
type place struct {
	connection int
	channel    uint16
}

func (p place) String() string { return fmt.Sprintf("%d/%d", p.connection, p.channel) }

// A step is what a client sends in one write. Its connection and channel are
// opened first if need be, so any part of a script is a script too.
type step struct {
	place
	commands []command
}

func (s step) String() string { return fmt.Sprint(s.place, " ", s.commands) }

// An answer is what a server sent.
type answer struct {
	place
	command
}

func (a answer) String() string { return fmt.Sprint(a.place, " ", a.command) }

func (c command) String() string {
	text := c.method.ID().String() + describeFields(c.method)
	if !hasContent(c.method) {
		return text
	}
	// Present tells an empty property from an absent one.
	text += " " + describeFields(&c.properties)
	if len(c.body) > 20 {
		return fmt.Sprintf("%s %q... (%d bytes, CRC %x)", text, c.body[:8], len(c.body), crc32.ChecksumIEEE([]byte(c.body)))
	}
	return fmt.Sprintf("%s %q", text, c.body)
}

func hasContent(m wire.Method) bool {
	switch m.(type) {
	case *wire.BasicPublish, *wire.BasicDeliver, *wire.BasicGetOK, *wire.BasicReturn:
		return true
	}
	return false
}

// isUnasked reports whether a server sends this method of its own accord.
func isUnasked(m wire.Method) bool {
	switch m.(type) {
	case *wire.BasicDeliver, *wire.BasicReturn, *wire.BasicAck, *wire.BasicNack, *wire.BasicCancel:
		return true
	}
	return false
}

func wantsReply(m wire.Method) bool {
	switch m.(type) {
	case *wire.BasicPublish, *wire.BasicAck, *wire.BasicNack, *wire.BasicReject, *wire.BasicRecoverAsync, *wire.BasicCancelOK:
		return false
	}
	noWait := field(m, "NoWait")
	return !noWait.IsValid() || !noWait.Bool()
}

func field(m wire.Method, name string) reflect.Value {
	return reflect.ValueOf(m).Elem().FieldByName(name)
}

func clone(m wire.Method) wire.Method {
	copied := reflect.New(reflect.TypeOf(m).Elem())
	copied.Elem().Set(reflect.ValueOf(m).Elem())
	return copied.Interface().(wire.Method)
}

// setFields yields the fields of a struct that are not zero.
func setFields(pointer any) func(yield func(string, reflect.Value) bool) {
	return func(yield func(string, reflect.Value) bool) {
		for f, value := range reflect.ValueOf(pointer).Elem().Fields() {
			if !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) && !yield(f.Name, value) {
				return
			}
		}
	}
}

func describeFields(pointer any) string {
	var parts []string
	for name, value := range setFields(pointer) {
		switch v := value.Interface().(type) {
		case bool:
			parts = append(parts, name)
		case string, message.Table:
			parts = append(parts, name+":"+describeValue(v))
		default:
			parts = append(parts, fmt.Sprintf("%s:%v", name, v))
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func describeValue(value any) string {
	var parts []string
	switch v := value.(type) {
	case string:
		return fmt.Sprintf("%q", v)
	case []any:
		for _, item := range v {
			parts = append(parts, describeValue(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case message.Table:
		for _, f := range v {
			parts = append(parts, f.Name+":"+describeValue(f.Value))
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprintf("%T(%v)", value, value)
}

// table takes names and values in turn.
func table(pairs ...any) (t message.Table) {
	for i := 0; i < len(pairs); i += 2 {
		t = append(t, message.Field{Name: pairs[i].(string), Value: pairs[i+1]})
	}
	return t
}

func lookUp(t message.Table, name string) any {
	value, _ := t.Get(name)
	return value
}
