package broker

import (
	"cmp"
	"math"

	"postern/message"
)

// The types of queue. Here a quorum queue is a durable queue on this one node
// that keeps transient messages too, and counts deliveries.
const (
	ClassicQueue = "classic"
	QuorumQueue  = "quorum"
	streamQueue  = "stream" // known only to be refused
)

// What a queue does at its length limit.
const (
	dropHead         = "drop-head"
	rejectPublish    = "reject-publish"
	rejectPublishDLX = "reject-publish-dlx"
)

// queueRules are what a queue's arguments and policies come to.
type queueRules struct {
	messageTTL setting[int64] // times are in milliseconds
	expires    setting[int64]

	limited   bool
	maxLength int64
	maxBytes  int64
	overflow  string

	deadLetterExchange setting[string]
	deadLetterKey      setting[string]
	deliveryLimit      int64

	maxPriority     uint8
	quorum          bool
	singleActive    bool
	consumerTimeout int64
}

func queueType(arguments message.Table) string {
	kind, _ := arguments.Get("x-queue-type")
	return cmp.Or(as[string](kind), ClassicQueue)
}

func (q *queue) applyPolicy() {
	s := settings{arguments: q.Arguments, prefix: "x-"}
	// No policy may make the broker's own queues lose messages.
	if !q.hidden && q.Name != ParkedQueue {
		s = q.vhost.settingsFor(q.Name, queueType(q.Arguments)+"_queues", q.Arguments, "x-")
	}
	singleActive, _ := q.Arguments.Get("x-single-active-consumer")
	r := queueRules{
		messageTTL:         s.number("message-ttl"),
		expires:            s.number("expires"),
		maxLength:          s.number("max-length").or(math.MaxInt64),
		maxBytes:           s.number("max-length-bytes").or(math.MaxInt64),
		overflow:           s.overflow(q.quorum),
		deadLetterExchange: s.text("dead-letter-exchange"),
		deadLetterKey:      s.text("dead-letter-routing-key"),
		deliveryLimit:      s.number("delivery-limit").or(math.MaxInt64),
		quorum:             q.quorum,
		singleActive:       as[bool](singleActive),
		consumerTimeout:    s.number("consumer-timeout").or(q.vhost.broker.config.ConsumerTimeout.Milliseconds()),
	}
	r.limited = r.maxLength != math.MaxInt64 || r.maxBytes != math.MaxInt64
	if highest := s.number("max-priority"); highest.set {
		r.maxPriority = uint8(max(highest.value, 1)) // RabbitMQ takes 0 for 1.
	}
	r.consumerTimeout = min(r.consumerTimeout, maxTTL)
	if r.messageTTL != q.rules.messageTTL {
		q.keepTTL()
	}
	q.rules, q.policies, q.headWatched = r, s.applied, false
	q.watchExpiry()
	q.stir()
}

func (r *queueRules) exceededBy(messages int, bytes int64) bool {
	return int64(messages) > r.maxLength || bytes > r.maxBytes
}

// levelOf returns the level in which a message of this priority waits.
func (r *queueRules) levelOf(priority uint8) uint8 {
	const quorumNormal = 4 // A quorum queue knows only normal and high.
	if r.quorum && priority > quorumNormal {
		return 1
	}
	return min(priority, r.maxPriority)
}

// checkQueue returns the spec of a new queue with its type filled in, or why
// there can be no such queue.
func (v *vhost) checkQueue(spec QueueSpec) (QueueSpec, error) {
	r := v.queueResource(spec.Name)
	spec = v.withDefaultType(spec)
	if err := checkQueueArguments(spec.Arguments, r); err != nil {
		return spec, err
	}
	if spec.Name == ParkedQueue {
		return parkedQueueSpec, parkedQueueSpec.checkEquivalent(spec, r)
	}
	switch {
	case queueType(spec.Arguments) == ClassicQueue:
	case spec.AutoDelete:
		return spec, PreconditionFailed.Errorf("invalid property 'auto-delete' for %v", r)
	case spec.Exclusive:
		return spec, PreconditionFailed.Errorf("invalid property 'exclusive-owner' for %v", r)
	case !spec.Durable:
		return spec, PreconditionFailed.Errorf("invalid property 'non-durable' for %v", r)
	}
	return spec, nil
}

func (v *vhost) withDefaultType(spec QueueSpec) QueueSpec {
	_, named := spec.Arguments.Get("x-queue-type")
	if !named && v.spec.DefaultQueueType == QuorumQueue && spec.Durable && !spec.Exclusive && !spec.AutoDelete && spec.Name != ParkedQueue {
		spec.Arguments = spec.Arguments.With("x-queue-type", QuorumQueue)
	}
	return spec
}

// checkEquivalent refuses a declaration that differs from an existing queue's.
func (current QueueSpec) checkEquivalent(spec QueueSpec, r resource) error {
	typed := func(arguments message.Table) message.Table {
		if _, named := arguments.Get("x-queue-type"); named {
			return arguments
		}
		return arguments.With("x-queue-type", ClassicQueue)
	}
	return cmp.Or(
		checkSame(r, "durable", spec.Durable, current.Durable),
		checkSame(r, "auto_delete", spec.AutoDelete, current.AutoDelete),
		checkSameArguments(argumentsOfType[queueType(current.Arguments)], r, typed(spec.Arguments), typed(current.Arguments)),
	)
}
