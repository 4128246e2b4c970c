// Code generated from methods.txt by go generate. DO NOT EDIT.

package wire

import "postern/message"

// The ID of each method.
const (
	IDConnectionStart          ID = 10<<16 | 10
	IDConnectionStartOK        ID = 10<<16 | 11
	IDConnectionSecure         ID = 10<<16 | 20
	IDConnectionSecureOK       ID = 10<<16 | 21
	IDConnectionTune           ID = 10<<16 | 30
	IDConnectionTuneOK         ID = 10<<16 | 31
	IDConnectionOpen           ID = 10<<16 | 40
	IDConnectionOpenOK         ID = 10<<16 | 41
	IDConnectionClose          ID = 10<<16 | 50
	IDConnectionCloseOK        ID = 10<<16 | 51
	IDConnectionBlocked        ID = 10<<16 | 60
	IDConnectionUnblocked      ID = 10<<16 | 61
	IDConnectionUpdateSecret   ID = 10<<16 | 70
	IDConnectionUpdateSecretOK ID = 10<<16 | 71
	IDChannelOpen              ID = 20<<16 | 10
	IDChannelOpenOK            ID = 20<<16 | 11
	IDChannelFlow              ID = 20<<16 | 20
	IDChannelFlowOK            ID = 20<<16 | 21
	IDChannelClose             ID = 20<<16 | 40
	IDChannelCloseOK           ID = 20<<16 | 41
	IDAccessRequest            ID = 30<<16 | 10
	IDAccessRequestOK          ID = 30<<16 | 11
	IDExchangeDeclare          ID = 40<<16 | 10
	IDExchangeDeclareOK        ID = 40<<16 | 11
	IDExchangeDelete           ID = 40<<16 | 20
	IDExchangeDeleteOK         ID = 40<<16 | 21
	IDExchangeBind             ID = 40<<16 | 30
	IDExchangeBindOK           ID = 40<<16 | 31
	IDExchangeUnbind           ID = 40<<16 | 40
	IDExchangeUnbindOK         ID = 40<<16 | 51
	IDQueueDeclare             ID = 50<<16 | 10
	IDQueueDeclareOK           ID = 50<<16 | 11
	IDQueueBind                ID = 50<<16 | 20
	IDQueueBindOK              ID = 50<<16 | 21
	IDQueuePurge               ID = 50<<16 | 30
	IDQueuePurgeOK             ID = 50<<16 | 31
	IDQueueDelete              ID = 50<<16 | 40
	IDQueueDeleteOK            ID = 50<<16 | 41
	IDQueueUnbind              ID = 50<<16 | 50
	IDQueueUnbindOK            ID = 50<<16 | 51
	IDBasicQos                 ID = 60<<16 | 10
	IDBasicQosOK               ID = 60<<16 | 11
	IDBasicConsume             ID = 60<<16 | 20
	IDBasicConsumeOK           ID = 60<<16 | 21
	IDBasicCancel              ID = 60<<16 | 30
	IDBasicCancelOK            ID = 60<<16 | 31
	IDBasicPublish             ID = 60<<16 | 40
	IDBasicReturn              ID = 60<<16 | 50
	IDBasicDeliver             ID = 60<<16 | 60
	IDBasicGet                 ID = 60<<16 | 70
	IDBasicGetOK               ID = 60<<16 | 71
	IDBasicGetEmpty            ID = 60<<16 | 72
	IDBasicAck                 ID = 60<<16 | 80
	IDBasicReject              ID = 60<<16 | 90
	IDBasicRecoverAsync        ID = 60<<16 | 100
	IDBasicRecover             ID = 60<<16 | 110
	IDBasicRecoverOK           ID = 60<<16 | 111
	IDBasicNack                ID = 60<<16 | 120
	IDConfirmSelect            ID = 85<<16 | 10
	IDConfirmSelectOK          ID = 85<<16 | 11
	IDTxSelect                 ID = 90<<16 | 10
	IDTxSelectOK               ID = 90<<16 | 11
	IDTxCommit                 ID = 90<<16 | 20
	IDTxCommitOK               ID = 90<<16 | 21
	IDTxRollback               ID = 90<<16 | 30
	IDTxRollbackOK             ID = 90<<16 | 31
)

