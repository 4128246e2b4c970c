package amqp

import (
	"postern/broker"
	"postern/broker/amqp/wire"
	"postern/broker/frontend"
	"postern/message"
)

// An output encodes all that goes to one client.
type output struct {
	*frontend.Link
	// These are set during the handshake.
	frameMax     int
	capabilities capabilities
}

// reply sends a method, if it is not nil, after all the events so far.
func (o *output) reply(channel uint16, method wire.Method) {
	_ = o.replyFirst(channel, func() (wire.Method, error) { return method, nil })
}

// replyFirst sends the answer of call ahead of any event that call causes.
func (o *output) replyFirst(channel uint16, call func() (wire.Method, error)) (err error) {
	o.Reply(func(dst []byte) []byte {
		var answer wire.Method
		if answer, err = call(); answer == nil {
			return dst
		}
		return wire.AppendMethod(dst, channel, answer)
	})
	return err
}

// report has a receipt's returns sent at once, and its confirms when they are due.
func (o *output) report(ch *channel, receipt broker.Receipt) {
	for _, failure := range receipt.Failures {
		if failure.Unroutable {
			o.Post(func(dst []byte) []byte { return o.appendReturn(dst, ch.id, failure.Message) })
		}
	}
	if !ch.confirming || receipt.Published == 0 {
		return
	}
	o.Confirm(receipt.Commit, func(dst []byte) []byte {
		if ch.Err() != nil {
			return dst // The broker has just closed it, and nothing may follow that.
		}
		first, answered := ch.published+1, ch.published
		for _, failure := range receipt.Failures {
			if tag := first + uint64(failure.Index); failure.Rejected {
				dst = wire.AppendMethod(appendAck(dst, ch.id, answered, tag-1), ch.id, &wire.BasicNack{DeliveryTag: tag})
				answered = tag
			}
		}
		ch.published += uint64(receipt.Published)
		ch.CountConfirms(receipt.Published)
		return appendAck(dst, ch.id, answered, ch.published)
	})
}

// appendAck confirms the tags after from, up to and including to.
func appendAck(dst []byte, channel uint16, from, to uint64) []byte {
	if to == from {
		return dst
	}
	return wire.AppendAck(dst, channel, to, to > from+1)
}

func (o *output) appendReturn(dst []byte, channel uint16, m message.Message) []byte {
	dst = wire.AppendMethod(dst, channel, &wire.BasicReturn{
		ReplyCode: uint16(broker.NoRoute), ReplyText: broker.NoRoute.String(), Exchange: m.Exchange(), RoutingKey: m.RoutingKey(),
	})
	return wire.AppendContent(dst, channel, m, o.frameMax)
}

// AppendEvent implements [frontend.Encoder].
func (o *output) AppendEvent(dst []byte, e *broker.Event) []byte {
	switch e.Kind {
	case broker.Delivered:
		return o.appendContent(wire.AppendDeliver(dst, e.Channel.ID(), e.Consumer.Tag(), e.Tag, e.Redelivered, e.Message), e)
	case broker.Got:
		dst = wire.AppendMethod(dst, e.Channel.ID(), &wire.BasicGetOK{
			DeliveryTag: e.Tag, Redelivered: e.Redelivered, MessageCount: e.Remaining,
			Exchange: e.Message.Exchange(), RoutingKey: e.Message.RoutingKey(),
		})
		return o.appendContent(dst, e)
	case broker.Cancelled:
		if o.capabilities.cancelNotify {
			return wire.AppendMethod(dst, e.Channel.ID(), &wire.BasicCancel{ConsumerTag: e.Consumer.Tag(), NoWait: true})
		}
	case broker.ChannelClosed:
		return wire.AppendMethod(dst, e.Channel.ID(), blameID(0, e.Channel.Err()).closing(e.Channel.ID()))
	case broker.ConnectionClosed:
		return wire.AppendMethod(dst, 0, blameID(0, o.Session().Err()).closing(0))
	}
	return dst
}

// largeMessage is the size from which a consumer's buffer holds no copy.
const largeMessage = 256 << 10

func (o *output) appendContent(dst []byte, e *broker.Event) []byte {
	if len(e.Message.Wire()) >= largeMessage {
		return wire.LendContent(dst, e.Channel.ID(), e.Message, o.frameMax, o.Lend)
	}
	return wire.AppendContent(dst, e.Channel.ID(), e.Message, o.frameMax)
}

// AppendHeartbeat implements [frontend.Encoder].
func (*output) AppendHeartbeat(dst []byte) []byte { return wire.AppendHeartbeat(dst) }
