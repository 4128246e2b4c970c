package broker

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.uber.org/zap"

	"postern/message"
)

// maxTTL is the longest time to live, in milliseconds: ten years.
const maxTTL = 315_360_000_000

// An argument is one that the broker knows. Others are kept and ignored.
type argument struct {
	name string
	// check returns RabbitMQ's term for what is wrong with a value, or "".
	check func(value any) string
}

var queueArguments = []argument{
	{"x-expires", integerIn(1, maxTTL)},
	{"x-message-ttl", integerIn(0, maxTTL)},
	{"x-dead-letter-exchange", name},
	{"x-dead-letter-routing-key", name},
	{"x-dead-letter-strategy", oneOf("invalid_dlx_strategy", "at-most-once", "at-least-once")},
	{"x-max-length", integerIn(0, math.MaxInt64)},
	{"x-max-length-bytes", integerIn(0, math.MaxInt64)},
	{"x-max-priority", integerIn(0, math.MaxUint8)},
	{"x-overflow", oneOf("invalid_overflow", dropHead, rejectPublish, rejectPublishDLX)},
	{"x-queue-mode", oneOf("invalid_queue_mode", "default", "lazy")},
	{"x-queue-version", integerIn(1, 2)},
	{"x-single-active-consumer", boolean},
	{"x-queue-type", name},
	{"x-delivery-limit", integerIn(math.MinInt64, math.MaxInt64)},
	{"x-consumer-timeout", integerIn(0, maxTTL)},
}

var exchangeArguments = []argument{{"alternate-exchange", name}}

var consumerArguments = []argument{{"x-priority", integerIn(math.MinInt64, math.MaxInt64)}}

func unacceptableType(value any) string {
	return fmt.Sprintf("{unacceptable_type,%s}", typeName(value))
}

func integerIn(lowest, highest int64) func(any) string {
	return func(value any) string {
		switch n, ok := message.Integer(value); {
		case !ok:
			return unacceptableType(value)
		case n == 0 && lowest > 0:
			return "{value_zero,0}"
		case n < lowest:
			return fmt.Sprintf("{value_negative,%d}", n)
		case n > highest:
			return fmt.Sprintf("{value_too_large,%d}", n)
		}
		return ""
	}
}

func name(value any) string {
	switch text, ok := value.(string); {
	case !ok:
		return unacceptableType(value)
	case len(text) > message.MaxName:
		return fmt.Sprintf("{value_too_long,%d}", len(text))
	}
	return ""
}

func boolean(value any) string {
	if _, ok := value.(bool); !ok {
		return unacceptableType(value)
	}
	return ""
}

func oneOf(complaint string, choices ...string) func(any) string {
	return func(value any) string {
		switch text, ok := value.(string); {
		case !ok:
			return unacceptableType(value)
		case !slices.Contains(choices, text):
			return complaint
		}
		return ""
	}
}

func checkArguments(known []argument, arguments message.Table, r resource) error {
	if len(arguments) == 0 {
		return nil
	}
	if _, err := arguments.Append(nil); err != nil {
		return PreconditionFailed.Errorf("invalid arguments for %v: %v", r, err)
	}
	for _, a := range known {
		if value, ok := arguments.Get(a.name); ok {
			if complaint := a.check(value); complaint != "" {
				return PreconditionFailed.Errorf("invalid arg '%s' for %v: %s", a.name, r, complaint)
			}
		}
	}
	_, hasKey := arguments.Get("x-dead-letter-routing-key")
	if _, hasExchange := arguments.Get("x-dead-letter-exchange"); hasKey && !hasExchange && r.kind == "queue" {
		return PreconditionFailed.Errorf("invalid arg 'x-dead-letter-routing-key' for %v: routing_key_but_no_dlx_defined", r)
	}
	return nil
}

func inequivalent(r resource, name, received, current string) error {
	return PreconditionFailed.Errorf("inequivalent arg '%s' for %v: received %s but current is %s", name, r, received, current)
}

func checkSame[T comparable](r resource, name string, received, current T) error {
	if received == current {
		return nil
	}
	return inequivalent(r, name, fmt.Sprintf("'%v'", received), fmt.Sprintf("'%v'", current))
}

// checkSameArguments compares the known arguments. An integer's width does not count.
func checkSameArguments(known []argument, r resource, received, current message.Table) error {
	for _, a := range known {
		got, hasGot := received.Get(a.name)
		want, hasWant := current.Get(a.name)
		switch {
		case hasGot == hasWant && reflect.DeepEqual(widen(got), widen(want)):
		case hasGot && hasWant && reflect.TypeOf(widen(got)) == reflect.TypeOf(widen(want)):
			return inequivalent(r, a.name, fmt.Sprintf("'%v'", got), fmt.Sprintf("'%v'", want))
		default:
			return inequivalent(r, a.name, describe(got, hasGot), describe(want, hasWant))
		}
	}
	return nil
}

func widen(value any) any {
	if n, ok := message.Integer(value); ok {
		return n
	}
	return value
}

func describe(value any, present bool) string {
	if !present {
		return "none"
	}
	return fmt.Sprintf("the value '%v' of type '%s'", value, typeName(value))
}

// typeName returns RabbitMQ's name for the type of a field value.
func typeName(value any) string {
	return typeNames[reflect.TypeOf(value)]
}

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

// likelyMeant returns the known argument that an unknown one resembles, or "".
func likelyMeant(known []argument, unknown string) (meant string) {
	const maxTypos = 2
	bare := func(name string) string {
		return strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "x-")
	}
	best := maxTypos + 1
	for _, a := range known {
		if a.name == unknown {
			return ""
		}
		if distance := levenshtein.ComputeDistance(bare(a.name), bare(unknown)); distance < best {
			meant, best = a.name, distance
		}
	}
	return meant
}

func (b *Broker) warnOfMisspellings(known []argument, arguments message.Table, r resource) {
	const mostLookedAt = 32 // Comparing is slow, and others wait.
	for _, field := range arguments[:min(len(arguments), mostLookedAt)] {
		if meant := likelyMeant(known, field.Name); meant != "" {
			b.log.Warn("an unknown argument has no effect, and looks misspelt", zap.String("vhost", r.vhost),
				zap.String(r.kind, r.name), zap.String("argument", field.Name), zap.String("likely", meant))
		}
	}
}
