//go:build integration

package differential

import (
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker/amqp/wire"
	"postern/message"
)

// TestDifferencesOnPurpose shows the rows of docs/compatibility.md that one short
// script can, so that none stays there after either server has changed.
func TestDifferencesOnPurpose(t *testing.T) {
	r := newRealm(t)
	for _, c := range onPurposeCases() {
		t.Run(c.name, func(t *testing.T) {
			for server, want := range map[string]string{r.postern: c.postern, r.rabbitMQ: c.rabbitMQ} {
				got := r.lastAnswers(t, server, c.script)
				if unwanted := strings.Replace(c.postern+c.rabbitMQ, want, "", 1); !strings.Contains(got, want) || strings.Contains(got, unwanted) {
					t.Errorf("on Postern: %t; got %s, want %s", server == r.postern, got, want)
				}
			}
		})
	}
}

// roundsToSettle carry a step through two writes to a quorum queue's log, as a dead letter needs.
const roundsToSettle = 6

// lastAnswers plays a script on one channel, and returns the answers to its last step.
func (r *realm) lastAnswers(t *testing.T, address string, script []command) (last string) {
	s, played := newSession(r, address), transcript{}
	probes := []step{{place{censusConnection, firstCensusChannel}, []command{{method: &wire.QueueDeclare{Queue: "q", Passive: true}}}}}
	logPlace := place{censusConnection, firstCensusChannel + 1}
	s.census([]step{{logPlace, []command{{method: &wire.QueueDeclare{Queue: "log", Durable: true, Arguments: table("x-queue-type", "quorum")}}}}})
	// All quorum queues share one log, so the purge of this one is answered after what the others have written.
	probes = append(probes, step{logPlace, []command{{method: &wire.QueuePurge{Queue: "log"}}}})
	for _, c := range script {
		st := step{place{0, 1}, []command{c}}
		s.play(st)
		time.Sleep(2 * time.Millisecond) // past the shortest expiration
		for range roundsToSettle {
			s.census(probes)
			s.barrier(s.scriptedPlaces()...)
		}
		last = strings.Join(lines(s.finishStep()), "\n")
		played.records = append(played.records, record{step: st})
	}
	must(t, s.err)
	must(t, s.undo(played))
	return "<" + last + ">"
}

type onPurposeCase struct {
	name              string
	script            []command
	postern, rabbitMQ string // part of the answers to the last step
}

