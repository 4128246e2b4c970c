package broker

import (
	"postern/broker/auth"
	"postern/broker/internal/erlang"
	"postern/message"
)

// queueName resolves the empty name to the queue that was last declared.
func (ch *Channel) queueName(name string) (string, error) {
	if name == "" {
		if name = ch.lastQueue; name == "" {
			return "", NotFound.Errorf("no previously declared queue")
		}
	}
	return name, nil
}

// queue returns a queue that this channel may use in this way.
func (ch *Channel) queue(name string, action auth.Action) (*queue, error) {
	name, err := ch.queueName(name)
	if err != nil {
		return nil, err
	}
	r := ch.vhost.queueResource(name)
	if err := ch.connection.permit(action, r); err != nil {
		return nil, err
	}
	q := ch.vhost.visibleQueue(name)
	if name == OutboxQueue && ch.connection.client.Internal {
		q = ch.vhost.outbox()
	}
	if q == nil {
		return nil, r.notFound()
	}
	return q, ch.checkOwner(q)
}

func (ch *Channel) checkOwner(q *queue) error {
	if q.owner != nil && q.owner != ch.connection {
		return lockedQueue(q)
	}
	return nil
}

func lockedQueue(q *queue) error {
	return ResourceLocked.Errorf("cannot obtain exclusive access to locked %v. It could be originally declared on another "+
		"connection or the exclusive property value does not match that of the original declaration.", q.resource())
}

// DeclareQueue creates a queue, or checks that the one of that name is the same.
func (ch *Channel) DeclareQueue(spec QueueSpec) (status QueueStatus, err error) {
	spec.Name = cleanName(spec.Name)
	err = ch.do(func() (_ bool, err error) {
		var q *queue
		switch {
		case spec.Name == DirectReplyTo || isReplyAddress(spec.Name):
			if status, err = ch.vhost.replyQueueStatus(spec.Name); err == nil {
				ch.lastQueue = spec.Name
			}
			return false, err
		case spec.Passive:
			q, err = ch.findQueue(spec.Name)
		default:
			q, err = ch.declareQueue(spec)
		}
		if err != nil {
			return false, err
		}
		if !spec.Passive {
			ch.broker.churn.QueuesDeclared++
		}
		q.use()
		ch.lastQueue, status = q.Name, q.status()
		return !spec.Passive && q.survivesRestart(), nil
	})
	return status, err
}

// findQueue answers a passive declaration, which needs no permission.
func (ch *Channel) findQueue(name string) (*queue, error) {
	q := ch.vhost.visibleQueue(name)
	if q == nil {
		return nil, ch.vhost.queueResource(name).notFound()
	}
	return q, ch.checkOwner(q)
}

func (ch *Channel) declareQueue(spec QueueSpec) (*queue, error) {
	v, named := ch.vhost, spec.Name != ""
	if !named {
		if queueType(v.withDefaultType(spec).Arguments) == QuorumQueue {
			return nil, PreconditionFailed.Errorf("Cannot declare a server-named queue for type rabbit_quorum_queue")
		}
		spec.Name = madeUpName("amq.gen-")
	}
	spec.Durable = spec.Durable && !spec.Exclusive
	r := v.queueResource(spec.Name)
	if err := checkNewName(r); named && err != nil {
		return nil, err
	}
	if err := ch.connection.permit(auth.Configure, r); err != nil {
		return nil, err
	}
	if q := v.queues[spec.Name]; q != nil {
		if spec.Exclusive != q.Exclusive || ch.checkOwner(q) != nil {
			return nil, lockedQueue(q)
		}
		return q, q.checkEquivalent(v.withDefaultType(spec), r)
	}

	if err := ch.permitFlow(r, spec.Arguments, "x-dead-letter-exchange"); err != nil {
		return nil, err
	}
	spec, err := v.checkQueue(spec)
	if err != nil {
		return nil, err
	}
	if limit, ok := reached(v.spec.Limits, "max-queues", len(v.queues)-v.hiddenQueues); ok {
		return nil, PreconditionFailed.Errorf("cannot declare queue \"%s\": queue limit in vhost \"%s\" (%d) is reached",
			spec.Name, v.name, limit).because(ErrLimit)
	}
	return v.createQueue(spec, ch.connection), nil
}

// permitFlow checks that the user may have messages go on to the exchange that an
// argument names, if it is given.
func (ch *Channel) permitFlow(from resource, arguments message.Table, argument string) error {
	value, given := arguments.Get(argument)
	to, isName := value.(string)
	switch {
	case !given:
		return nil
	case !isName:
		return PreconditionFailed.Errorf("invalid type '%s' for arg '%s' in %v", erlang.TypeName(value), argument, from)
	}
	if err := ch.connection.permit(auth.Read, from); err != nil {
		return err
	}
	return ch.connection.permit(auth.Write, ch.vhost.exchangeResource(to))
}

// PurgeQueue removes the ready messages and returns how many there were.
func (ch *Channel) PurgeQueue(name string) (purged int, err error) {
	err = ch.do(func() (bool, error) {
		q, err := ch.queue(name, auth.Read)
		if err != nil {
			return false, err
		}
		purged = q.purge()
		return q.survivesRestart(), nil
	})
	return purged, err
}

// DeleteQueue deletes a queue, if there is one, and returns how many messages
// were ready in it.
func (ch *Channel) DeleteQueue(name string, ifUnused, ifEmpty bool) (messages int, err error) {
	err = ch.do(func() (bool, error) {
		name, err := ch.queueName(cleanName(name))
		if err != nil {
			return false, err
		}
		q, err := ch.queue(name, auth.Configure)
		if err != nil {
			return alreadyGone(err)
		}
		switch messages, _ = q.length(); {
		case ifEmpty && messages > 0:
			return false, PreconditionFailed.Errorf("%v not empty", q.resource())
		case ifUnused && len(q.consumers) > 0:
			return false, PreconditionFailed.Errorf("%v in use", q.resource())
		}
		q.delete()
		return q.survivesRestart(), nil
	})
	return messages, err
}

// alreadyGone makes removing what is missing a success. That waits for the sync,
// as whoever removed it may still be waiting too.
func alreadyGone(err error) (durable bool, _ error) {
	if AsError(err).Code == NotFound {
		return true, nil
	}
	return false, err
}
