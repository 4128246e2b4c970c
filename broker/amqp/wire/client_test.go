package wire

import (
	"net"
	"reflect"
	"testing"
	"testing/synctest"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
)

// A script plays one side of a connection to a peer whose codec is not ours.
type script struct {
	*testing.T
	conn   net.Conn
	reader *Reader
}

func (s script) send(channel uint16, methods ...Method) {
	for _, m := range methods {
		s.write(AppendMethod(nil, channel, m))
	}
}

func (s script) write(pieces ...[]byte) {
	for _, piece := range pieces {
		if _, err := s.conn.Write(piece); err != nil {
			s.Fatal(err)
		}
	}
}

func (s script) receive() Method {
	frame, err := nextFrame(s.reader)
	if err != nil {
		s.Fatal(err)
	}
	m, err := Decode(frame.Payload)
	if err != nil {
		s.Fatal(err)
	}
	return m
}

// expect runs a client call, checks the method it sends, and answers it.
func (s script) expect(call func() error, want Method, replies ...Method) {
	s.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	if got := s.receive(); !reflect.DeepEqual(got, want) {
		s.Errorf("got %#v, want %#v", got, want)
	}
	s.send(uint16(octet(want.ID().Class() != IDConnectionStart.Class())), replies...)
	if err := <-done; err != nil {
		s.Errorf("%v: %v", want.ID(), err)
	}
}

func (s script) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("got %#v, want %#v", got, want)
	}
}

func (s script) handshake(client net.Conn) (conn *amqp.Connection) {
	opened := make(chan error)
	go func() {
		var err error
		conn, err = amqp.Open(client, amqp.Config{Vhost: "v", Locale: "en_US", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "u", Password: "p"}}})
		opened <- err
	}()
	s.equal(s.reader.ReadProtocolHeader(), nil)
	s.send(0, &ConnectionStart{0, 9, message.Table{{Name: "product", Value: "test"}}, "PLAIN", "en_US"})
	start := s.receive().(*ConnectionStartOK)
	s.equal([]string{start.Mechanism, start.Response, start.Locale}, []string{"PLAIN", "\x00u\x00p", "en_US"})
	s.send(0, &ConnectionTune{ChannelMax: 7, FrameMax: 8192})
	s.equal(s.receive(), &ConnectionTuneOK{ChannelMax: 7, FrameMax: 8192})
	s.equal(s.receive(), &ConnectionOpen{VirtualHost: "v"})
	s.send(0, &ConnectionOpenOK{})
	s.equal(<-opened, nil)
	s.equal(conn.Properties, amqp.Table{"product": "test"})
	return conn
}

func TestConversationWithAnotherImplementation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := net.Pipe()
		defer server.Close()
		s := script{t, server, NewReader(server)}
		conn := s.handshake(client)
		var ch *amqp.Channel
		s.expect(func() (err error) { ch, err = conn.Channel(); return err }, &ChannelOpen{}, &ChannelOpenOK{})
		s.topology(ch)
		s.messages(ch)
		s.expect(ch.Tx, &TxSelect{}, &TxSelectOK{})
		s.expect(ch.TxCommit, &TxCommit{}, &TxCommitOK{})
		s.expect(ch.TxRollback, &TxRollback{}, &TxRollbackOK{})
		s.expect(func() error { return ch.Confirm(false) }, &ConfirmSelect{}, &ConfirmSelectOK{})
		s.expect(func() error { return ch.Flow(true) }, &ChannelFlow{Active: true}, &ChannelFlowOK{Active: true})
		s.expect(func() error { return conn.UpdateSecret("s", "r") }, &ConnectionUpdateSecret{NewSecret: "s", Reason: "r"}, &ConnectionUpdateSecretOK{})

		blockings := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
		s.send(0, &ConnectionBlocked{Reason: "disk"}, &ConnectionUnblocked{})
		s.equal([]amqp.Blocking{<-blockings, <-blockings}, []amqp.Blocking{{Active: true, Reason: "disk"}, {}})

		closes := ch.NotifyClose(make(chan *amqp.Error, 1))
		s.send(1, &ChannelClose{ReplyCode: 404, ReplyText: "gone", Cause: IDBasicGet})
		s.equal(s.receive(), &ChannelCloseOK{})
		s.equal(<-closes, &amqp.Error{Code: 404, Reason: "gone", Server: true, Recover: true})
		s.expect(conn.Close, &ConnectionClose{ReplyCode: 200, ReplyText: "kthxbai"}, &ConnectionCloseOK{})
	})
}