func onPurposeCases() []onPurposeCase {
	const nothing = "<>"
	script := func(parts ...any) (commands []command) {
		for _, part := range parts {
			c, isCommand := part.(command)
			if !isCommand {
				c.method = part.(wire.Method)
			}
			commands = append(commands, c)
		}
		return commands
	}
	queue := func(arguments ...any) wire.Method {
		return &wire.QueueDeclare{Queue: "q", Durable: true, Arguments: table(arguments...)}
	}
	quorum := func(arguments ...any) wire.Method {
		return queue(slices.Concat([]any{"x-queue-type", "quorum"}, arguments)...)
	}
	with := func(body string, properties message.Properties) command {
		return command{&wire.BasicPublish{RoutingKey: "q"}, properties, body}
	}
	publish := func(body string) command { return with(body, message.Properties{}) }
	consume := func(tag string) wire.Method { return &wire.BasicConsume{Queue: "q", ConsumerTag: tag} }
	prefetch := func(count uint16, global bool) wire.Method {
		return &wire.BasicQos{PrefetchCount: count, Global: global}
	}
	giveBack := func(tag uint64) wire.Method { return &wire.BasicReject{DeliveryTag: tag, Requeue: true} }
	var (
		get, take = &wire.BasicGet{Queue: "q"}, &wire.BasicGet{Queue: "q", NoAck: true}
		count     = &wire.QueueDeclare{Queue: "q", Passive: true}
		high      = with("high", message.Properties{Priority: 9})
		replies   = &wire.BasicConsume{Queue: directReplyTo, ConsumerTag: "r", NoAck: true}
		request   = with("request", message.Properties{ReplyTo: directReplyTo})
		address   = directReplyTo + ".0"
	)
	return []onPurposeCase{
		{"a later prefetch", script(queue(), prefetch(1, false), consume("c"), publish("1"), publish("2"), prefetch(2, false), count),
			`"q" ConsumerCount`, "MessageCount:1"},
		{"a get and a global prefetch", script(queue(), publish("1"), get, prefetch(1, true), &wire.BasicAck{DeliveryTag: 1}, consume("c"), publish("2")),
			"deliver", nothing},
		{"a reused consumer tag", script(queue(), prefetch(1, false), consume("c"), publish("1"), &wire.BasicCancel{ConsumerTag: "c"},
			consume("c"), publish("2"), publish("3"), &wire.BasicAck{DeliveryTag: 1}), nothing, "deliver"},
		{"rejecting several consumers' deliveries", script(queue("x-dead-letter-exchange", ""), consume("b"), consume("a"), publish("1"), publish("2"),
			&wire.BasicCancel{ConsumerTag: "a"}, &wire.BasicCancel{ConsumerTag: "b"}, &wire.BasicNack{Multiple: true}, take), `"1"`, `"2"`},
		{"an expired message of high priority", script(queue("x-max-priority", int32(9)), publish("low"),
			with("expired", message.Properties{Priority: 9, Expiration: "1"}), take), `"low"`, `"expired"`},
		{"an expiration's spelling", script(queue(), with("1", message.Properties{Expiration: "+60000"}), take), `"+60000"`, `"60000"`},
		{"a missing dead-letter exchange", script(queue("x-dead-letter-exchange", "missing", "x-max-length", int32(0)), publish("1"),
			&wire.BasicGet{Queue: "postern.parked", NoAck: true}), "x-parked-reason", "ReplyCode:404"},
		{"a commit to a deleted queue", script(queue(), &wire.TxSelect{}, publish("1"), &wire.QueueDelete{Queue: "q"}, &wire.TxCommit{}), "commit-ok", "ReplyCode:506"},
		{"an unknown type for an unnamed queue", script(&wire.QueueDeclare{Arguments: table("x-queue-type", "nonsense")}), "ReplyCode:406", "ReplyCode:541"},
		{"a stream", script(queue("x-queue-type", "stream")), "no stream queues", "declare-ok"},
		{"x-local-random", script(&wire.ExchangeDeclare{Exchange: "x", Type: "x-local-random"}), "unknown exchange type", "declare-ok"},

		{"a reply to a caller who left", script(queue(), replies, request, take, &wire.BasicCancel{ConsumerTag: "r"},
			&wire.BasicPublish{RoutingKey: address, Mandatory: true}), "NO_ROUTE", nothing},
		{"declaring one's own reply address", script(queue(), replies, request, take, &wire.QueueDeclare{Queue: address}), "declare-ok", "ReplyCode:404"},
		{"declaring a false reply address", script(&wire.QueueDeclare{Queue: address}), "ReplyCode:404", "ReplyCode:541"},
		{"reusing the reply consumer's tag", script(queue(), replies, consume("r")), "ReplyCode:530", "consume-ok"},

		{"quorum: delete if empty", script(quorum(), &wire.QueueDelete{Queue: "q", IfEmpty: true}), "delete-ok", "ReplyCode:540"},
		{"quorum: global prefetch", script(quorum(), prefetch(1, true), consume("c")), "consume-ok", "ReplyCode:540"},
		{"quorum: get beside a single active consumer", script(quorum("x-single-active-consumer", true), get), "get-empty", "ReplyCode:405"},
		{"quorum: length limit", script(quorum("x-max-length", int32(1), "x-overflow", "reject-publish"), publish("1"), publish("2"), count),
			"MessageCount:1", "MessageCount:2"},
		{"quorum: order of requeued messages", script(quorum(), publish("1"), publish("2"), get, get, giveBack(2), giveBack(1), take), `"1"`, `"2"`},
		{"quorum: priority", script(quorum(), publish("normal"), high, high, high, take, take, take), `"high"`, `"normal"`},
		{"quorum: consumer count", script(quorum(), publish("1"), get, count), `"q"}`, "ConsumerCount:1"},
		{"quorum: a dead letter's first delivery", script(quorum("x-dead-letter-exchange", ""), publish("1"), get, &wire.BasicReject{DeliveryTag: 1}, take),
			"DeliveryTag:2 RoutingKey", "Redelivered"},
	}
}
