//go:build integration

package differential

import (
	"math/rand/v2"
	"slices"
	"strings"

	"postern/broker/amqp/wire"
)

const (
	stepsPerSequence = 70
	directReplyTo    = "amq.rabbitmq.reply-to"
)

// A generator makes up one sequence. Each has only some of the features, so that
// those meet often; and it aims at what exists, so that most steps succeed.
type generator struct {
	*rand.Rand
	*model
	realm *realm

	places   []place
	mistakes int // the percentage of choices that are made badly on purpose
	features
	queuePlans    map[string]*wire.QueueDeclare
	exchangePlans map[string]*wire.ExchangeDeclare
	published     int
}

type features struct {
	quorum, limits, expiry, priorities, singleActive, shortLived bool
	routing, hashing, extraKeys, rpc                             bool
	batches, transactions, confirms, globalPrefetch              bool
	deadLetters                                                  deadLetterPlan
}

func newGenerator(seed uint64, r *realm) *generator {
	g := &generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), model: newModel(), realm: r,
		queuePlans: map[string]*wire.QueueDeclare{}, exchangePlans: map[string]*wire.ExchangeDeclare{},
	}
	g.places = []place{{0, 1}, {0, 1}, {0, 2}, {1, 1}}
	if g.chance(25) {
		g.places = append(g.places, place{limitedConnection, 1}, place{limitedConnection, 1})
	}
	g.mistakes = pick(g, 0, 1, 3, 6, 20)
	g.features = features{
		quorum: g.chance(20), limits: g.chance(40), expiry: g.chance(35), priorities: g.chance(30),
		singleActive: g.chance(20), shortLived: g.chance(35),
		routing: g.chance(50), hashing: g.chance(10), extraKeys: g.chance(30), rpc: g.chance(15),
		transactions: g.chance(25), confirms: g.chance(50), globalPrefetch: g.chance(20),
		deadLetters: pick(g, noDeadLetters, oneQueueToAnywhere, queuesToPartners),
	}
	// A message that dies on arrival would race with the next one of its batch.
	g.batches = g.deadLetters != oneQueueToAnywhere || !g.limits && !g.expiry
	g.transactions = g.transactions && g.batches
	return g
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }
func (g *generator) errs() bool              { return g.chance(g.mistakes) }
func (g *generator) noWait() bool            { return g.chance(8) }

func pick[T any](g *generator, choices ...T) (chosen T) {
	if len(choices) == 0 {
		return chosen
	}
	return choices[g.IntN(len(choices))]
}

// A move returns nil if it makes no sense just now.
type move struct {
	weight int
	make   func(p place) wire.Method
}

func (g *generator) steps(yield func(step) bool) {
	setUp := []move{{8, g.declareQueue}, {4, g.declareExchange}, {6, g.bindQueue}, {2, g.bindExchange}, {2, g.qos}, {2, g.selectMode}}
	all := append([]move{
		{60, g.publishMethod}, {20, g.get}, {12, g.consume}, {4, g.cancel}, {70, g.settle}, {3, g.recover}, {14, g.endTransaction},
		{2, g.unbind}, {1, g.purge}, {1, g.deleteQueue}, {1, g.deleteExchange}, {3, g.close}, {2, g.rarity},
	}, setUp...)
	for _, name := range g.deadLetters.queues() {
		g.queuePlans[name] = g.planQueue(name)
		if !yield(g.stepFor(g.places[0], g.queuePlans[name])) {
			return
		}
	}
	for made := 0; made < stepsPerSequence; {
		moves := all
		if made < stepsPerSequence/6 {
			moves = setUp
		}
		p := pick(g, g.places...)
		method := g.choose(moves).make(p)
		if method == nil {
			continue
		}
		made++
		if !yield(g.stepFor(p, method)) {
			return
		}
	}
}

func (g *generator) choose(moves []move) (chosen move) {
	total := 0
	for _, m := range moves {
		if total += m.weight; g.IntN(total) < m.weight {
			chosen = m
		}
	}
	return chosen
}

func (g *generator) stepFor(p place, method wire.Method) step {
	st := step{p, []command{{method: method}}}
	if method.ID().Class() == wire.IDConnectionClose.Class() {
		st.channel = 0
	}
	switch method := method.(type) {
	case *wire.BasicPublish:
		st.commands[0] = g.withContent(p, method)
		// Several in one write reach Postern as one batch.
		for g.batches && g.mistakes <= 1 && g.chance(25) {
			st.commands = append(st.commands, g.withContent(p, method))
		}
	case *wire.BasicAck:
		if g.mistakes == 0 && g.chance(30) {
			st.commands = append(st.commands, g.withContent(p, g.publishMethod(p).(*wire.BasicPublish)))
		}
	}
	return st
}

// someQueue returns a queue that the channel can most likely use.
func (g *generator) someQueue(p place, suits func(*queueModel) bool) (name string, ok bool) {
	if g.errs() {
		return pick(g, "", "", "missing", "q0", "q1", "q\n2", "q3", "é✓", strings.Repeat("n", 255)), true
	}
	usable := slices.DeleteFunc(sortedKeys(g.queues), func(name string) bool {
		q := g.queues[name]
		return q.Exclusive && q.connection != p.connection && !g.errs() || suits != nil && !suits(q)
	})
	if name = pick(g, usable...); name == g.channel(p).lastQueue && g.chance(15) {
		return "", name != ""
	}
	return name, name != ""
}

