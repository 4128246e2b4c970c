//go:build integration

package wire

import (
	"cmp"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
)

const agreedFrameMax = 8192

// dialRabbitMQ returns a script that plays the client, with channel 1 open.
func dialRabbitMQ(t *testing.T) script {
	uri, err := amqp.ParseURI(cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/"))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	s := script{t, conn, NewReader(conn)}
	s.equal(conn.SetDeadline(time.Now().Add(30*time.Second)), nil)
	s.reader.SetMaxFrame(agreedFrameMax)
	s.write([]byte(ProtocolHeader))
	s.equal(s.receive().(*ConnectionStart).Locales, "en_US")
	s.send(0, &ConnectionStartOK{Mechanism: "PLAIN", Response: "\x00" + uri.Username + "\x00" + uri.Password, Locale: "en_US"})
	s.equal(s.receive(), &ConnectionTune{ChannelMax: 2047, FrameMax: 131072, Heartbeat: 60})
	s.send(0, &ConnectionTuneOK{ChannelMax: 1, FrameMax: agreedFrameMax}, &ConnectionOpen{VirtualHost: uri.Vhost})
	s.equal(s.receive(), &ConnectionOpenOK{})
	s.send(1, &ChannelOpen{})
	s.equal(s.receive(), &ChannelOpenOK{})
	return s
}

func TestRarerMethodsAgainstRabbitMQ(t *testing.T) {
	s := dialRabbitMQ(t)
	s.send(1, &AccessRequest{Realm: "/data", Read: true}, &BasicRecoverAsync{Requeue: true}, &BasicRecover{Requeue: true}, &QueueDeclare{Exclusive: true})
	s.equal(s.receive(), &AccessRequestOK{Ticket: 1})
	s.equal(s.receive(), &BasicRecoverOK{})
	queue := s.receive().(*QueueDeclareOK).Queue
	publish := AppendContent(AppendMethod(nil, 1, &BasicPublish{RoutingKey: queue}), 1, small, agreedFrameMax)
	s.write(publish, publish, publish)
	s.send(1, &BasicGet{Queue: queue})
	s.equal(s.receive(), &BasicGetOK{DeliveryTag: 1, RoutingKey: queue, MessageCount: 2})
	header, _ := nextFrame(s.reader)
	content := encodeFrames(header)
	body, _ := nextFrame(s.reader)
	s.equal(append(content, encodeFrames(body)...), AppendContent(nil, 1, small, agreedFrameMax))
}

func TestRabbitMQCutsAReplyTextAsWeDo(t *testing.T) {
	s, name := dialRabbitMQ(t), strings.Repeat("q", message.MaxName)
	s.send(1, &QueueDeclare{Queue: name, Passive: true})
	want := &ChannelClose{ReplyCode: 404, ReplyText: "NOT_FOUND - no queue '" + name, Cause: IDQueueDeclare}
	s.equal(payloadOf(s.receive()), payloadOf(want))
}

func TestRabbitMQLimitsThePayloadAsWeDo(t *testing.T) {
	for size, want := range map[int]ID{agreedFrameMax: IDBasicQosOK, agreedFrameMax + 1: IDConnectionClose} {
		s, m := dialRabbitMQ(t), message.New(message.Parts{Body: make([]byte, size)})
		s.write(AppendMethod(AppendContent(AppendMethod(nil, 1, &BasicPublish{}), 1, m, 2*size), 1, &BasicQos{}))
		s.equal(s.receive().ID(), want)
	}
}
