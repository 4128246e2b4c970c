//go:build integration

package differential

import (
	"slices"
	"strings"

	"postern/broker/amqp/wire"
	"postern/message"
)

// A deadLetterPlan keeps two queues from dead-lettering to a third in one step:
// which of them came first would be up to RabbitMQ's scheduler.
type deadLetterPlan int

const (
	noDeadLetters deadLetterPlan = iota
	// Only q0 has a dead-letter exchange, and that can be any.
	oneQueueToAnywhere
	// q0 leads to d0 and q1 to d1, which nothing else reaches. They may lead back.
	queuesToPartners
)

// queues returns those that the plan needs from the start.
func (plan deadLetterPlan) queues() []string {
	return map[deadLetterPlan][]string{oneQueueToAnywhere: {"q0", "q1"}, queuesToPartners: {"q0", "d0"}}[plan]
}

const (
	longTime = 3_600_000
	// The servers hash differently, so this exchange is only ever bound to q1.
	hashExchange = "hash"
)

var (
	routingKeys = []string{"a", "a", "b", "a.b", "a.b.c", "b.c", "a..c", "a.", ""}
	bindingKeys = []string{"a", "a", "b", "a.b", "#", "a.*", "a.#", "*.b.#", "#.c", "*", "a.*.c.#", "a*", ""}
	builtIn     = []string{"amq.direct", "amq.fanout", "amq.topic", "amq.headers", "amq.match"}
)

func isPartner(name string) bool { return strings.HasPrefix(name, "d") }

func (g *generator) declareQueue(place) wire.Method {
	name := pick(g, "q0", "q0", "q0", "q1", "q1", "q2")
	switch {
	case g.deadLetters == queuesToPartners && g.chance(70):
		name = pick(g, "q0", "d0", "q0", "d0", "q1", "d1")
	case g.shortLived && g.chance(12):
		name = ""
	case g.rpc && g.chance(20):
		return &wire.QueueDeclare{Queue: pick(g, append(g.replyTo, directReplyTo)...), Passive: g.chance(50)}
	case g.errs():
		name = pick(g, "", "q3", "q\r\n3", "amq.q", "é✓", strings.Repeat("n", 255))
	}
	if g.queuePlans[name] == nil || g.chance(2*g.mistakes) {
		g.queuePlans[name] = g.planQueue(name)
	} else if q := g.queues[name]; q != nil {
		g.queuePlans[name] = q.QueueDeclare
	}
	m := *g.queuePlans[name]
	m.Passive, m.NoWait = g.chance(15) && (g.queues[name] != nil || g.errs()), name != "" && g.noWait()
	if g.chance(2 * g.mistakes) {
		m.Arguments = g.spoil(m.Arguments)
		g.queuePlans[name] = nil
	}
	return &m
}

func (g *generator) planQueue(name string) *wire.QueueDeclare {
	m := &wire.QueueDeclare{Queue: name, Durable: g.chance(40), Exclusive: g.shortLived && g.chance(25), AutoDelete: g.shortLived && g.chance(40)}
	set := func(wanted bool, name string, value any) {
		if wanted {
			m.Arguments = m.Arguments.With(name, value)
		}
	}
	quorum := g.quorum && g.chance(70) && !isPartner(name) && (name != "" || g.errs())
	if quorum && !g.errs() {
		m.Durable, m.Exclusive, m.AutoDelete = true, false, false
	}
	set(quorum, "x-queue-type", "quorum")
	set(quorum && g.chance(80), "x-delivery-limit", g.integer(pick(g, 0, 0, 1, 1, 2, 100)))
	set(!quorum && g.chance(10), "x-queue-type", "classic")
	set(!quorum && g.chance(5), "x-queue-mode", pick(g, "lazy", "default"))
	set(!quorum && g.chance(5), "x-queue-version", g.integer(pick(g, 1, 2)))
	set(!quorum && g.priorities && g.chance(60), "x-max-priority", g.integer(pick(g, 0, 1, 3, 10)))
	set(g.singleActive && g.chance(60), "x-single-active-consumer", g.chance(90))
	// In RabbitMQ's quorum queues 0 is up to a millisecond, which races with a limit.
	ttl := pick(g, 0, longTime)
	set(g.expiry && g.chance(40) && (ttl > 0 || !quorum || !g.limits), "x-message-ttl", g.integer(ttl))
	set(g.expiry && g.chance(20), "x-expires", g.integer(longTime))
	set(g.chance(4), "x-consumer-timeout", g.integer(longTime))
	set(g.chance(4), "x-unknown", g.anyValue(2))
	if g.limits && g.chance(70) {
		set(g.chance(70), "x-max-length", g.integer(pick(g, 0, 1, 1, 2, 3)))
		set(g.chance(35), "x-max-length-bytes", g.integer(pick(g, 0, 8, 20, 40)))
		set(g.chance(20), "x-overflow", "drop-head")
		// RabbitMQ's quorum queues overshoot before they refuse.
		set(!quorum && g.chance(50), "x-overflow", pick(g, "reject-publish", "reject-publish-dlx"))
	}
	m.Arguments = append(m.Arguments, g.deadLettering(name, quorum)...)
	return m
}