var definitions = map[ID]definition{
	IDConnectionStart:          {"connection.start", blank[ConnectionStart]},
	IDConnectionStartOK:        {"connection.start-ok", blank[ConnectionStartOK]},
	IDConnectionSecure:         {"connection.secure", blank[ConnectionSecure]},
	IDConnectionSecureOK:       {"connection.secure-ok", blank[ConnectionSecureOK]},
	IDConnectionTune:           {"connection.tune", blank[ConnectionTune]},
	IDConnectionTuneOK:         {"connection.tune-ok", blank[ConnectionTuneOK]},
	IDConnectionOpen:           {"connection.open", blank[ConnectionOpen]},
	IDConnectionOpenOK:         {"connection.open-ok", blank[ConnectionOpenOK]},
	IDConnectionClose:          {"connection.close", blank[ConnectionClose]},
	IDConnectionCloseOK:        {"connection.close-ok", blank[ConnectionCloseOK]},
	IDConnectionBlocked:        {"connection.blocked", blank[ConnectionBlocked]},
	IDConnectionUnblocked:      {"connection.unblocked", blank[ConnectionUnblocked]},
	IDConnectionUpdateSecret:   {"connection.update-secret", blank[ConnectionUpdateSecret]},
	IDConnectionUpdateSecretOK: {"connection.update-secret-ok", blank[ConnectionUpdateSecretOK]},
	IDChannelOpen:              {"channel.open", blank[ChannelOpen]},
	IDChannelOpenOK:            {"channel.open-ok", blank[ChannelOpenOK]},
	IDChannelFlow:              {"channel.flow", blank[ChannelFlow]},
	IDChannelFlowOK:            {"channel.flow-ok", blank[ChannelFlowOK]},
	IDChannelClose:             {"channel.close", blank[ChannelClose]},
	IDChannelCloseOK:           {"channel.close-ok", blank[ChannelCloseOK]},
	IDAccessRequest:            {"access.request", blank[AccessRequest]},
	IDAccessRequestOK:          {"access.request-ok", blank[AccessRequestOK]},
	IDExchangeDeclare:          {"exchange.declare", blank[ExchangeDeclare]},
	IDExchangeDeclareOK:        {"exchange.declare-ok", blank[ExchangeDeclareOK]},
	IDExchangeDelete:           {"exchange.delete", blank[ExchangeDelete]},
	IDExchangeDeleteOK:         {"exchange.delete-ok", blank[ExchangeDeleteOK]},
	IDExchangeBind:             {"exchange.bind", blank[ExchangeBind]},
	IDExchangeBindOK:           {"exchange.bind-ok", blank[ExchangeBindOK]},
	IDExchangeUnbind:           {"exchange.unbind", blank[ExchangeUnbind]},
	IDExchangeUnbindOK:         {"exchange.unbind-ok", blank[ExchangeUnbindOK]},
	IDQueueDeclare:             {"queue.declare", blank[QueueDeclare]},
	IDQueueDeclareOK:           {"queue.declare-ok", blank[QueueDeclareOK]},
	IDQueueBind:                {"queue.bind", blank[QueueBind]},
	IDQueueBindOK:              {"queue.bind-ok", blank[QueueBindOK]},
	IDQueuePurge:               {"queue.purge", blank[QueuePurge]},
	IDQueuePurgeOK:             {"queue.purge-ok", blank[QueuePurgeOK]},
	IDQueueDelete:              {"queue.delete", blank[QueueDelete]},
	IDQueueDeleteOK:            {"queue.delete-ok", blank[QueueDeleteOK]},
	IDQueueUnbind:              {"queue.unbind", blank[QueueUnbind]},
	IDQueueUnbindOK:            {"queue.unbind-ok", blank[QueueUnbindOK]},
	IDBasicQos:                 {"basic.qos", blank[BasicQos]},
	IDBasicQosOK:               {"basic.qos-ok", blank[BasicQosOK]},
	IDBasicConsume:             {"basic.consume", blank[BasicConsume]},
	IDBasicConsumeOK:           {"basic.consume-ok", blank[BasicConsumeOK]},
	IDBasicCancel:              {"basic.cancel", blank[BasicCancel]},
	IDBasicCancelOK:            {"basic.cancel-ok", blank[BasicCancelOK]},
	IDBasicPublish:             {"basic.publish", blank[BasicPublish]},
	IDBasicReturn:              {"basic.return", blank[BasicReturn]},
	IDBasicDeliver:             {"basic.deliver", blank[BasicDeliver]},
	IDBasicGet:                 {"basic.get", blank[BasicGet]},
	IDBasicGetOK:               {"basic.get-ok", blank[BasicGetOK]},
	IDBasicGetEmpty:            {"basic.get-empty", blank[BasicGetEmpty]},
	IDBasicAck:                 {"basic.ack", blank[BasicAck]},
	IDBasicReject:              {"basic.reject", blank[BasicReject]},
	IDBasicRecoverAsync:        {"basic.recover-async", blank[BasicRecoverAsync]},
	IDBasicRecover:             {"basic.recover", blank[BasicRecover]},
	IDBasicRecoverOK:           {"basic.recover-ok", blank[BasicRecoverOK]},
	IDBasicNack:                {"basic.nack", blank[BasicNack]},
	IDConfirmSelect:            {"confirm.select", blank[ConfirmSelect]},
	IDConfirmSelectOK:          {"confirm.select-ok", blank[ConfirmSelectOK]},
	IDTxSelect:                 {"tx.select", blank[TxSelect]},
	IDTxSelectOK:               {"tx.select-ok", blank[TxSelectOK]},
	IDTxCommit:                 {"tx.commit", blank[TxCommit]},
	IDTxCommitOK:               {"tx.commit-ok", blank[TxCommitOK]},
	IDTxRollback:               {"tx.rollback", blank[TxRollback]},
	IDTxRollbackOK:             {"tx.rollback-ok", blank[TxRollbackOK]},
}

// ConnectionStart is connection.start.
type ConnectionStart struct {
	VersionMajor     uint8
	VersionMinor     uint8
	ServerProperties message.Table
	Mechanisms       string
	Locales          string
}

// ID returns IDConnectionStart.
func (*ConnectionStart) ID() ID { return IDConnectionStart }

func (m *ConnectionStart) encode(e encoder) encoder {
	e.u8(m.VersionMajor)
	e.u8(m.VersionMinor)
	e.table(m.ServerProperties)
	e.long(m.Mechanisms)
	e.long(m.Locales)
	return e
}

