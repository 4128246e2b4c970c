package broker

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"postern/broker/internal/erlang"
	"postern/message"
)

// maxTTL is the longest time to live, in milliseconds: ten years.
const maxTTL = 315_360_000_000

// An argument is one that the broker knows. Others are kept and ignored.
type argument struct {
	name string
	// check returns RabbitMQ's term for what is wrong with a value, or "". It is
	// nil if any value will do.
	check func(value any) string
}

// queueArguments are in the order in which RabbitMQ checks them.
var queueArguments = []argument{
	{"x-expires", positive(checkTTL)},
	{"x-message-ttl", integer(checkTTL)},
	{"x-dead-letter-exchange", shortString},
	{"x-dead-letter-routing-key", shortString},
	{"x-dead-letter-strategy", oneOf("invalid_dlx_strategy", "at-most-once", "at-least-once")},
	{"x-max-length", integer(checkCount)},
	{"x-max-length-bytes", integer(checkCount)},
	{"x-max-in-memory-length", integer(checkCount)},
	{"x-max-in-memory-bytes", integer(checkCount)},
	{"x-max-priority", integer(checkMaxPriority)},
	{"x-overflow", oneOf("invalid_overflow", dropHead, rejectPublish, rejectPublishDLX)},
	{"x-queue-mode", supported("queue mode", "default", "lazy")},
	{"x-queue-version", integer(checkQueueVersion)},
	{"x-single-active-consumer", boolean},
	queueTypeArgument,
	{"x-quorum-initial-group-size", positive(checkCount)},
	{"x-queue-leader-locator", oneOf("invalid_queue_locator_arg", "client-local", "balanced", "random", "least-leaders", "min-masters")},
	{"x-queue-master-locator", nil},
	{"x-delivery-limit", nil},
	{"x-consumer-timeout", nil},
}

var queueTypeArgument = argument{"x-queue-type", supported("queue type", ClassicQueue, QuorumQueue, streamQueue)}

// argumentsOfType lists what each type of queue takes, in the order in which a
// second declaration is compared. What only another type takes is refused.
var argumentsOfType = map[string][]string{
	ClassicQueue: {
		"x-expires", "x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key", "x-max-length", "x-max-length-bytes",
		"x-max-priority", "x-overflow", "x-queue-mode", "x-queue-version", "x-single-active-consumer", "x-queue-type",
		"x-queue-master-locator", "x-queue-leader-locator",
	},
	QuorumQueue: {
		"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-dead-letter-strategy", "x-expires", "x-max-length",
		"x-max-length-bytes", "x-max-in-memory-length", "x-max-in-memory-bytes", "x-overflow", "x-single-active-consumer",
		"x-queue-type", "x-quorum-initial-group-size", "x-delivery-limit", "x-message-ttl", "x-queue-leader-locator",
	},
	streamQueue: {"x-initial-cluster-size", "x-max-age", "x-stream-max-segment-size-bytes"},
}

var (
	exchangeArguments = []argument{{"alternate-exchange", shortString}}

	consumerArguments       = []argument{{"x-priority", integer(func(int64) string { return "" })}}
	streamConsumerArguments = []string{"x-stream-filter", "x-stream-match-unfiltered", "x-stream-offset"}
)

func unacceptableType(value any) string {
	return fmt.Sprintf("{unacceptable_type,%s}", erlang.TypeName(value))
}

func integer(check func(int64) string) func(any) string {
	return func(value any) string {
		n, ok := message.Integer(value)
		if !ok {
			return `"expected integer, got ` + erlang.TypeName(value) + `"`
		}
		return check(n)
	}
}

func positive(check func(int64) string) func(any) string {
	return integer(func(n int64) string {
		if n == 0 {
			return "{value_zero,0}"
		}
		return check(n)
	})
}

func checkCount(n int64) string {
	if n < 0 {
		return fmt.Sprintf("{value_negative,%d}", n)
	}
	return ""
}

func checkTTL(n int64) string {
	if n > maxTTL {
		return fmt.Sprintf("{value_too_large,%d}", n)
	}
	return checkCount(n)
}

func checkMaxPriority(n int64) string {
	if n > math.MaxUint8 {
		return fmt.Sprintf("{max_value_exceeded,%d}", n)
	}
	return checkCount(n)
}

func checkQueueVersion(n int64) string {
	if n == 0 || n > 2 {
		return fmt.Sprintf(`"unsupported queue version '%d'"`, n)
	}
	return checkCount(n)
}

func shortString(value any) string {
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

func supported(what string, choices ...string) func(any) string {
	return func(value any) string {
		return oneOf(fmt.Sprintf(`"unsupported %s '%v'"`, what, value), choices...)(value)
	}
}

func checkArguments(known []argument, arguments message.Table, r resource) error {
	if _, err := arguments.Append(nil); err != nil {
		return PreconditionFailed.Errorf("invalid arguments for %v: %v", r, err)
	}
	for _, a := range known {
		value, given := arguments.Get(a.name)
		if !given || a.check == nil {
			continue
		}
		complaint := a.check(value)
		if _, ok := arguments.Get("x-dead-letter-exchange"); !ok && a.name == "x-dead-letter-routing-key" {
			complaint = cmp.Or(complaint, "routing_key_but_no_dlx_defined")
		}
		if complaint != "" {
			return PreconditionFailed.Errorf("invalid arg '%s' for %v: %s", a.name, r, complaint)
		}
	}
	return nil
}

// checkForType checks the known arguments, and then refuses the foreign ones.
func checkForType(kind string, known []argument, isForeign func(name string) bool, arguments message.Table, r resource) error {
	isRefused := func(field message.Field) bool { return isForeign(field.Name) }
	if err := checkArguments(known, slices.DeleteFunc(slices.Clone(arguments), isRefused), r); err != nil {
		return err
	}
	if i := slices.IndexFunc(arguments, isRefused); i >= 0 {
		return PreconditionFailed.Errorf("invalid arg '%s' for %v of queue type rabbit_%s_queue", arguments[i].Name, r, kind)
	}
	return nil
}

func checkQueueArguments(arguments message.Table, r resource) error {
	if err := checkArguments([]argument{queueTypeArgument}, arguments, r); err != nil {
		return err
	}
	kind := queueType(arguments)
	if kind == streamQueue {
		return PreconditionFailed.Errorf("invalid arg 'x-queue-type' for %v: Postern has no stream queues", r)
	}
	return checkForType(kind, queueArguments, func(name string) (foreign bool) {
		for _, names := range argumentsOfType {
			foreign = foreign || slices.Contains(names, name)
		}
		return foreign && !slices.Contains(argumentsOfType[kind], name)
	}, arguments, r)
}

func (q *queue) checkConsumerArguments(arguments message.Table) error {
	isForeign := func(name string) bool { return slices.Contains(streamConsumerArguments, name) }
	return checkForType(queueType(q.Arguments), consumerArguments, isForeign, arguments, q.resource())
}
