package loadtest

import "postern/message"

// A Rule gives the queues of a run an argument, to show what that costs.
type Rule string

// The rules. The zero Rule is a plain queue.
const (
	TimeToLive    Rule = "ttl"
	Priorities    Rule = "priority" // raw publishers use each in turn
	LengthLimit   Rule = "limit"
	DeadLettering Rule = "dlx"
	// AllDeadLettered publishes to a queue that dead-letters all into the first.
	AllDeadLettered Rule = "dead"
)

// arguments are such that no message is lost to them.
func (r Rule) arguments() message.Table {
	return map[Rule]message.Table{
		TimeToLive:    {{Name: "x-message-ttl", Value: int32(3_600_000)}},
		Priorities:    {{Name: "x-max-priority", Value: int32(r.priorities() - 1)}},
		LengthLimit:   {{Name: "x-max-length", Value: int32(1_000_000_000)}},
		DeadLettering: {{Name: "x-dead-letter-exchange", Value: "amq.fanout"}},
	}[r]
}

func (r Rule) priorities() uint8 {
	if r == Priorities {
		return 10
	}
	return 1
}

func overflowInto(queue string) message.Table {
	return message.Table{
		{Name: "x-max-length", Value: int32(0)},
		{Name: "x-dead-letter-exchange", Value: ""},
		{Name: "x-dead-letter-routing-key", Value: queue},
	}
}