func (m *ConnectionStart) decode(d decoder) decoder {
	m.VersionMajor = d.u8()
	m.VersionMinor = d.u8()
	m.ServerProperties = d.table()
	m.Mechanisms = d.long()
	m.Locales = d.long()
	return d
}

// ConnectionStartOK is connection.start-ok.
type ConnectionStartOK struct {
	ClientProperties message.Table
	Mechanism        string
	Response         string
	Locale           string
}

// ID returns IDConnectionStartOK.
func (*ConnectionStartOK) ID() ID { return IDConnectionStartOK }

func (m *ConnectionStartOK) encode(e encoder) encoder {
	e.table(m.ClientProperties)
	e.short(m.Mechanism)
	e.long(m.Response)
	e.short(m.Locale)
	return e
}

func (m *ConnectionStartOK) decode(d decoder) decoder {
	m.ClientProperties = d.table()
	m.Mechanism = d.short()
	m.Response = d.long()
	m.Locale = d.short()
	return d
}

// ConnectionSecure is connection.secure.
type ConnectionSecure struct {
	Challenge string
}

// ID returns IDConnectionSecure.
func (*ConnectionSecure) ID() ID { return IDConnectionSecure }

func (m *ConnectionSecure) encode(e encoder) encoder {
	e.long(m.Challenge)
	return e
}

func (m *ConnectionSecure) decode(d decoder) decoder {
	m.Challenge = d.long()
	return d
}

// ConnectionSecureOK is connection.secure-ok.
type ConnectionSecureOK struct {
	Response string
}

// ID returns IDConnectionSecureOK.
func (*ConnectionSecureOK) ID() ID { return IDConnectionSecureOK }

func (m *ConnectionSecureOK) encode(e encoder) encoder {
	e.long(m.Response)
	return e
}

func (m *ConnectionSecureOK) decode(d decoder) decoder {
	m.Response = d.long()
	return d
}

// ConnectionTune is connection.tune.
type ConnectionTune struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID returns IDConnectionTune.
func (*ConnectionTune) ID() ID { return IDConnectionTune }

func (m *ConnectionTune) encode(e encoder) encoder {
	e.u16(m.ChannelMax)
	e.u32(m.FrameMax)
	e.u16(m.Heartbeat)
	return e
}

func (m *ConnectionTune) decode(d decoder) decoder {
	m.ChannelMax = d.u16()
	m.FrameMax = d.u32()
	m.Heartbeat = d.u16()
	return d
}

// ConnectionTuneOK is connection.tune-ok.
type ConnectionTuneOK struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID returns IDConnectionTuneOK.
func (*ConnectionTuneOK) ID() ID { return IDConnectionTuneOK }

func (m *ConnectionTuneOK) encode(e encoder) encoder {
	e.u16(m.ChannelMax)
	e.u32(m.FrameMax)
	e.u16(m.Heartbeat)
	return e
}

func (m *ConnectionTuneOK) decode(d decoder) decoder {
	m.ChannelMax = d.u16()
	m.FrameMax = d.u32()
	m.Heartbeat = d.u16()
	return d
}

// ConnectionOpen is connection.open.
type ConnectionOpen struct {
	VirtualHost string
}

// ID returns IDConnectionOpen.
func (*ConnectionOpen) ID() ID { return IDConnectionOpen }

func (m *ConnectionOpen) encode(e encoder) encoder {
	e.short(m.VirtualHost)
	e.short("")
	e.bit(false)
	return e
}

func (m *ConnectionOpen) decode(d decoder) decoder {
	m.VirtualHost = d.short()
	d.short()
	d.bit()
	return d
}

// ConnectionOpenOK is connection.open-ok.
type ConnectionOpenOK struct{}

// ID returns IDConnectionOpenOK.
func (*ConnectionOpenOK) ID() ID { return IDConnectionOpenOK }

func (m *ConnectionOpenOK) encode(e encoder) encoder {
	e.short("")
	return e
}

func (m *ConnectionOpenOK) decode(d decoder) decoder {
	d.short()
	return d
}

// ConnectionClose is connection.close.
type ConnectionClose struct {
	ReplyCode uint16
	ReplyText string
	Cause     ID
}

// ID returns IDConnectionClose.
func (*ConnectionClose) ID() ID { return IDConnectionClose }

func (m *ConnectionClose) encode(e encoder) encoder {
	e.u16(m.ReplyCode)
	e.text(m.ReplyText)
	e.id(m.Cause)
	return e
}

func (m *ConnectionClose) decode(d decoder) decoder {
	m.ReplyCode = d.u16()
	m.ReplyText = d.text()
	m.Cause = d.id()
	return d
}

// ConnectionCloseOK is connection.close-ok.
type ConnectionCloseOK struct{}

// ID returns IDConnectionCloseOK.
func (*ConnectionCloseOK) ID() ID { return IDConnectionCloseOK }

func (m *ConnectionCloseOK) encode(e encoder) encoder {
	return e
}

func (m *ConnectionCloseOK) decode(d decoder) decoder {
	return d
}

// ConnectionBlocked is connection.blocked.
type ConnectionBlocked struct {
	Reason string
}

// ID returns IDConnectionBlocked.
func (*ConnectionBlocked) ID() ID { return IDConnectionBlocked }

func (m *ConnectionBlocked) encode(e encoder) encoder {
	e.text(m.Reason)
	return e
}

func (m *ConnectionBlocked) decode(d decoder) decoder {
	m.Reason = d.text()
	return d
}

