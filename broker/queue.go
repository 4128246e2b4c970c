package broker

import (
	"cmp"
	"slices"

	"postern/broker/store"
	"postern/message"
)

// A QueueSpec describes a queue.
type QueueSpec struct {
	Name       string // the broker makes one up if it is empty
	Durable    bool
	Exclusive  bool // only its connection may use it, and it ends with that
	AutoDelete bool // once its last consumer is gone
	Arguments  message.Table
	// Passive only asks whether the queue exists.
	Passive bool
}

// A QueueStatus is the answer to a declaration.
type QueueStatus struct {
	Name      string
	Messages  int // ready for delivery
	Consumers int
}

type queue struct {
	QueueSpec
	endpoint
	vhost  *vhost
	owner  *Connection    // of an exclusive queue
	route  [1]destination // the route to this queue alone
	quorum bool
	hidden bool // clients cannot name it, except as a routing key
	// yieldsTo, unless nil, gets a message alone that is routed to both.
	yieldsTo *queue // guarded like the topology

	rules    queueRules
	policies AppliedPolicies
	levels   []*level // highest priority first
	deleted  bool

	consumers []*Consumer // oldest first
	ready     []*Consumer // those that may have room, in their turn
	active    *Consumer   // the single active one
	deserted  bool        // the lists above hold consumers that are cancelled
	unacked   int
	lastUsed  int64

	stirred     bool // it is in the broker's list
	running     bool // a dead letter of its own must not run it again
	headWatched bool // reminder covers the first message's expiry
	fresh       bool // it was empty until this transaction
	refilled    bool // messages came back to it, a classic queue, in this transaction
	reminder    reminder
	resumed     chan struct{} // nil unless somebody waits for nextRun

	meter        meter
	misspellings []Warning

	doomed         []doomed
	deliveryCounts map[deliveryKey]deliveryCount
}

// A level holds a queue's messages of one priority.
type level struct {
	*store.Lane
	queue      *queue
	priority   uint8
	formerTTLs []formerTTL // oldest first
}

func (q *queue) resource() resource    { return q.vhost.queueResource(q.Name) }
func (q *queue) survivesRestart() bool { return q.Durable && !q.Exclusive }

func (v *vhost) visibleQueue(name string) *queue {
	if q := v.queues[name]; q != nil && !q.hidden {
		return q
	}
	return nil
}

// addQueue takes a spec that checkQueue has passed.
func (v *vhost) addQueue(spec QueueSpec, owner *Connection, hidden bool) *queue {
	q := &queue{QueueSpec: spec, vhost: v, quorum: queueType(spec.Arguments) == QuorumQueue, hidden: hidden}
	q.route[0].queue, q.lastUsed, q.misspellings = q, v.broker.now, misspellings(queueArguments, spec.Arguments)
	if spec.Exclusive {
		q.owner = owner
		owner.exclusive[q] = struct{}{}
	}
	if hidden {
		v.hiddenQueues++
	}
	q.applyPolicy()
	v.rewire(func() { v.queues[q.Name] = q })
	return q
}

// createQueue adds a queue, durably if it is durable.
func (v *vhost) createQueue(spec QueueSpec, owner *Connection) *queue {
	q := v.addQueue(spec, owner, false)
	v.broker.churn.QueuesCreated++
	v.broker.warn(q.resource(), q.misspellings)
	if q.survivesRestart() {
		v.broker.save(catalogKey(queueRecord, v.name, q.Name), record{
			"vhost": v.name, "name": q.Name, "auto-delete": q.AutoDelete, "arguments": encodeTable(q.Arguments),
		}.encode())
	}
	return q
}

func (v *vhost) restoreQueue(r record) error {
	v.addQueue(QueueSpec{Name: r.text("name"), Durable: true, AutoDelete: r.flag("auto-delete"), Arguments: r.arguments()}, nil, false)
	return nil
}

