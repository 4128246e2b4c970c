package shovel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"postern/broker/definitions"
	"postern/message"
)

// A reader takes the value of one key. Its error reads on from the key's name.
type reader func(value json.RawMessage) error

func readAll(values map[string]json.RawMessage, readers map[string]reader) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		read := readers[key]
		if read == nil {
			return fmt.Errorf("there is no key %.40q; docs/shovels.md lists the keys", key)
		}
		if err := read(values[key]); err != nil {
			return fmt.Errorf("%q %w", key, err)
		}
	}
	return nil
}

// object leaves out null values. It takes [], which is how Erlang and PHP may
// write an empty object.
func object(value json.RawMessage) (values map[string]json.RawMessage, _ error) {
	if json.Unmarshal(value, &values) != nil {
		var list []any
		if json.Unmarshal(value, &list) != nil || len(list) > 0 {
			return nil, errors.New("must be a JSON object")
		}
	}
	maps.DeleteFunc(values, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return values, nil
}

func flag(into *bool) reader {
	return func(value json.RawMessage) error {
		if json.Unmarshal(value, into) != nil {
			return errors.New("must be true or false, without quotes")
		}
		return nil
	}
}

func integer[T int | uint8 | message.Timestamp](into *T, least, most T) reader {
	return func(value json.RawMessage) error {
		if json.Unmarshal(value, into) != nil || *into < least || *into > most {
			return fmt.Errorf("must be an integer from %d to %d, without quotes", least, most)
		}
		return nil
	}
}

func seconds(into *time.Duration, least time.Duration) reader {
	const most = 24 * time.Hour
	return func(value json.RawMessage) error {
		var n float64
		if json.Unmarshal(value, &n) != nil || n < least.Seconds() || n > most.Seconds() {
			return fmt.Errorf("must be from %v to %v seconds, without quotes", least.Seconds(), most.Seconds())
		}
		*into = time.Duration(math.Ceil(n * float64(time.Second)))
		return nil
	}
}

func name(into *string) reader {
	return func(value json.RawMessage) error {
		if json.Unmarshal(value, into) != nil || len(*into) > message.MaxName {
			return fmt.Errorf("must be a string of at most %d bytes", message.MaxName)
		}
		return nil
	}
}

func optionalName(into **string) reader {
	return func(value json.RawMessage) error {
		*into = new(string)
		return name(*into)(value)
	}
}

func oneOf(words ...string) reader {
	return func(value json.RawMessage) error {
		var word string
		if json.Unmarshal(value, &word) != nil || !slices.Contains(words, word) {
			return errors.New("must be one of " + strings.Join(words, ", "))
		}
		return nil
	}
}

var errAMQP10 = errors.New("asks for AMQP 1.0, which Postern does not speak; use amqp091, with a queue or an exchange")

// protocol changes nothing, as the URI says where an end is.
func protocol(value json.RawMessage) error {
	if oneOf("amqp10")(value) == nil {
		return errAMQP10
	}
	return oneOf("amqp091", "local")(value)
}

func arguments(into *message.Table) reader {
	return func(value json.RawMessage) (err error) {
		if *into, err = definitions.ReadArguments(value); err == nil {
			_, err = into.Append(nil)
		}
		if err != nil {
			return fmt.Errorf("is not a table of arguments: %w", err)
		}
		return nil
	}
}