// ConnectionUnblocked is connection.unblocked.
type ConnectionUnblocked struct{}

// ID returns IDConnectionUnblocked.
func (*ConnectionUnblocked) ID() ID { return IDConnectionUnblocked }

func (m *ConnectionUnblocked) encode(e encoder) encoder {
	return e
}

func (m *ConnectionUnblocked) decode(d decoder) decoder {
	return d
}

// ConnectionUpdateSecret is connection.update-secret.
type ConnectionUpdateSecret struct {
	NewSecret string
	Reason    string
}

// ID returns IDConnectionUpdateSecret.
func (*ConnectionUpdateSecret) ID() ID { return IDConnectionUpdateSecret }

func (m *ConnectionUpdateSecret) encode(e encoder) encoder {
	e.long(m.NewSecret)
	e.short(m.Reason)
	return e
}

func (m *ConnectionUpdateSecret) decode(d decoder) decoder {
	m.NewSecret = d.long()
	m.Reason = d.short()
	return d
}

// ConnectionUpdateSecretOK is connection.update-secret-ok.
type ConnectionUpdateSecretOK struct{}

// ID returns IDConnectionUpdateSecretOK.
func (*ConnectionUpdateSecretOK) ID() ID { return IDConnectionUpdateSecretOK }

func (m *ConnectionUpdateSecretOK) encode(e encoder) encoder {
	return e
}

func (m *ConnectionUpdateSecretOK) decode(d decoder) decoder {
	return d
}

// ChannelOpen is channel.open.
type ChannelOpen struct{}

// ID returns IDChannelOpen.
func (*ChannelOpen) ID() ID { return IDChannelOpen }

func (m *ChannelOpen) encode(e encoder) encoder {
	e.short("")
	return e
}

func (m *ChannelOpen) decode(d decoder) decoder {
	d.short()
	return d
}

// ChannelOpenOK is channel.open-ok.
type ChannelOpenOK struct{}

// ID returns IDChannelOpenOK.
func (*ChannelOpenOK) ID() ID { return IDChannelOpenOK }

func (m *ChannelOpenOK) encode(e encoder) encoder {
	e.long("")
	return e
}

func (m *ChannelOpenOK) decode(d decoder) decoder {
	d.long()
	return d
}

// ChannelFlow is channel.flow.
type ChannelFlow struct {
	Active bool
}

// ID returns IDChannelFlow.
func (*ChannelFlow) ID() ID { return IDChannelFlow }

func (m *ChannelFlow) encode(e encoder) encoder {
	e.bit(m.Active)
	return e
}

func (m *ChannelFlow) decode(d decoder) decoder {
	m.Active = d.bit()
	return d
}

// ChannelFlowOK is channel.flow-ok.
type ChannelFlowOK struct {
	Active bool
}

// ID returns IDChannelFlowOK.
func (*ChannelFlowOK) ID() ID { return IDChannelFlowOK }

func (m *ChannelFlowOK) encode(e encoder) encoder {
	e.bit(m.Active)
	return e
}

func (m *ChannelFlowOK) decode(d decoder) decoder {
	m.Active = d.bit()
	return d
}

// ChannelClose is channel.close.
type ChannelClose struct {
	ReplyCode uint16
	ReplyText string
	Cause     ID
}

// ID returns IDChannelClose.
func (*ChannelClose) ID() ID { return IDChannelClose }

func (m *ChannelClose) encode(e encoder) encoder {
	e.u16(m.ReplyCode)
	e.text(m.ReplyText)
	e.id(m.Cause)
	return e
}

func (m *ChannelClose) decode(d decoder) decoder {
	m.ReplyCode = d.u16()
	m.ReplyText = d.text()
	m.Cause = d.id()
	return d
}

// ChannelCloseOK is channel.close-ok.
type ChannelCloseOK struct{}

// ID returns IDChannelCloseOK.
func (*ChannelCloseOK) ID() ID { return IDChannelCloseOK }

func (m *ChannelCloseOK) encode(e encoder) encoder {
	return e
}

func (m *ChannelCloseOK) decode(d decoder) decoder {
	return d
}

// AccessRequest is access.request.
type AccessRequest struct {
	Realm     string
	Exclusive bool
	Passive   bool
	Active    bool
	Write     bool
	Read      bool
}

// ID returns IDAccessRequest.
func (*AccessRequest) ID() ID { return IDAccessRequest }

func (m *AccessRequest) encode(e encoder) encoder {
	e.short(m.Realm)
	e.bit(m.Exclusive)
	e.bit(m.Passive)
	e.bit(m.Active)
	e.bit(m.Write)
	e.bit(m.Read)
	return e
}

func (m *AccessRequest) decode(d decoder) decoder {
	m.Realm = d.short()
	m.Exclusive = d.bit()
	m.Passive = d.bit()
	m.Active = d.bit()
	m.Write = d.bit()
	m.Read = d.bit()
	return d
}

// AccessRequestOK is access.request-ok.
type AccessRequestOK struct {
	Ticket uint16
}

// ID returns IDAccessRequestOK.
func (*AccessRequestOK) ID() ID { return IDAccessRequestOK }

func (m *AccessRequestOK) encode(e encoder) encoder {
	e.u16(m.Ticket)
	return e
}

func (m *AccessRequestOK) decode(d decoder) decoder {
	m.Ticket = d.u16()
	return d
}

