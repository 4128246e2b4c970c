package broker

import (
	"slices"
	"strconv"
)

// A message keeps the time to live that its queue had when it came, as in
// RabbitMQ. Otherwise a new policy would wipe out a backlog at once.

// A formerTTL holds for a level's messages before a sequence number.
type formerTTL struct {
	before uint64
	ttl    setting[int64]
}

func (l *level) ttlOf(seq uint64) setting[int64] {
	for _, former := range l.formerTTLs {
		if seq < former.before {
			return former.ttl
		}
	}
	return l.queue.rules.messageTTL
}

func (l *level) formerTTLKey(former formerTTL) string {
	q := l.queue
	return catalogKey(formerTTLRecord, q.vhost.name, q.Name, strconv.Itoa(int(l.priority)), strconv.FormatUint(former.before, 10))
}

// keepTTL is called before a queue's time to live changes.
func (q *queue) keepTTL() {
	for _, l := range q.levels {
		if l.Len()+q.unacked == 0 {
			l.forgetTTLs()
			continue
		}
		former := formerTTL{l.Next(), q.rules.messageTTL}
		if n := len(l.formerTTLs); n > 0 && l.formerTTLs[n-1].before == former.before {
			continue // No message came under it.
		}
		if l.formerTTLs = append(l.formerTTLs, former); q.survivesRestart() {
			q.vhost.broker.save(l.formerTTLKey(former), record{
				"vhost": q.vhost.name, "queue": q.Name, "priority": int64(l.priority),
				"before": int64(former.before), "ttl": former.ttl.value, "set": former.ttl.set,
			}.encode())
		}
	}
}

func (l *level) forgetTTLs() {
	for _, former := range l.formerTTLs {
		l.queue.vhost.broker.store.Delete(l.formerTTLKey(former))
	}
	l.formerTTLs = nil
}

// restoreFormerTTL comes after the lanes.
func (v *vhost) restoreFormerTTL(r record) error {
	q, err := v.queueOf(r)
	if err != nil {
		return err
	}
	l := q.level(uint8(r.number("priority")))

	former := formerTTL{uint64(r.number("before")), setting[int64]{r.number("ttl"), r.flag("set")}}
	l.SkipTo(former.before) // The numbers of transient messages must not be used again.
	i := slices.IndexFunc(l.formerTTLs, func(other formerTTL) bool { return other.before > former.before })
	if i < 0 {
		i = len(l.formerTTLs)
	}
	l.formerTTLs = slices.Insert(l.formerTTLs, i, former)
	return nil
}
