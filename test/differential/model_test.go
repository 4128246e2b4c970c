//go:build integration

package differential

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"postern/broker/amqp/wire"
)

// A model is what a client can know from the answers so far. It predicts nothing:
// it lets the generator aim, and tells which steps cannot be compared.
type model struct {
	queues    map[string]*queueModel
	exchanges map[string]*wire.ExchangeDeclare
	channels  map[place]*channelModel
	bindings  []wire.Method // some may be gone
	replyTo   []string      // the addresses of direct reply-to
	probes    map[string]uint16
}

type queueModel struct {
	*wire.QueueDeclare
	name       string
	connection int // that declared it
	ready      uint32
	returned   []*delivery // to a quorum queue, and not delivered again
}

func (q *queueModel) has(argument string) bool { return lookUp(q.Arguments, argument) != nil }
func (q *queueModel) quorum() bool             { return lookUp(q.Arguments, "x-queue-type") == "quorum" }

type channelModel struct {
	lastQueue        string
	consumers        map[string]*consumerModel
	unacked          []*delivery
	prefetch, global uint16
	confirming, inTx bool
	reachable        []*queueModel // when the open transaction published
}

type consumerModel struct {
	tag       string
	queue     *queueModel // nil for direct reply-to
	noAck     bool
	cancelled bool
}

type verdict int

const (
	undecided verdict = iota
	acknowledge
	requeue
	reject
)

type delivery struct {
	tag      uint64
	body     string // bodies sort in the order of publishing
	queue    *queueModel
	consumer *consumerModel // nil after a get
	expired  bool           // it dies if it goes back
	shuffled bool           // the servers may have given it different tags
	verdict  verdict        // that waits for a commit
}

func newModel() *model {
	return &model{
		queues: map[string]*queueModel{}, exchanges: map[string]*wire.ExchangeDeclare{},
		channels: map[place]*channelModel{}, probes: map[string]uint16{},
	}
}

var cleanName = strings.NewReplacer("\n", "", "\r", "").Replace

func (m *model) channel(p place) *channelModel {
	if m.channels[p] == nil {
		m.channels[p] = &channelModel{consumers: map[string]*consumerModel{}}
	}
	return m.channels[p]
}

func (m *model) queue(p place, name string) *queueModel {
	return m.queues[cleanName(cmp.Or(name, m.channel(p).lastQueue))]
}

// settledBy returns the deliveries that a method settles, and how.
func (ch *channelModel) settledBy(method wire.Method) (settled []*delivery, v verdict) {
	switch method.(type) {
	case *wire.BasicAck:
		v = acknowledge
	case *wire.BasicNack, *wire.BasicReject, *wire.BasicRecover, *wire.BasicRecoverAsync:
		if v = reject; field(method, "Requeue").Bool() {
			v = requeue
		}
	default:
		return nil, undecided
	}
	tag, multiple := field(method, "DeliveryTag"), field(method, "Multiple")
	for _, d := range ch.unacked {
		if d.verdict == undecided && (!tag.IsValid() || d.tag == tag.Uint() ||
			multiple.IsValid() && multiple.Bool() && (tag.Uint() == 0 || d.tag < tag.Uint())) {
			settled = append(settled, d)
		}
	}
	return settled, v
}

func (ch *channelModel) settle(deliveries []*delivery, v verdict) {
	for _, d := range slices.Clone(deliveries) {
		ch.unacked = slices.DeleteFunc(ch.unacked, func(other *delivery) bool { return other == d })
		if v == requeue && d.queue.quorum() {
			d.queue.returned = append(d.queue.returned, d)
		}
	}
}

// closedBy returns the channels that these answers close.
func (m *model) closedBy(answers []answer) (closed []place) {
	for p := range m.channels {
		if slices.ContainsFunc(answers, func(a answer) bool {
			id := a.method.ID()
			return a.connection == p.connection && (id == wire.IDConnectionClose || id == wire.IDConnectionCloseOK) ||
				a.place == p && (id == wire.IDChannelClose || id == wire.IDChannelCloseOK)
		}) {
			closed = append(closed, p)
		}
	}
	slices.SortFunc(closed, func(a, b place) int { return cmp.Compare(a.channel, b.channel) })
	return closed
}

// learnFromStep comes before learnFromAnswers.
func (m *model) learnFromStep(st step, answers []answer) {
	m.channel(st.place)
	closed := m.closedBy(answers)
	for _, p := range closed {
		m.channels[p].settle(m.channels[p].unacked, requeue)
		delete(m.channels, p)
	}
	if !slices.Contains(closed, st.place) {
		for _, c := range st.commands {
			m.learnFromSuccess(st.place, c.method, answers)
		}
	}
}