// ExchangeDeclare is exchange.declare.
type ExchangeDeclare struct {
	Exchange   string
	Type       string
	Passive    bool
	Durable    bool
	AutoDelete bool
	Internal   bool
	NoWait     bool
	Arguments  message.Table
}

// ID returns IDExchangeDeclare.
func (*ExchangeDeclare) ID() ID { return IDExchangeDeclare }

func (m *ExchangeDeclare) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Exchange)
	e.short(m.Type)
	e.bit(m.Passive)
	e.bit(m.Durable)
	e.bit(m.AutoDelete)
	e.bit(m.Internal)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *ExchangeDeclare) decode(d decoder) decoder {
	d.u16()
	m.Exchange = d.short()
	m.Type = d.short()
	m.Passive = d.bit()
	m.Durable = d.bit()
	m.AutoDelete = d.bit()
	m.Internal = d.bit()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// ExchangeDeclareOK is exchange.declare-ok.
type ExchangeDeclareOK struct{}

// ID returns IDExchangeDeclareOK.
func (*ExchangeDeclareOK) ID() ID { return IDExchangeDeclareOK }

func (m *ExchangeDeclareOK) encode(e encoder) encoder {
	return e
}

func (m *ExchangeDeclareOK) decode(d decoder) decoder {
	return d
}

// ExchangeDelete is exchange.delete.
type ExchangeDelete struct {
	Exchange string
	IfUnused bool
	NoWait   bool
}

// ID returns IDExchangeDelete.
func (*ExchangeDelete) ID() ID { return IDExchangeDelete }

func (m *ExchangeDelete) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Exchange)
	e.bit(m.IfUnused)
	e.bit(m.NoWait)
	return e
}

func (m *ExchangeDelete) decode(d decoder) decoder {
	d.u16()
	m.Exchange = d.short()
	m.IfUnused = d.bit()
	m.NoWait = d.bit()
	return d
}

// ExchangeDeleteOK is exchange.delete-ok.
type ExchangeDeleteOK struct{}

// ID returns IDExchangeDeleteOK.
func (*ExchangeDeleteOK) ID() ID { return IDExchangeDeleteOK }

func (m *ExchangeDeleteOK) encode(e encoder) encoder {
	return e
}

func (m *ExchangeDeleteOK) decode(d decoder) decoder {
	return d
}

// ExchangeBind is exchange.bind.
type ExchangeBind struct {
	Destination string
	Source      string
	RoutingKey  string
	NoWait      bool
	Arguments   message.Table
}

// ID returns IDExchangeBind.
func (*ExchangeBind) ID() ID { return IDExchangeBind }

func (m *ExchangeBind) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Destination)
	e.short(m.Source)
	e.short(m.RoutingKey)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *ExchangeBind) decode(d decoder) decoder {
	d.u16()
	m.Destination = d.short()
	m.Source = d.short()
	m.RoutingKey = d.short()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// ExchangeBindOK is exchange.bind-ok.
type ExchangeBindOK struct{}

// ID returns IDExchangeBindOK.
func (*ExchangeBindOK) ID() ID { return IDExchangeBindOK }

func (m *ExchangeBindOK) encode(e encoder) encoder {
	return e
}

func (m *ExchangeBindOK) decode(d decoder) decoder {
	return d
}

// ExchangeUnbind is exchange.unbind.
type ExchangeUnbind struct {
	Destination string
	Source      string
	RoutingKey  string
	NoWait      bool
	Arguments   message.Table
}

// ID returns IDExchangeUnbind.
func (*ExchangeUnbind) ID() ID { return IDExchangeUnbind }

func (m *ExchangeUnbind) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Destination)
	e.short(m.Source)
	e.short(m.RoutingKey)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *ExchangeUnbind) decode(d decoder) decoder {
	d.u16()
	m.Destination = d.short()
	m.Source = d.short()
	m.RoutingKey = d.short()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// ExchangeUnbindOK is exchange.unbind-ok.
type ExchangeUnbindOK struct{}

// ID returns IDExchangeUnbindOK.
func (*ExchangeUnbindOK) ID() ID { return IDExchangeUnbindOK }

func (m *ExchangeUnbindOK) encode(e encoder) encoder {
	return e
}

func (m *ExchangeUnbindOK) decode(d decoder) decoder {
	return d
}

// QueueDeclare is queue.declare.
type QueueDeclare struct {
	Queue      string
	Passive    bool
	Durable    bool
	Exclusive  bool
	AutoDelete bool
	NoWait     bool
	Arguments  message.Table
}

// ID returns IDQueueDeclare.
func (*QueueDeclare) ID() ID { return IDQueueDeclare }

func (m *QueueDeclare) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.bit(m.Passive)
	e.bit(m.Durable)
	e.bit(m.Exclusive)
	e.bit(m.AutoDelete)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *QueueDeclare) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.Passive = d.bit()
	m.Durable = d.bit()
	m.Exclusive = d.bit()
	m.AutoDelete = d.bit()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// QueueDeclareOK is queue.declare-ok.
type QueueDeclareOK struct {
	Queue         string
	MessageCount  uint32
	ConsumerCount uint32
}

// ID returns IDQueueDeclareOK.
func (*QueueDeclareOK) ID() ID { return IDQueueDeclareOK }

func (m *QueueDeclareOK) encode(e encoder) encoder {
	e.short(m.Queue)
	e.u32(m.MessageCount)
	e.u32(m.ConsumerCount)
	return e
}