// queueOf returns the queue that a record belongs to.
func (v *vhost) queueOf(r record) (*queue, error) {
	name := r.text("queue")
	if name == OutboxQueue {
		return v.outbox(), nil
	} else if v.queues[name] == nil {
		return nil, v.queueResource(name).notFound()
	}
	return v.queues[name], nil
}

func (v *vhost) restoreLevel(r record, lane *store.Lane) error {
	q, err := v.queueOf(r)
	if err != nil {
		return err
	}
	q.addLevel(uint8(r.number("priority")), lane)
	return nil
}

func (q *queue) addLevel(priority uint8, lane *store.Lane) *level {
	l := &level{Lane: lane, queue: q, priority: priority}
	lane.OnLoad = q.vhost.broker.background(q.resume)
	q.levels = append(q.levels, l)
	slices.SortFunc(q.levels, func(a, b *level) int { return cmp.Compare(b.priority, a.priority) })
	return l
}

// accept returns the lane for a message that is about to be enqueued.
func (q *queue) accept(priority uint8) *store.Lane {
	q.stir()
	q.meter.count(q.vhost.broker.now, CountPublished)
	l := q.level(q.rules.levelOf(priority))
	if l.Len() == 0 {
		q.headWatched, q.fresh = false, true
	}
	return l.Lane
}

func (q *queue) level(priority uint8) *level {
	for _, l := range q.levels {
		if l.priority == priority {
			return l
		}
	}
	name := record{"kind": queueLane, "vhost": q.vhost.name, "queue": q.Name, "priority": int64(priority)}.encode()
	return q.addLevel(priority, q.vhost.broker.store.CreateLane(string(name), q.survivesRestart()))
}

// length returns the number of ready messages and the size of their bodies.
func (q *queue) length() (messages int, bytes int64) {
	for _, l := range q.levels {
		messages, bytes = messages+l.Len(), bytes+l.Bytes()
	}
	return messages, bytes
}

func (q *queue) status() QueueStatus {
	messages, _ := q.length()
	return QueueStatus{Name: q.Name, Messages: messages, Consumers: len(q.consumers)}
}

func (q *queue) purge() (purged int) {
	for _, l := range q.levels {
		purged += l.Purge()
	}
	q.forgetDeliveryCounts(false)
	return purged
}

func (q *queue) delete() {
	if q.deleted {
		return
	}
	v := q.vhost
	q.deleted = true
	v.rewire(func() { delete(v.queues, q.Name) })
	evict(slices.Clone(q.consumers))
	q.unbindAll()
	for _, l := range q.levels {
		l.MakeTransient() // The queue's last run drops it.
		l.forgetTTLs()
	}
	q.forgetDeliveryCounts(true)
	q.resume()
	if q.owner != nil {
		delete(q.owner.exclusive, q)
	}
	if q.hidden {
		v.hiddenQueues--
	} else {
		v.broker.churn.QueuesDeleted++
	}
	if q.survivesRestart() {
		v.broker.store.Delete(catalogKey(queueRecord, v.name, q.Name))
	}
}

// windUp ends a deleted queue, once all that was rejected before is dead-lettered.
func (q *queue) windUp() {
	if v := q.vhost; v.broker.vhosts[v.name] == v {
		if q.buryDoomed(); len(q.doomed) > 0 {
			return
		}
	}
	q.doomed = nil
	q.reminder.cancel()
	for _, l := range q.levels {
		l.Drop()
	}
}

// use puts off the moment at which x-expires deletes the queue.
func (q *queue) use() {
	q.lastUsed = q.vhost.broker.now
	q.watchExpiry()
}

func (q *queue) watchExpiry() {
	if q.rules.expires.set && len(q.consumers) == 0 && !q.deleted {
		q.vhost.broker.remindBy(&q.reminder, q.lastUsed+q.rules.expires.value, q)
	}
}

func (q *queue) remind() {
	if q.rules.expires.set && len(q.consumers) == 0 && q.vhost.broker.now >= q.lastUsed+q.rules.expires.value {
		q.delete()
	}
	q.watchExpiry()
	q.resume()
}
