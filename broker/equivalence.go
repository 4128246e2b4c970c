package broker

import (
	"fmt"
	"reflect"

	"postern/broker/internal/erlang"
	"postern/message"
)

func inequivalent(r resource, name, received, current string) error {
	return PreconditionFailed.Errorf("inequivalent arg '%s' for %v: received %s but current is %s", name, r, received, current)
}

// checkSame compares two field values. Their types do not count.
func checkSame(r resource, name string, received, current any) error {
	if reflect.DeepEqual(widen(received), widen(current)) {
		return nil
	}
	return inequivalent(r, name, quote(received), quote(current))
}

func quote(value any) string {
	if value == nil {
		return "none"
	}
	return "'" + erlang.Text(value) + "'"
}

func checkSameArguments(names []string, r resource, received, current message.Table) error {
	for _, name := range names {
		got, hasGot := received.Get(name)
		want, hasWant := current.Get(name)
		if hasGot != hasWant {
			return inequivalent(r, name, describe(got, hasGot), describe(want, hasWant))
		}
		if err := checkSame(r, name, got, want); err != nil {
			return err
		}
	}
	return nil
}

func widen(value any) any {
	if n, ok := message.Integer(value); ok {
		return n
	}
	switch v := value.(type) {
	case message.Timestamp:
		return int64(v)
	case []byte:
		return string(v)
	}
	return value
}

func describe(value any, present bool) string {
	if !present {
		return "none"
	}
	return fmt.Sprintf("the value '%s' of type '%s'", erlang.Text(value), erlang.TypeName(value))
}