func (m *QueueDeclareOK) decode(d decoder) decoder {
	m.Queue = d.short()
	m.MessageCount = d.u32()
	m.ConsumerCount = d.u32()
	return d
}

// QueueBind is queue.bind.
type QueueBind struct {
	Queue      string
	Exchange   string
	RoutingKey string
	NoWait     bool
	Arguments  message.Table
}

// ID returns IDQueueBind.
func (*QueueBind) ID() ID { return IDQueueBind }

func (m *QueueBind) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *QueueBind) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// QueueBindOK is queue.bind-ok.
type QueueBindOK struct{}

// ID returns IDQueueBindOK.
func (*QueueBindOK) ID() ID { return IDQueueBindOK }

func (m *QueueBindOK) encode(e encoder) encoder {
	return e
}

func (m *QueueBindOK) decode(d decoder) decoder {
	return d
}

// QueuePurge is queue.purge.
type QueuePurge struct {
	Queue  string
	NoWait bool
}

// ID returns IDQueuePurge.
func (*QueuePurge) ID() ID { return IDQueuePurge }

func (m *QueuePurge) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.bit(m.NoWait)
	return e
}

func (m *QueuePurge) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.NoWait = d.bit()
	return d
}

// QueuePurgeOK is queue.purge-ok.
type QueuePurgeOK struct {
	MessageCount uint32
}

// ID returns IDQueuePurgeOK.
func (*QueuePurgeOK) ID() ID { return IDQueuePurgeOK }

func (m *QueuePurgeOK) encode(e encoder) encoder {
	e.u32(m.MessageCount)
	return e
}

func (m *QueuePurgeOK) decode(d decoder) decoder {
	m.MessageCount = d.u32()
	return d
}

// QueueDelete is queue.delete.
type QueueDelete struct {
	Queue    string
	IfUnused bool
	IfEmpty  bool
	NoWait   bool
}

// ID returns IDQueueDelete.
func (*QueueDelete) ID() ID { return IDQueueDelete }

func (m *QueueDelete) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.bit(m.IfUnused)
	e.bit(m.IfEmpty)
	e.bit(m.NoWait)
	return e
}

func (m *QueueDelete) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.IfUnused = d.bit()
	m.IfEmpty = d.bit()
	m.NoWait = d.bit()
	return d
}

// QueueDeleteOK is queue.delete-ok.
type QueueDeleteOK struct {
	MessageCount uint32
}

// ID returns IDQueueDeleteOK.
func (*QueueDeleteOK) ID() ID { return IDQueueDeleteOK }

func (m *QueueDeleteOK) encode(e encoder) encoder {
	e.u32(m.MessageCount)
	return e
}

func (m *QueueDeleteOK) decode(d decoder) decoder {
	m.MessageCount = d.u32()
	return d
}

// QueueUnbind is queue.unbind.
type QueueUnbind struct {
	Queue      string
	Exchange   string
	RoutingKey string
	Arguments  message.Table
}

// ID returns IDQueueUnbind.
func (*QueueUnbind) ID() ID { return IDQueueUnbind }

func (m *QueueUnbind) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	e.table(m.Arguments)
	return e
}

func (m *QueueUnbind) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	m.Arguments = d.table()
	return d
}

// QueueUnbindOK is queue.unbind-ok.
type QueueUnbindOK struct{}

// ID returns IDQueueUnbindOK.
func (*QueueUnbindOK) ID() ID { return IDQueueUnbindOK }

func (m *QueueUnbindOK) encode(e encoder) encoder {
	return e
}

func (m *QueueUnbindOK) decode(d decoder) decoder {
	return d
}

// BasicQos is basic.qos.
type BasicQos struct {
	PrefetchSize  uint32
	PrefetchCount uint16
	Global        bool
}

// ID returns IDBasicQos.
func (*BasicQos) ID() ID { return IDBasicQos }

func (m *BasicQos) encode(e encoder) encoder {
	e.u32(m.PrefetchSize)
	e.u16(m.PrefetchCount)
	e.bit(m.Global)
	return e
}

func (m *BasicQos) decode(d decoder) decoder {
	m.PrefetchSize = d.u32()
	m.PrefetchCount = d.u16()
	m.Global = d.bit()
	return d
}

// BasicQosOK is basic.qos-ok.
type BasicQosOK struct{}

// ID returns IDBasicQosOK.
func (*BasicQosOK) ID() ID { return IDBasicQosOK }

func (m *BasicQosOK) encode(e encoder) encoder {
	return e
}

func (m *BasicQosOK) decode(d decoder) decoder {
	return d
}

// BasicConsume is basic.consume.
type BasicConsume struct {
	Queue       string
	ConsumerTag string
	NoLocal     bool
	NoAck       bool
	Exclusive   bool
	NoWait      bool
	Arguments   message.Table
}

// ID returns IDBasicConsume.
func (*BasicConsume) ID() ID { return IDBasicConsume }

func (m *BasicConsume) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.short(m.ConsumerTag)
	e.bit(m.NoLocal)
	e.bit(m.NoAck)
	e.bit(m.Exclusive)
	e.bit(m.NoWait)
	e.table(m.Arguments)
	return e
}

func (m *BasicConsume) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.ConsumerTag = d.short()
	m.NoLocal = d.bit()
	m.NoAck = d.bit()
	m.Exclusive = d.bit()
	m.NoWait = d.bit()
	m.Arguments = d.table()
	return d
}

