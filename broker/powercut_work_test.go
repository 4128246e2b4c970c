package broker_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/broker"
	"postern/message"
)

// Each kind of work changes the model and the broker alike. It reports whether
// the client, unless there is an error, has been told that all so far is safe.
type work func(*trial) (promised bool, err error)

var workMix = slices.Concat(
	slices.Repeat([]work{(*trial).publish, (*trial).get}, 8),
	slices.Repeat([]work{(*trial).ack, (*trial).transact}, 3),
	slices.Repeat([]work{(*trial).reject, (*trial).publishOnce, (*trial).delay, (*trial).declare}, 2),
	[]work{(*trial).requeue, (*trial).purge, (*trial).deleteQueue, (*trial).rebind, (*trial).wait},
)

var (
	// consumedQueues have their messages delivered, and so acked and rejected.
	consumedQueues = []string{plainQueue, priorityQueue, quorumQueue}
	sourceQueues   = slices.Concat(consumedQueues, []string{limitedQueue, expiringQueue})
	ruleOf         = map[string][]any{
		priorityQueue: {"x-max-priority", 3},
		quorumQueue:   {"x-queue-type", "quorum", "x-delivery-limit", 0},
		limitedQueue:  {"x-max-length", modelLimit},
		expiringQueue: {"x-message-ttl", modelTTL.Milliseconds()},
	}
)

func pick[T any](t *trial, from []T) T { return from[t.IntN(len(from))] }

func (t *trial) anyQueue() string { return pick(t, slices.Sorted(maps.Keys(t.world.queues))) }

func (t *trial) newItem() item {
	m := item{number: len(t.items), size: 1 + t.IntN(1<<t.IntN(9)), priority: uint8(t.IntN(4)), persistent: true}
	t.items = append(t.items, m)
	return m
}

func (m item) message(exchange, key string, headers ...any) message.Message {
	properties := message.Properties{Priority: m.priority, Headers: table(headers...)}
	if m.persistent {
		properties.DeliveryMode = message.Persistent
	}
	return newMessage(exchange, key, m.body(), properties)
}

// stage publishes a few messages, each to one queue or to all that are bound.
func (t *trial) stage(c *client) (promised bool) {
	for range 1 + t.IntN(4) {
		m, exchange, key := t.newItem(), "", pick(t, sourceQueues)
		queues := []string{key}
		if t.IntN(3) == 0 {
			exchange, queues = "amq.fanout", slices.Collect(maps.Keys(t.world.bound))
		} else if key == plainQueue || key == priorityQueue {
			m.persistent = t.IntN(3) > 0
		}
		t.f.must(c.Publish(m.message(exchange, key), false))
		for _, queue := range queues {
			promised = t.world.add(queue, m) || promised
		}
	}
	t.unsettled = len(t.world.queues[limitedQueue]) > modelLimit
	return promised
}

func flushAndWait(c *client) error {
	receipt, err := c.Flush()
	c.f.must(err)
	return receipt.Commit.Wait()
}

func (t *trial) publish() (bool, error) {
	promised := t.stage(t.client)
	if t.IntN(4) == 0 { // A publisher that does not wait for its confirm
		_, err := t.client.Flush()
		return false, err
	}
	return promised, flushAndWait(t.client)
}

func keyed(key int) broker.PublishOptions { return once(fmt.Sprint(key), 0) }

// publishOnce uses a new key, or retries one whose message may have been lost.
func (t *trial) publishOnce() (bool, error) {
	m, key := t.newItem(), t.keys-t.IntN(min(t.keys, 3)+1)
	t.keys = max(t.keys, key+1)
	if at, known := slices.BinarySearch(t.world.keys, key); !known {
		t.world.keys = slices.Insert(t.world.keys, at, key)
		t.world.add(plainQueue+deadSuffix, m)
	}
	return true, t.client.try(m.message("", plainQueue+deadSuffix), keyed(key))
}

// delay goes with a key or a value, which show at once whether it survived.
func (t *trial) delay() (bool, error) {
	m := t.newItem()
	m.at = time.Now().Add(time.Duration(t.IntN(1<<t.IntN(10)))*modelTick + modelTick/8)
	for slices.ContainsFunc(t.world.delayed, func(other item) bool { return other.at.Equal(m.at) }) {
		m.at = m.at.Add(modelTick) // The order within a moment is not promised.
	}
	t.world.delayed = append(t.world.delayed, m)
	slices.SortFunc(t.world.delayed, func(a, b item) int { return a.at.Compare(b.at) })
	if t.IntN(2) == 0 {
		options := keyed(t.keys)
		options.Due, t.world.keys = m.at, append(t.world.keys, t.keys)
		t.keys++
		return true, t.client.try(m.message("", dueQueue), options)
	}
	t.world.note = fmt.Sprint(m.number)
	t.f.must(t.client.Publish(m.message("later", "", "x-delay", time.Until(m.at).Milliseconds()), false))
	t.client.Set(broker.Value{Group: "model", Key: "note", Data: []byte(t.world.note)})
	return true, flushAndWait(t.client)
}