func (g *generator) get(p place) wire.Method {
	name, ok := g.someQueue(p, func(q *queueModel) bool { return q.ready > 0 || g.chance(8) })
	if !ok {
		return nil
	}
	return &wire.BasicGet{Queue: name, NoAck: g.chance(20)}
}

func (g *generator) consume(p place) wire.Method {
	ch := g.channel(p)
	m := &wire.BasicConsume{ConsumerTag: pick(g, "", "c1", "c2", "c3", "c4"), NoAck: g.chance(15), NoLocal: g.chance(5), Exclusive: g.chance(4)}
	if m.NoWait = m.ConsumerTag != "" && g.noWait(); ch.consumers[m.ConsumerTag] != nil && !g.errs() {
		return nil
	}
	if g.rpc && g.chance(50) && (!ch.awaitsReplies() || g.errs()) {
		m.Queue, m.NoAck = directReplyTo, !g.errs()
		return m
	}
	if g.errs() {
		m.Arguments = table(pick(g, "x-priority", "x-priority", "x-stream-offset", "x-cancel-on-ha-failover", "unknown"), g.anyValue(1))
	} else if g.priorities && g.chance(60) {
		m.Arguments = table("x-priority", g.integer(g.IntN(4)-1))
	}
	var ok bool
	if m.Queue, ok = g.someQueue(p, nil); !ok {
		return nil
	}
	return m
}

func (ch *channelModel) awaitsReplies() bool { return ch.consumes(nil) }

func (g *generator) cancel(p place) wire.Method {
	tag := pick(g, sortedKeys(g.channel(p).consumers)...)
	if g.errs() {
		tag = pick(g, "", "c1", "missing")
	} else if tag == "" {
		return nil
	}
	return &wire.BasicCancel{ConsumerTag: tag, NoWait: g.noWait()}
}

func (g *generator) qos(place) wire.Method {
	m := &wire.BasicQos{PrefetchCount: pick[uint16](g, 0, 1, 1, 1, 2, 3), Global: g.globalPrefetch && g.chance(70)}
	if g.errs() && g.chance(20) {
		m.PrefetchSize = 1000
	}
	return m
}

func (g *generator) settle(p place) wire.Method {
	var tag uint64
	multiple := g.chance(25)
	switch d := pick(g, g.channel(p).unacked...); {
	case g.errs() && g.chance(30):
		tag, multiple = pick[uint64](g, 0, 1, 2, 999), false
		if g.chance(30) {
			tag, multiple = 999, true
		}
	case d == nil || d.verdict != undecided:
		return nil
	case !multiple || g.chance(80):
		tag = d.tag
	}
	requeue := g.chance(50)
	switch {
	case g.chance(40) && (g.deadLetters == noDeadLetters || g.chance(40)):
		return &wire.BasicAck{DeliveryTag: tag, Multiple: multiple}
	case multiple || g.chance(50):
		return &wire.BasicNack{DeliveryTag: tag, Multiple: multiple, Requeue: requeue}
	}
	return &wire.BasicReject{DeliveryTag: tag, Requeue: requeue}
}

func (g *generator) recover(place) wire.Method {
	if g.chance(30) {
		return &wire.BasicRecoverAsync{Requeue: !g.errs()}
	}
	return &wire.BasicRecover{Requeue: !g.errs()}
}

func (g *generator) selectMode(p place) wire.Method {
	switch ch := g.channel(p); {
	case g.transactions && g.chance(70) && (!ch.confirming || g.errs()):
		return &wire.TxSelect{}
	case g.confirms && (!ch.inTx || g.errs()):
		return &wire.ConfirmSelect{NoWait: g.noWait()}
	}
	return nil
}

func (g *generator) endTransaction(p place) wire.Method {
	if !g.channel(p).inTx && (!g.errs() || g.chance(80)) {
		return nil
	}
	return pick[wire.Method](g, &wire.TxCommit{}, &wire.TxCommit{}, &wire.TxCommit{}, &wire.TxRollback{})
}

func (g *generator) close(place) wire.Method {
	if g.chance(25) {
		return &wire.ConnectionClose{ReplyCode: 200, ReplyText: "bye"}
	}
	return &wire.ChannelClose{ReplyCode: 200, ReplyText: "bye"}
}

// rarity returns a method that does little, or that has no place here.
func (g *generator) rarity(place) wire.Method {
	if g.mistakes < 6 || g.chance(20) {
		return pick[wire.Method](g, &wire.ChannelFlow{Active: true}, &wire.AccessRequest{Realm: "/data", Read: true},
			&wire.ConnectionUpdateSecret{NewSecret: g.realm.password, Reason: "renewal"})
	}
	return pick[wire.Method](g, &wire.ChannelFlow{}, &wire.ChannelFlowOK{}, &wire.ChannelOpen{},
		&wire.ConnectionSecure{}, &wire.ConnectionSecureOK{}, &wire.ConnectionBlocked{}, &wire.ConnectionUnblocked{})
}
