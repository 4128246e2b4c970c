package management

import (
	"time"

	"postern/broker"
)

// A rate is per second, and is written with one decimal.
type rate float64

// A statistic is a member of message_stats: the sum of some counters.
type statistic struct {
	name, details string
	counters      []broker.Counter
}

func sumOf(name string, counters ...broker.Counter) statistic {
	return statistic{name, name + "_details", counters}
}

var (
	queueStatistics = []statistic{
		sumOf("publish", broker.CountPublished),
		sumOf("deliver", broker.CountDelivered),
		sumOf("deliver_no_ack", broker.CountDeliveredNoAck),
		sumOf("get", broker.CountGot),
		sumOf("get_no_ack", broker.CountGotNoAck),
		sumOf("get_empty", broker.CountGotEmpty),
		sumOf("deliver_get", broker.CountDelivered, broker.CountDeliveredNoAck, broker.CountGot, broker.CountGotNoAck),
		sumOf("redeliver", broker.CountRedelivered),
		sumOf("ack", broker.CountAcknowledged),
	}
	// clientStatistics are for a channel, a vhost and the whole broker.
	clientStatistics = append([]statistic{
		sumOf("return_unroutable", broker.CountReturned),
		sumOf("drop_unroutable", broker.CountDropped),
	}, queueStatistics...)
	exchangeStatistics = []statistic{sumOf("publish_in", broker.CountPublished), sumOf("publish_out", broker.CountRouted)}
)

func messageStats(t *broker.Traffic, statistics []statistic) member {
	stats := make(object, 0, 2*len(statistics))
	for _, s := range statistics {
		var total uint64
		var perSecond float64
		for _, c := range s.counters {
			total, perSecond = total+t.Totals[c], perSecond+t.Rates[c]
		}
		details := noRate
		if perSecond > 0 {
			details = object{{"rate", rate(perSecond)}}
		}
		stats = append(stats, member{s.name, total}, member{s.details, details})
	}
	return member{"message_stats", stats}
}

var noRate any = object{{"rate", rate(0)}}

// withTraffic adds message_stats, if anything has ever been counted.
func (o object) withTraffic(t *broker.Traffic, statistics []statistic) object {
	if t.LastActive.IsZero() {
		return o
	}
	return append(o, messageStats(t, statistics))
}

// withIdleSince adds idle_since, if nothing has happened for a while.
func (o object) withIdleSince(last time.Time) object {
	const idleAfter = 5 * time.Second
	if last.IsZero() || time.Since(last) < idleAfter {
		return o
	}
	return append(o, member{"idle_since", timestamp(last)})
}

// timestamp is RFC 3339, as RabbitMQ spells it.
func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-07:00") }

func messageCounts(ready, unacked int) object {
	return object{{"messages", ready + unacked}, {"messages_ready", ready}, {"messages_unacknowledged", unacked}}
}

func describeWarning(w broker.Warning) object { return object{{"kind", w.Kind}, {"text", w.Text}} }

func (o object) withPolicies(applied broker.AppliedPolicies) object {
	if applied.Policy != nil {
		o = append(o, member{"policy", applied.Policy.Name})
	}
	if applied.OperatorPolicy != nil {
		o = append(o, member{"operator_policy", applied.OperatorPolicy.Name})
	}
	return o
}