func (m *model) learnFromSuccess(p place, method wire.Method, answers []answer) {
	ch := m.channel(p)
	madeUp := func(id wire.ID, name string) string {
		if i := slices.IndexFunc(answers, func(a answer) bool { return a.method.ID() == id }); i >= 0 {
			return field(answers[i].method, name).String()
		}
		return ""
	}
	switch method := method.(type) {
	case *wire.QueueDeclare:
		ch.lastQueue = cmp.Or(cleanName(method.Queue), madeUp(wire.IDQueueDeclareOK, "Queue"))
		if m.queues[ch.lastQueue] == nil && !strings.HasPrefix(ch.lastQueue, directReplyTo) {
			m.queues[ch.lastQueue] = &queueModel{QueueDeclare: method, name: ch.lastQueue, connection: p.connection}
		}
	case *wire.ExchangeDeclare:
		if name := cleanName(method.Exchange); m.exchanges[name] == nil && !strings.HasPrefix(name, "amq.") {
			m.exchanges[name] = method
		}
	case *wire.ExchangeDelete:
		delete(m.exchanges, cleanName(method.Exchange))
	case *wire.QueueBind, *wire.ExchangeBind:
		m.bindings = append(m.bindings, method)
	case *wire.BasicConsume:
		tag := cmp.Or(method.ConsumerTag, madeUp(wire.IDBasicConsumeOK, "ConsumerTag"))
		ch.consumers[tag] = &consumerModel{tag: tag, queue: m.queue(p, method.Queue), noAck: method.NoAck}
	case *wire.BasicCancel:
		ch.cancel(method.ConsumerTag)
	case *wire.BasicQos:
		if method.Global {
			ch.global = method.PrefetchCount
		} else {
			ch.prefetch, ch.global = method.PrefetchCount, 0
		}
	case *wire.BasicPublish:
		if ch.inTx {
			ch.reachable = slices.AppendSeq(ch.reachable, maps.Values(m.queues))
		}
	case *wire.ConfirmSelect:
		ch.confirming = true
	case *wire.TxSelect:
		ch.inTx = true
	case *wire.TxCommit, *wire.TxRollback:
		ch.reachable = nil
		for _, d := range slices.Clone(ch.unacked) {
			if d.verdict != undecided && method.ID() == wire.IDTxCommit {
				ch.settle([]*delivery{d}, d.verdict)
			}
			d.verdict = undecided
		}
	default:
		settled, v := ch.settledBy(method)
		if recovering := !field(method, "DeliveryTag").IsValid(); !ch.inTx || recovering {
			ch.settle(settled, v)
			return
		}
		for _, d := range settled {
			d.verdict = v
		}
	}
}

func (ch *channelModel) cancel(tag string) {
	if c := ch.consumers[tag]; c != nil {
		c.cancelled = true
		delete(ch.consumers, tag)
	}
}

func (m *model) learnFromAnswers(st step, answers []answer) {
	for _, a := range answers {
		if address := a.properties.ReplyTo; strings.HasPrefix(address, directReplyTo) {
			m.replyTo = append(m.replyTo, address)
		}
		d, noAck := &delivery{body: a.body, expired: a.properties.Expiration == "0"}, false
		switch method := a.method.(type) {
		case *wire.BasicCancel:
			m.channel(a.place).cancel(method.ConsumerTag)
		case *wire.BasicGetOK:
			get := st.commands[0].method.(*wire.BasicGet)
			d.tag, d.queue, noAck = method.DeliveryTag, m.queue(a.place, get.Queue), get.NoAck
		case *wire.BasicDeliver:
			if d.consumer = m.channel(a.place).consumers[method.ConsumerTag]; d.consumer != nil {
				d.tag, d.queue, noAck = method.DeliveryTag, d.consumer.queue, d.consumer.noAck
			}
			d.shuffled = slices.ContainsFunc(answers, func(other answer) bool {
				return other.place == a.place && other.method.ID() == wire.IDBasicDeliver && streamOf(other.method) != method.ConsumerTag
			})
		}
		if d.queue == nil {
			continue
		}
		d.queue.returned = slices.DeleteFunc(d.queue.returned, func(old *delivery) bool { return old.body == d.body })
		if ch := m.channel(a.place); !noAck {
			ch.unacked = append(ch.unacked, d)
		}
	}
}

// census returns a passive declaration for each queue and auto-delete exchange.
func (m *model) census() (probes []step) {
	add := func(connection int, key string, method wire.Method) {
		if m.probes[key] == 0 {
			m.probes[key] = firstCensusChannel + uint16(len(m.probes))
		}
		probes = append(probes, step{place{connection, m.probes[key]}, []command{{method: method}}})
	}
	for _, name := range sortedKeys(m.queues) {
		connection := censusConnection
		if q := m.queues[name]; q.Exclusive {
			connection = q.connection
		}
		add(connection, "queue "+name, &wire.QueueDeclare{Queue: name, Passive: true})
	}
	for _, name := range sortedKeys(m.exchanges) {
		if m.exchanges[name].AutoDelete {
			add(censusConnection, "exchange "+name, &wire.ExchangeDeclare{Exchange: name, Passive: true})
		}
	}
	return probes
}

func (m *model) learnFromCensus(probes []step, replies []answer) {
	for i, reply := range replies {
		status, _ := reply.method.(*wire.QueueDeclareOK)
		switch probe := probes[i].commands[0].method.(type) {
		case *wire.QueueDeclare:
			if q := m.queues[probe.Queue]; status == nil {
				delete(m.queues, probe.Queue)
			} else if q.ready = status.MessageCount; q.ready == 0 {
				q.returned = nil
			}
		case *wire.ExchangeDeclare:
			if reply.method.ID() != wire.IDExchangeDeclareOK {
				delete(m.exchanges, probe.Exchange)
			}
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
