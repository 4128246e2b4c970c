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
	if reflect.DeepEqual(message.Widen(received), message.Widen(current)) {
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

func describe(value any, present bool) string {
	if !present {
		return "none"
	}
	return fmt.Sprintf("the value '%s' of type '%s'", erlang.Text(value), erlang.TypeName(value))
}
