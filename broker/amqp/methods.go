package amqp

import (
	"slices"

	"postern/broker"
	"postern/broker/amqp/wire"
)

// call carries out a method that is not on the fast path, and answers it.
func (ch *channel) call(method wire.Method) error {
	switch m := method.(type) {
	case *wire.BasicConsume:
		return ch.consume(m)
	case *wire.BasicRecover:
		// Clients take what comes before recover-ok as void, and the rest as good.
		ch.Pause()
		return ch.connection.out.replyFirst(ch.id, func() (wire.Method, error) {
			if err := ch.recover(m.Requeue); err != nil {
				return nil, err
			}
			return &wire.BasicRecoverOK{}, nil
		})
	}
	answer, noWait, err := ch.dispatch(method)
	if err == nil && !noWait {
		ch.connection.out.reply(ch.id, answer)
	}
	return err
}

// dispatch returns a nil answer if the events say it all.
func (ch *channel) dispatch(method wire.Method) (answer wire.Method, noWait bool, err error) {
	switch m := method.(type) {
	case *wire.ChannelOpen:
		return nil, false, broker.ChannelError.Errorf("second 'channel.open' seen")
	case *wire.ChannelFlow:
		if !m.Active {
			return nil, false, broker.NotImplemented.Errorf("active=false")
		}
		return &wire.ChannelFlowOK{Active: true}, false, nil
	case *wire.AccessRequest:
		return &wire.AccessRequestOK{Ticket: 1}, false, nil

	case *wire.ExchangeDeclare:
		return &wire.ExchangeDeclareOK{}, m.NoWait, ch.DeclareExchange(broker.ExchangeSpec{
			Name: m.Exchange, Kind: m.Type, Durable: m.Durable, AutoDelete: m.AutoDelete, Internal: m.Internal,
			Arguments: m.Arguments, Passive: m.Passive,
		})
	case *wire.ExchangeDelete:
		return &wire.ExchangeDeleteOK{}, m.NoWait, ch.DeleteExchange(m.Exchange, m.IfUnused)
	case *wire.ExchangeBind:
		return &wire.ExchangeBindOK{}, m.NoWait, ch.Bind(broker.BindingSpec{
			Source: m.Source, Destination: m.Destination, ToExchange: true, Key: m.RoutingKey, Arguments: m.Arguments,
		})
	case *wire.ExchangeUnbind:
		return &wire.ExchangeUnbindOK{}, m.NoWait, ch.Unbind(broker.BindingSpec{
			Source: m.Source, Destination: m.Destination, ToExchange: true, Key: m.RoutingKey, Arguments: m.Arguments,
		})

	case *wire.QueueDeclare:
		status, err := ch.DeclareQueue(broker.QueueSpec{
			Name: m.Queue, Durable: m.Durable, Exclusive: m.Exclusive, AutoDelete: m.AutoDelete,
			Arguments: m.Arguments, Passive: m.Passive,
		})
		return &wire.QueueDeclareOK{Queue: status.Name, MessageCount: uint32(status.Messages), ConsumerCount: uint32(status.Consumers)}, m.NoWait, err
	case *wire.QueueBind:
		return &wire.QueueBindOK{}, m.NoWait, ch.Bind(broker.BindingSpec{
			Source: m.Exchange, Destination: m.Queue, Key: m.RoutingKey, Arguments: m.Arguments,
		})
	case *wire.QueueUnbind:
		return &wire.QueueUnbindOK{}, false, ch.Unbind(broker.BindingSpec{
			Source: m.Exchange, Destination: m.Queue, Key: m.RoutingKey, Arguments: m.Arguments,
		})
	case *wire.QueuePurge:
		purged, err := ch.PurgeQueue(m.Queue)
		return &wire.QueuePurgeOK{MessageCount: uint32(purged)}, m.NoWait, err
	case *wire.QueueDelete:
		messages, err := ch.DeleteQueue(m.Queue, m.IfUnused, m.IfEmpty)
		return &wire.QueueDeleteOK{MessageCount: uint32(messages)}, m.NoWait, err

	case *wire.BasicQos:
		if m.PrefetchSize != 0 {
			return nil, false, broker.NotImplemented.Errorf("prefetch_size!=0 (%d)", m.PrefetchSize)
		}
		return &wire.BasicQosOK{}, false, ch.SetPrefetch(int(m.PrefetchCount), m.Global)
	case *wire.BasicCancel:
		return &wire.BasicCancelOK{ConsumerTag: m.ConsumerTag}, m.NoWait, ch.Cancel(m.ConsumerTag)
	case *wire.BasicCancelOK: // Some clients answer the broker's cancel.
		return nil, true, nil
	case *wire.BasicGet:
		if found, err := ch.Get(m.Queue, m.NoAck); found || err != nil {
			return nil, false, err
		}
		return &wire.BasicGetEmpty{}, false, nil
	case *wire.BasicReject:
		return nil, true, ch.Reject(m.DeliveryTag, false, m.Requeue)
	case *wire.BasicNack:
		return nil, true, ch.Reject(m.DeliveryTag, m.Multiple, m.Requeue)
	case *wire.BasicRecoverAsync:
		return nil, true, ch.recover(m.Requeue)

	case *wire.ConfirmSelect:
		err := ch.EnableConfirms()
		ch.confirming = err == nil
		return &wire.ConfirmSelectOK{}, m.NoWait, err
	case *wire.TxSelect:
		return &wire.TxSelectOK{}, false, ch.EnableTransactions()
	case *wire.TxCommit:
		return &wire.TxCommitOK{}, false, ch.commit()
	case *wire.TxRollback:
		return &wire.TxRollbackOK{}, false, ch.Rollback()
	}
	return nil, false, broker.CommandInvalid.Errorf("unimplemented method")
}

func (ch *channel) consume(m *wire.BasicConsume) error {
	return ch.connection.out.replyFirst(ch.id, func() (wire.Method, error) {
		tag, err := ch.Consume(broker.ConsumerSpec{
			Queue: m.Queue, Tag: m.ConsumerTag, NoAck: m.NoAck, Exclusive: m.Exclusive, Arguments: m.Arguments,
		})
		if err != nil || m.NoWait {
			return nil, err
		}
		return &wire.BasicConsumeOK{ConsumerTag: tag}, nil
	})
}

func (ch *channel) recover(requeue bool) error {
	if !requeue {
		return broker.NotImplemented.Errorf("requeue=false")
	}
	return ch.Recover()
}

func (ch *channel) commit() error {
	receipt, err := ch.Commit()
	if err != nil {
		return err
	}
	ch.connection.out.report(ch, receipt)
	if slices.ContainsFunc(receipt.Failures, func(f broker.Failure) bool { return f.Rejected }) {
		return broker.PreconditionFailed.Errorf("partial tx completion")
	}
	return nil
}