// deadLettering never leads from one quorum queue to another, where RabbitMQ would
// take a first delivery for a redelivery.
func (g *generator) deadLettering(queue string, quorum bool) message.Table {
	const exchange, key = "x-dead-letter-exchange", "x-dead-letter-routing-key"
	switch {
	case g.deadLetters == oneQueueToAnywhere && queue == "q0" && !quorum:
		return pick(g,
			table(exchange, "", key, pick(g, "q0", "q1", "q1", "")),
			table(exchange, pick(g, "", "x0", "x1", "amq.fanout", "amq.topic")),
			table(exchange, pick(g, "x0", "amq.direct", "amq.topic"), key, pick(g, routingKeys...)))
	case g.deadLetters != queuesToPartners:
	case queue == "q0" || queue == "q1":
		return table(exchange, "", key, "d"+queue[1:])
	case isPartner(queue) && !g.quorum && g.chance(70):
		return table(exchange, "", key, "q"+queue[1:])
	}
	return nil
}

// spoil adds an argument that is most likely wrong, or leaves one out.
func (g *generator) spoil(arguments message.Table) message.Table {
	if name := pick(g, arguments...).Name; name != "x-dead-letter-routing-key" && g.chance(20) {
		return arguments.Without(name)
	}
	notText := pick[any](g, true, int32(1), 1.5, []any{}, message.Table{}, nil, []byte("x"))
	notNumber := pick[any](g, "1", true, 1.5, float32(2), message.Decimal{Scale: 1, Value: 15}, message.Timestamp(1), nil)
	wrong := pick(g,
		table(pick(g, "x-message-ttl", "x-expires"), pick(g, notNumber, g.integer(-1), any(int64(1)<<40))),
		table("x-expires", g.integer(0)),
		table(pick(g, "x-max-length", "x-max-length-bytes", "x-max-in-memory-length", "x-max-in-memory-bytes"), pick(g, notNumber, g.integer(-1), g.integer(100))),
		table("x-max-priority", pick(g, notNumber, g.integer(-1), g.integer(256), g.integer(2))),
		table("x-queue-version", pick(g, notNumber, g.integer(-1), g.integer(0), g.integer(3))),
		table(pick(g, "x-overflow", "x-queue-mode", "x-queue-type", "x-dead-letter-strategy", "x-queue-leader-locator"), pick[any](g, notText, "nonsense")),
		table("x-dead-letter-exchange", notText),
		table("x-dead-letter-routing-key", notText),
		table("x-single-active-consumer", pick[any](g, "true", int8(1))),
		table("x-quorum-initial-group-size", pick(g, notNumber, g.integer(0), g.integer(1))),
		pick(g, table("x-delivery-limit", int32(3)), table("x-dead-letter-strategy", "at-most-once"), table("x-max-age", "1D"),
			table("x-stream-max-segment-size-bytes", int32(1000)), table("x-initial-cluster-size", int32(1)),
			table("x-queue-leader-locator", "balanced"), table("x-queue-master-locator", "client-local")),
	)
	return arguments.With(wrong[0].Name, wrong[0].Value)
}

func (g *generator) declareExchange(place) wire.Method {
	if !g.routing && g.chance(70) {
		return nil
	}
	name := pick(g, "x0", "x0", "x1", "x2")
	if g.hashing && g.chance(40) {
		name = hashExchange
	} else if g.errs() {
		name = pick(g, "", "x3", "x\n3", "amq.x", "amq.direct", "amq.topic")
	}
	if g.exchangePlans[name] == nil || g.chance(2*g.mistakes) {
		g.exchangePlans[name] = g.planExchange(name)
	} else if x := g.exchanges[name]; x != nil {
		g.exchangePlans[name] = x
	}
	m := *g.exchangePlans[name]
	m.Passive, m.NoWait = g.chance(15) && (g.exchanges[name] != nil || g.errs()), g.noWait()
	if g.errs() {
		m.Type = "x-nonsense"
	}
	return &m
}