// BasicConsumeOK is basic.consume-ok.
type BasicConsumeOK struct {
	ConsumerTag string
}

// ID returns IDBasicConsumeOK.
func (*BasicConsumeOK) ID() ID { return IDBasicConsumeOK }

func (m *BasicConsumeOK) encode(e encoder) encoder {
	e.short(m.ConsumerTag)
	return e
}

func (m *BasicConsumeOK) decode(d decoder) decoder {
	m.ConsumerTag = d.short()
	return d
}

// BasicCancel is basic.cancel.
type BasicCancel struct {
	ConsumerTag string
	NoWait      bool
}

// ID returns IDBasicCancel.
func (*BasicCancel) ID() ID { return IDBasicCancel }

func (m *BasicCancel) encode(e encoder) encoder {
	e.short(m.ConsumerTag)
	e.bit(m.NoWait)
	return e
}

func (m *BasicCancel) decode(d decoder) decoder {
	m.ConsumerTag = d.short()
	m.NoWait = d.bit()
	return d
}

// BasicCancelOK is basic.cancel-ok.
type BasicCancelOK struct {
	ConsumerTag string
}

// ID returns IDBasicCancelOK.
func (*BasicCancelOK) ID() ID { return IDBasicCancelOK }

func (m *BasicCancelOK) encode(e encoder) encoder {
	e.short(m.ConsumerTag)
	return e
}

func (m *BasicCancelOK) decode(d decoder) decoder {
	m.ConsumerTag = d.short()
	return d
}

// BasicPublish is basic.publish.
type BasicPublish struct {
	Exchange   string
	RoutingKey string
	Mandatory  bool
	Immediate  bool
}

// ID returns IDBasicPublish.
func (*BasicPublish) ID() ID { return IDBasicPublish }

func (m *BasicPublish) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	e.bit(m.Mandatory)
	e.bit(m.Immediate)
	return e
}

func (m *BasicPublish) decode(d decoder) decoder {
	d.u16()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	m.Mandatory = d.bit()
	m.Immediate = d.bit()
	return d
}

// BasicReturn is basic.return.
type BasicReturn struct {
	ReplyCode  uint16
	ReplyText  string
	Exchange   string
	RoutingKey string
}

// ID returns IDBasicReturn.
func (*BasicReturn) ID() ID { return IDBasicReturn }

func (m *BasicReturn) encode(e encoder) encoder {
	e.u16(m.ReplyCode)
	e.text(m.ReplyText)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	return e
}

func (m *BasicReturn) decode(d decoder) decoder {
	m.ReplyCode = d.u16()
	m.ReplyText = d.text()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	return d
}

// BasicDeliver is basic.deliver.
type BasicDeliver struct {
	ConsumerTag string
	DeliveryTag uint64
	Redelivered bool
	Exchange    string
	RoutingKey  string
}

// ID returns IDBasicDeliver.
func (*BasicDeliver) ID() ID { return IDBasicDeliver }

func (m *BasicDeliver) encode(e encoder) encoder {
	e.short(m.ConsumerTag)
	e.u64(m.DeliveryTag)
	e.bit(m.Redelivered)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	return e
}

func (m *BasicDeliver) decode(d decoder) decoder {
	m.ConsumerTag = d.short()
	m.DeliveryTag = d.u64()
	m.Redelivered = d.bit()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	return d
}

// BasicGet is basic.get.
type BasicGet struct {
	Queue string
	NoAck bool
}

// ID returns IDBasicGet.
func (*BasicGet) ID() ID { return IDBasicGet }

func (m *BasicGet) encode(e encoder) encoder {
	e.u16(0)
	e.short(m.Queue)
	e.bit(m.NoAck)
	return e
}

func (m *BasicGet) decode(d decoder) decoder {
	d.u16()
	m.Queue = d.short()
	m.NoAck = d.bit()
	return d
}

// BasicGetOK is basic.get-ok.
type BasicGetOK struct {
	DeliveryTag  uint64
	Redelivered  bool
	Exchange     string
	RoutingKey   string
	MessageCount uint32
}

// ID returns IDBasicGetOK.
func (*BasicGetOK) ID() ID { return IDBasicGetOK }

func (m *BasicGetOK) encode(e encoder) encoder {
	e.u64(m.DeliveryTag)
	e.bit(m.Redelivered)
	e.short(m.Exchange)
	e.short(m.RoutingKey)
	e.u32(m.MessageCount)
	return e
}

func (m *BasicGetOK) decode(d decoder) decoder {
	m.DeliveryTag = d.u64()
	m.Redelivered = d.bit()
	m.Exchange = d.short()
	m.RoutingKey = d.short()
	m.MessageCount = d.u32()
	return d
}

// BasicGetEmpty is basic.get-empty.
type BasicGetEmpty struct{}

// ID returns IDBasicGetEmpty.
func (*BasicGetEmpty) ID() ID { return IDBasicGetEmpty }

func (m *BasicGetEmpty) encode(e encoder) encoder {
	e.short("")
	return e
}

func (m *BasicGetEmpty) decode(d decoder) decoder {
	d.short()
	return d
}

// BasicAck is basic.ack.
type BasicAck struct {
	DeliveryTag uint64
	Multiple    bool
}

// ID returns IDBasicAck.
func (*BasicAck) ID() ID { return IDBasicAck }

func (m *BasicAck) encode(e encoder) encoder {
	e.u64(m.DeliveryTag)
	e.bit(m.Multiple)
	return e
}

