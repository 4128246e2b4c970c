package broker

import (
	"crypto/rand"
	"strings"

	"postern/message"
)

// DirectReplyTo is the name to consume from, and to give as reply_to, for RPC
// without a declared queue. Behind it is a hidden queue that ends with the
// consumer. Its name is a secret that only the receivers of requests learn.
const DirectReplyTo = "amq.rabbitmq.reply-to"

func isReplyAddress(name string) bool { return strings.HasPrefix(name, DirectReplyTo+".") }

func (ch *Channel) openReplyQueue(spec ConsumerSpec) (*queue, error) {
	switch {
	case !spec.NoAck:
		return nil, PreconditionFailed.Errorf("reply consumer cannot acknowledge")
	case ch.replyQueue != nil && !ch.replyQueue.deleted:
		return nil, PreconditionFailed.Errorf("reply consumer already set")
	}
	ch.replyQueue = ch.vhost.addQueue(QueueSpec{Name: DirectReplyTo + "." + rand.Text(), AutoDelete: true}, nil, true)
	return ch.replyQueue, nil
}

// ReplyAddress returns the reply_to that leads to the channel's consumer of
// [DirectReplyTo], from a message of any channel. It is empty if there is none.
func (ch *Channel) ReplyAddress() string {
	if ch.replyQueue == nil {
		return ""
	}
	return ch.replyQueue.Name
}

// withReplyAddress needs no transaction.
func (ch *Channel) withReplyAddress(m message.Message) (message.Message, error) {
	if ch.replyQueue == nil {
		return m, PreconditionFailed.Errorf("fast reply consumer does not exist")
	}
	d := draftOf(m)
	d.ReplyTo = ch.replyQueue.Name
	return d.message(), nil
}

// replyQueueStatus answers a declaration, by which a server asks whether the
// caller is still there.
func (v *vhost) replyQueueStatus(name string) (QueueStatus, error) {
	if name != DirectReplyTo && v.queues[name] == nil {
		return QueueStatus{}, v.queueResource(name).notFound()
	}
	return QueueStatus{Name: name, Consumers: 1}, nil
}