func (t *trial) get() (bool, error) {
	queue, c, noAck := pick(t, consumedQueues), pick(t, []*client{t.client, t.worker}), false
	if t.IntN(3) == 0 {
		queue, c, noAck = t.anyQueue(), t.client, true
	}
	items, exists := t.world.queues[queue]
	if !exists {
		return false, nil
	}
	found, err := c.Get(queue, noAck)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(items, func(m item) bool { return m.holder == nil })
	if found != (i >= 0) {
		t.f.t.Fatalf("a get from %s found a message: %v; the model has %v", queue, found, items)
	} else if !found {
		return false, nil
	}
	got := t.f.expect(c.connection.Receive(nil), items[i].body())[0]
	if items[i].holder, items[i].tag = c, got.Tag; noAck {
		t.world.remove(queue, i)
	}
	return false, nil
}

// withDelivery calls settle for any one of a client's deliveries, if it has one.
func (t *trial) withDelivery(c *client, settle func(queue string, index int, m item)) {
	for _, q := range t.Perm(len(consumedQueues)) {
		items := t.world.queues[consumedQueues[q]]
		for _, i := range t.Perm(len(items)) {
			if items[i].holder == c {
				settle(consumedQueues[q], i, items[i])
				return
			}
		}
	}
}

func (t *trial) ack() (bool, error) {
	t.withDelivery(t.client, func(queue string, i int, m item) {
		t.world.remove(queue, i)
		t.client.ack(m.tag, false)
	})
	return false, nil
}

func (t *trial) reject() (_ bool, err error) {
	t.withDelivery(t.client, func(queue string, i int, m item) {
		t.world.kill(queue, i)
		t.unsettled, err = true, t.client.Reject(m.tag, false, false)
	})
	return false, err
}

func (t *trial) requeue() (_ bool, err error) {
	t.withDelivery(t.client, func(queue string, i int, m item) {
		if t.world.queues[queue][i].holder = nil; queue == quorumQueue {
			t.world.kill(queue, i)
		}
		t.unsettled, err = true, t.client.Reject(m.tag, false, true)
	})
	return false, err
}

// transact publishes, acks and rejects in one transaction, or rolls that back.
func (t *trial) transact() (promised bool, err error) {
	before := t.world.clone()
	promised = t.stage(t.worker)
	for range t.IntN(3) {
		t.withDelivery(t.worker, func(queue string, i int, m item) {
			promised = t.world.remove(queue, i).persistent || promised
			t.worker.Ack(m.tag, false)
		})
	}
	t.f.must(flushAndWait(t.worker))
	t.withDelivery(t.worker, func(queue string, i int, m item) {
		t.world.kill(queue, i)
		promised, t.unsettled = promised || m.persistent, true
		t.f.must(t.worker.Reject(m.tag, false, queue == quorumQueue && t.IntN(2) == 0))
	})
	if t.IntN(8) == 0 {
		t.world = before
		return false, t.worker.Rollback()
	}
	_, err = t.worker.Commit()
	return promised, err
}

func (t *trial) purge() (bool, error) {
	queue := t.anyQueue()
	t.world.queues[queue] = slices.DeleteFunc(t.world.queues[queue], func(m item) bool { return m.holder == nil })
	_, err := t.client.PurgeQueue(queue)
	return true, err
}

func (t *trial) deleteQueue() (bool, error) {
	queue := pick(t, sourceQueues)
	delete(t.world.queues, queue)
	delete(t.world.bound, queue)
	_, err := t.client.DeleteQueue(queue, false, false)
	return true, err
}

// declare brings back a queue that was deleted, if there is one.
func (t *trial) declare() (bool, error) {
	for _, queue := range sourceQueues {
		if _, exists := t.world.queues[queue]; !exists {
			t.world.queues[queue] = nil
			arguments := slices.Concat(ruleOf[queue], []any{"x-dead-letter-exchange", "", "x-dead-letter-routing-key", queue + deadSuffix})
			_, err := t.client.DeclareQueue(broker.QueueSpec{Name: queue, Durable: true, Arguments: table(arguments...)})
			return true, err
		}
	}
	return false, nil
}

func (t *trial) rebind() (bool, error) {
	queue := pick(t, sourceQueues)
	spec := broker.BindingSpec{Source: "amq.fanout", Destination: queue}
	if _, exists := t.world.queues[queue]; !exists {
		return false, nil
	} else if t.world.bound[queue] && t.IntN(3) == 0 {
		delete(t.world.bound, queue)
		return true, t.client.Unbind(spec)
	}
	t.world.bound[queue] = true
	return true, t.client.Bind(spec)
}

func (t *trial) wait() (bool, error) {
	t.unsettled = true
	return false, nil
}