func (m *BasicAck) decode(d decoder) decoder {
	m.DeliveryTag = d.u64()
	m.Multiple = d.bit()
	return d
}

// BasicReject is basic.reject.
type BasicReject struct {
	DeliveryTag uint64
	Requeue     bool
}

// ID returns IDBasicReject.
func (*BasicReject) ID() ID { return IDBasicReject }

func (m *BasicReject) encode(e encoder) encoder {
	e.u64(m.DeliveryTag)
	e.bit(m.Requeue)
	return e
}

func (m *BasicReject) decode(d decoder) decoder {
	m.DeliveryTag = d.u64()
	m.Requeue = d.bit()
	return d
}

// BasicRecoverAsync is basic.recover-async.
type BasicRecoverAsync struct {
	Requeue bool
}

// ID returns IDBasicRecoverAsync.
func (*BasicRecoverAsync) ID() ID { return IDBasicRecoverAsync }

func (m *BasicRecoverAsync) encode(e encoder) encoder {
	e.bit(m.Requeue)
	return e
}

func (m *BasicRecoverAsync) decode(d decoder) decoder {
	m.Requeue = d.bit()
	return d
}

// BasicRecover is basic.recover.
type BasicRecover struct {
	Requeue bool
}

// ID returns IDBasicRecover.
func (*BasicRecover) ID() ID { return IDBasicRecover }

func (m *BasicRecover) encode(e encoder) encoder {
	e.bit(m.Requeue)
	return e
}

func (m *BasicRecover) decode(d decoder) decoder {
	m.Requeue = d.bit()
	return d
}

// BasicRecoverOK is basic.recover-ok.
type BasicRecoverOK struct{}

// ID returns IDBasicRecoverOK.
func (*BasicRecoverOK) ID() ID { return IDBasicRecoverOK }

func (m *BasicRecoverOK) encode(e encoder) encoder {
	return e
}

func (m *BasicRecoverOK) decode(d decoder) decoder {
	return d
}

// BasicNack is basic.nack.
type BasicNack struct {
	DeliveryTag uint64
	Multiple    bool
	Requeue     bool
}

// ID returns IDBasicNack.
func (*BasicNack) ID() ID { return IDBasicNack }

func (m *BasicNack) encode(e encoder) encoder {
	e.u64(m.DeliveryTag)
	e.bit(m.Multiple)
	e.bit(m.Requeue)
	return e
}

func (m *BasicNack) decode(d decoder) decoder {
	m.DeliveryTag = d.u64()
	m.Multiple = d.bit()
	m.Requeue = d.bit()
	return d
}

// ConfirmSelect is confirm.select.
type ConfirmSelect struct {
	NoWait bool
}

// ID returns IDConfirmSelect.
func (*ConfirmSelect) ID() ID { return IDConfirmSelect }

func (m *ConfirmSelect) encode(e encoder) encoder {
	e.bit(m.NoWait)
	return e
}

func (m *ConfirmSelect) decode(d decoder) decoder {
	m.NoWait = d.bit()
	return d
}

// ConfirmSelectOK is confirm.select-ok.
type ConfirmSelectOK struct{}

// ID returns IDConfirmSelectOK.
func (*ConfirmSelectOK) ID() ID { return IDConfirmSelectOK }

func (m *ConfirmSelectOK) encode(e encoder) encoder {
	return e
}

func (m *ConfirmSelectOK) decode(d decoder) decoder {
	return d
}

// TxSelect is tx.select.
type TxSelect struct{}

// ID returns IDTxSelect.
func (*TxSelect) ID() ID { return IDTxSelect }

func (m *TxSelect) encode(e encoder) encoder {
	return e
}

func (m *TxSelect) decode(d decoder) decoder {
	return d
}

// TxSelectOK is tx.select-ok.
type TxSelectOK struct{}

// ID returns IDTxSelectOK.
func (*TxSelectOK) ID() ID { return IDTxSelectOK }

func (m *TxSelectOK) encode(e encoder) encoder {
	return e
}

func (m *TxSelectOK) decode(d decoder) decoder {
	return d
}

// TxCommit is tx.commit.
type TxCommit struct{}

// ID returns IDTxCommit.
func (*TxCommit) ID() ID { return IDTxCommit }

func (m *TxCommit) encode(e encoder) encoder {
	return e
}

func (m *TxCommit) decode(d decoder) decoder {
	return d
}

// TxCommitOK is tx.commit-ok.
type TxCommitOK struct{}

// ID returns IDTxCommitOK.
func (*TxCommitOK) ID() ID { return IDTxCommitOK }

func (m *TxCommitOK) encode(e encoder) encoder {
	return e
}

func (m *TxCommitOK) decode(d decoder) decoder {
	return d
}

// TxRollback is tx.rollback.
type TxRollback struct{}

// ID returns IDTxRollback.
func (*TxRollback) ID() ID { return IDTxRollback }

func (m *TxRollback) encode(e encoder) encoder {
	return e
}

func (m *TxRollback) decode(d decoder) decoder {
	return d
}

// TxRollbackOK is tx.rollback-ok.
type TxRollbackOK struct{}

// ID returns IDTxRollbackOK.
func (*TxRollbackOK) ID() ID { return IDTxRollbackOK }

func (m *TxRollbackOK) encode(e encoder) encoder {
	return e
}

func (m *TxRollbackOK) decode(d decoder) decoder {
	return d
}