func (s script) topology(ch *amqp.Channel) {
	theirs, ours := amqp.Table{"n": int64(1)}, message.Table{{Name: "n", Value: int64(1)}}
	// Over these rounds no two of a method's bits take the same values.
	for _, bits := range [][3]bool{{true, false, false}, {false, true, false}, {false, false, true}} {
		a, b, c := bits[0], bits[1], bits[2]
		s.expect(func() error { return ch.ExchangeDeclare("x", "topic", a, b, c, false, theirs) },
			&ExchangeDeclare{Exchange: "x", Type: "topic", Durable: a, AutoDelete: b, Internal: c, Arguments: ours}, &ExchangeDeclareOK{})
		s.expect(func() error {
			q, err := ch.QueueDeclare("q", a, b, c, false, theirs)
			s.equal(q, amqp.Queue{Name: "q", Messages: 1, Consumers: 2})
			return err
		}, &QueueDeclare{Queue: "q", Durable: a, AutoDelete: b, Exclusive: c, Arguments: ours}, &QueueDeclareOK{Queue: "q", MessageCount: 1, ConsumerCount: 2})
		s.expect(func() error { _, err := ch.QueueDelete("q", a, b, false); return err },
			&QueueDelete{Queue: "q", IfUnused: a, IfEmpty: b}, &QueueDeleteOK{})
		s.expect(func() error { _, err := ch.Consume("q", "c", a, b, c, false, theirs); return err },
			&BasicConsume{Queue: "q", ConsumerTag: "c", NoAck: a, Exclusive: b, NoLocal: c, Arguments: ours}, &BasicConsumeOK{ConsumerTag: "c"})
		s.expect(func() error { return ch.Cancel("c", false) }, &BasicCancel{ConsumerTag: "c"}, &BasicCancelOK{ConsumerTag: "c"})
	}
	s.expect(func() error { return ch.ExchangeDeclarePassive("x", "", false, false, false, false, nil) },
		&ExchangeDeclare{Exchange: "x", Passive: true}, &ExchangeDeclareOK{})
	s.expect(func() error { _, err := ch.QueueDeclare("q", false, false, false, true, nil); return err }, &QueueDeclare{Queue: "q", NoWait: true})
	s.expect(func() error { return ch.ExchangeBind("d", "k", "s", false, theirs) },
		&ExchangeBind{Destination: "d", Source: "s", RoutingKey: "k", Arguments: ours}, &ExchangeBindOK{})
	s.expect(func() error { return ch.ExchangeUnbind("d", "k", "s", false, theirs) },
		&ExchangeUnbind{Destination: "d", Source: "s", RoutingKey: "k", Arguments: ours}, &ExchangeUnbindOK{})
	s.expect(func() error { return ch.ExchangeDelete("x", true, false) }, &ExchangeDelete{Exchange: "x", IfUnused: true}, &ExchangeDeleteOK{})
	s.expect(func() error { return ch.QueueBind("q", "k", "x", false, theirs) },
		&QueueBind{Queue: "q", Exchange: "x", RoutingKey: "k", Arguments: ours}, &QueueBindOK{})
	s.expect(func() error { return ch.QueueUnbind("q", "k", "x", theirs) },
		&QueueUnbind{Queue: "q", Exchange: "x", RoutingKey: "k", Arguments: ours}, &QueueUnbindOK{})
	s.expect(func() error { n, err := ch.QueuePurge("q", false); s.equal(n, 3); return err }, &QueuePurge{Queue: "q"}, &QueuePurgeOK{MessageCount: 3})
}

func (s script) messages(ch *amqp.Channel) {
	s.expect(func() error { return ch.Qos(1, 0, true) }, &BasicQos{PrefetchCount: 1, Global: true}, &BasicQosOK{})
	s.expect(func() error { _, _, err := ch.Get("q", true); return err }, &BasicGet{Queue: "q", NoAck: true}, &BasicGetEmpty{})
	s.expect(func() error { return ch.Ack(1, true) }, &BasicAck{DeliveryTag: 1, Multiple: true})
	s.expect(func() error { return ch.Nack(2, false, true) }, &BasicNack{DeliveryTag: 2, Requeue: true})
	s.expect(func() error { return ch.Reject(3, true) }, &BasicReject{DeliveryTag: 3, Requeue: true})

	var deliveries <-chan amqp.Delivery
	s.expect(func() (err error) {
		deliveries, err = ch.Consume("q", "c", false, false, false, false, nil)
		return err
	},
		&BasicConsume{Queue: "q", ConsumerTag: "c"}, &BasicConsumeOK{ConsumerTag: "c"})
	m := message.New(message.Parts{Exchange: "x", RoutingKey: "k", Properties: persistent, Body: make([]byte, 20_000)})
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	out := AppendContent(AppendDeliver(nil, 1, "c", 9, true, m), 1, m, 8192)
	out = AppendMethod(out, 1, &BasicReturn{ReplyCode: 312, ReplyText: "NO_ROUTE", Exchange: "x", RoutingKey: "k"})
	s.write(AppendContent(out, 1, m, 8192))
	s.equal(<-deliveries, amqp.Delivery{Acknowledger: ch, ConsumerTag: "c", DeliveryTag: 9, Redelivered: true, Exchange: "x", RoutingKey: "k", DeliveryMode: 2, Body: m.Body()})
	s.equal(<-returns, amqp.Return{ReplyCode: 312, ReplyText: "NO_ROUTE", Exchange: "x", RoutingKey: "k", DeliveryMode: 2, Body: m.Body()})

	go func() {
		s.equal(ch.Publish("x", "k", true, false, amqp.Publishing{DeliveryMode: 2, Body: []byte("hi")}), nil)
	}()
	s.equal(s.receive(), &BasicPublish{Exchange: "x", RoutingKey: "k", Mandatory: true})
	header, _ := nextFrame(s.reader)
	size, properties, err := ParseContentHeader(header.Payload)
	s.equal([]any{size, properties, err}, []any{uint64(2), persistent, nil})
	body, _ := nextFrame(s.reader)
	s.equal(body, Frame{FrameBody, 1, []byte("hi")})
}
