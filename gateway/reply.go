package gateway

import (
	"context"
	"time"

	"postern/pool"
)

func (d *draft) setReply(name, value string) *Problem {
	var ok bool
	if d.reply, ok = parseDuration(value); !ok || d.reply == 0 || d.reply > d.options.MaxReplyWait {
		return malformed("%s is %.64q; say how long to wait, with a unit, such as 500ms or 30s, and at most %v", name, value, d.options.MaxReplyWait)
	}
	return nil
}

// checkReply refuses what cannot go together with reply.
func (d *draft) checkReply(keyed bool) *Problem {
	switch {
	case d.reply == 0:
		return nil
	case d.destination == pool.Outbox:
		return problemf(Unsupported, "reply does not work through the outbox, which only forwards; use a gateway without --outbox")
	case d.batch != single:
		return malformed("reply takes one message, not a batch; send each in a request of its own")
	case d.delay.text != "":
		return malformed("reply does not go with delay; leave one of them out")
	case d.properties.ReplyTo != "" || d.properties.CorrelationID != "":
		return malformed("reply sets reply_to and correlation_id itself; leave them out, and put an id of yours in message_id")
	case keyed:
		return malformed("reply does not go with an Idempotency-Key, because replies are not kept and a repeat would get none; " +
			"send the key as message_id, so that the worker can tell a repeat")
	}
	return nil
}

// A Call is a confirmed request whose reply is still to come. It must be closed.
type Call struct {
	// Timeout is the longest that Wait takes.
	Timeout time.Duration

	session *Session
	call    *pool.Call
	charged int // bytes taken from the budget
}

// A Reply is a consumer's answer. Nothing in it is checked.
type Reply struct {
	ContentType, ContentEncoding string
	Body                         []byte
}

func (s *Session) request(w *workspace) (Receipt, *Problem) {
	call, deadline := &Call{Timeout: w.draft.reply, session: s}, w.now.Add(s.gateway.options.ConfirmTimeout)
	w.dropContent()
	err := s.withLease(deadline, func(lease pool.Lease) (err error) {
		if err = w.declareQueues(lease, deadline); err == nil {
			call.call, err = lease.Request(deadline, w.messages[0])
		}
		return err
	})
	if err != nil {
		return Receipt{}, explain(err)
	}
	return Receipt{MessageID: string(w.id), Call: call}, nil
}

var errReplyOverBudget = problemf(NoReply, "the reply was dropped, because too many bytes of requests and replies are in memory; "+
	"the request was handled, so sending it again repeats it")

// Wait returns the reply, which counts against the budget until Close. Call it once.
func (c *Call) Wait(ctx context.Context) (Reply, *Problem) {
	reply, err := c.call.Wait(ctx, c.Timeout)
	if err != nil {
		return Reply{}, explain(err)
	}
	if c.charged = len(reply.Wire()); !c.session.gateway.budget.take(c.session.held, c.charged) {
		return Reply{}, errReplyOverBudget
	}
	properties, _ := reply.Properties().Decode() // the backend found the correlation id in them
	return Reply{properties.ContentType, properties.ContentEncoding, reply.Body()}, nil
}

// Close forgets the call. A reply that comes later is dropped.
func (c *Call) Close() {
	c.session.gateway.budget.giveBack(c.session.held, c.charged)
	c.call.Close()
}