func (g *generator) planExchange(name string) *wire.ExchangeDeclare {
	m := &wire.ExchangeDeclare{
		Exchange: name, Type: pick(g, "direct", "fanout", "topic", "topic", "headers"),
		Durable: g.chance(50), AutoDelete: g.shortLived && g.chance(50), Internal: g.chance(10),
	}
	switch {
	case name == hashExchange:
		m.Type = "x-consistent-hash"
		m.Arguments = pick(g, nil, table("hash-header", "h"), table("hash-property", "message_id"))
		if g.errs() {
			m.Arguments = pick(g, table("hash-property", "nonsense"), table("hash-header", "h", "hash-property", "timestamp"))
		}
	case g.errs():
		m.Arguments = table(pick(g, "alternate-exchange", "unknown"), g.anyValue(1))
	case g.chance(30):
		m.Arguments = table("alternate-exchange", pick(g, "x0", "x1", "x2", "amq.fanout", ""))
	}
	return m
}

func (g *generator) someExchange() string {
	if g.errs() {
		return pick(g, "", "missing", "x\n0", "x3", "amq.rabbitmq.trace")
	}
	declared := slices.DeleteFunc(sortedKeys(g.exchanges), func(name string) bool { return name == hashExchange })
	if len(declared) == 0 || g.chance(25) {
		return pick(g, "amq.topic", pick(g, builtIn...), pick(g, builtIn...))
	}
	return pick(g, declared...)
}

func (g *generator) bindingArguments(source string) (arguments message.Table) {
	if x := g.exchanges[source]; (x == nil || x.Type != "headers") && source != "amq.headers" && source != "amq.match" && g.chance(90) {
		return nil
	}
	if arguments = g.matchableHeaders(); g.errs() {
		return arguments.With("x-match", pick[any](g, "some", int32(1), true))
	}
	if g.chance(75) {
		return arguments.With("x-match", pick(g, "all", "any", "all-with-x", "any-with-x"))
	}
	return arguments
}

func (g *generator) bindQueue(p place) wire.Method {
	if g.exchanges[hashExchange] != nil && g.chance(40) {
		m := &wire.QueueBind{Queue: "q1", Exchange: hashExchange, RoutingKey: "2"}
		if g.errs() {
			m.RoutingKey = pick(g, "0", "-1", "a", "")
		}
		return m
	}
	queue, ok := g.someQueue(p, func(q *queueModel) bool { return !isPartner(q.name) })
	if q := g.queue(p, queue); !ok || q != nil && isPartner(q.name) {
		return nil
	}
	source := g.someExchange()
	return &wire.QueueBind{Queue: queue, Exchange: source, RoutingKey: pick(g, bindingKeys...), Arguments: g.bindingArguments(source), NoWait: g.noWait()}
}

func (g *generator) bindExchange(place) wire.Method {
	if !g.routing {
		return nil
	}
	source := g.someExchange()
	return &wire.ExchangeBind{
		Source: source, Destination: g.someExchange(), RoutingKey: pick(g, bindingKeys...),
		Arguments: g.bindingArguments(source), NoWait: g.noWait(),
	}
}

func (g *generator) unbind(p place) wire.Method {
	binding := pick(g, g.bindings...)
	if g.chance(20) {
		binding = pick(g, g.bindQueue, g.bindExchange)(p)
	}
	switch m := binding.(type) {
	case *wire.QueueBind:
		arguments := slices.Clone(m.Arguments)
		slices.Reverse(arguments)
		return &wire.QueueUnbind{Queue: m.Queue, Exchange: m.Exchange, RoutingKey: m.RoutingKey, Arguments: arguments}
	case *wire.ExchangeBind:
		return (*wire.ExchangeUnbind)(m)
	}
	return nil
}

func (g *generator) purge(p place) wire.Method {
	if name, ok := g.someQueue(p, nil); ok {
		return &wire.QueuePurge{Queue: name, NoWait: g.noWait()}
	}
	return nil
}

func (g *generator) deleteQueue(p place) wire.Method {
	if name, ok := g.someQueue(p, nil); ok {
		return &wire.QueueDelete{Queue: name, IfUnused: g.chance(25), IfEmpty: g.chance(25), NoWait: g.noWait()}
	}
	return nil
}

func (g *generator) deleteExchange(place) wire.Method {
	name := g.someExchange()
	if slices.Contains(builtIn, name) && !g.errs() {
		return nil
	}
	return &wire.ExchangeDelete{Exchange: name, IfUnused: g.chance(30), NoWait: g.noWait()}
}
