package disk_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"postern"
	"postern/broker"
	"postern/broker/auth"
	"postern/broker/mqtt/wire"
	"postern/internal/idempotency"
	"postern/internal/servertest"
	"postern/message"
)

var writeSample = flag.String("write-sample", "", "new `directory` for a sample of the present format")

// sampleConfig keeps a sample's keys and sessions from expiring.
func sampleConfig(dataDir string) postern.Config {
	const century = 100 * 365 * 24 * time.Hour
	config := postern.Config{DataDir: dataDir}
	config.Gateway.Idempotency.Window, config.MQTTLimits.MaxSessionExpiry = century, century
	return config
}

var (
	sampleClaim           = idempotency.Claim{Key: idempotency.KeyOf("guest", "/", "order-7"), Fingerprint: 7}
	sampleUser            = auth.User{Name: "ann", Tags: auth.Tags{"monitoring"}, Limits: auth.Limits{"max-channels": 9}}
	sampleVHost           = broker.VHostSpec{Name: "shop", Description: "the shop", Limits: map[string]int{"max-queues": 5}}
	samplePermission      = auth.Permission{User: "ann", VHost: "shop", Configure: "^a", Write: "^b", Read: "^c"}
	sampleTopicPermission = auth.TopicPermission{User: "ann", VHost: "shop", Exchange: "amq.topic", Write: "^d", Read: "^e"}
	sampleProperties      = message.Properties{ContentType: "text/plain", Headers: message.Table{{Name: "colour", Value: "green"}}}
)

// A session is a broker channel in the vhost /.
type session struct {
	*broker.Channel
	connection *broker.Connection
	t          *testing.T
}

func openSession(t *testing.T, s *servertest.Server) session {
	connection, err := s.Broker().Connect(broker.Client{User: "guest", VHost: "/"})
	check(t, err)
	channel, err := connection.OpenChannel(1)
	check(t, err)
	return session{channel, connection, t}
}

func (s session) declare(queue string, arguments ...message.Field) {
	_, err := s.DeclareQueue(broker.QueueSpec{Name: queue, Durable: true, Arguments: arguments})
	check(s.t, err)
}

func (s session) send(exchange, key, body string, priority uint8, options broker.PublishOptions) {
	properties := sampleProperties
	properties.DeliveryMode, properties.Priority = message.Persistent, priority
	raw, err := properties.Append(nil)
	check(s.t, err)
	check(s.t, s.PublishWith(message.New(message.Parts{Exchange: exchange, RoutingKey: key, Properties: raw, Body: []byte(body)}), options))
	receipt, err := s.Flush()
	check(s.t, errors.Join(err, receipt.Commit.Wait()))
}

func (s session) put(queue string, bodies ...string) {
	for _, body := range bodies {
		s.send("", queue, body, 0, broker.PublishOptions{})
	}
}

// get returns nil if the queue is empty.
func (s session) get(queue string, noAck bool) *broker.Event {
	found, err := s.Get(queue, noAck)
	if check(s.t, err); !found {
		return nil
	}
	return &s.connection.Receive(nil)[0]
}

// makeSample leaves a directory as a crash does. What came before a restart is in
// its segments and values, and one of each operation since then in its log.
func makeSample(t *testing.T, to string) {
	server := start(t, sampleConfig(t.TempDir()))
	fillAccess(t, server.Broker())
	fillQueues(t, server)
	fillMQTT(t, server)
	check(t, server.Close())

	server = start(t, server.Config)
	s := openSession(t, server)
	s.get("plain", true)
	s.send("fan", "", "in the log", 0, broker.PublishOptions{})
	_, err := s.DeleteQueue("deleted", false, false)
	check(t, err)
	s.send("", "delayed", "now due", 0, broker.PublishOptions{Due: time.Now().Add(30 * time.Second)})
	connectMQTT(t, server, wire.Connect{ClientID: "connected", CleanStart: true, Will: &wire.Publish{QoS: 1, Topic: []byte("will"), Payload: []byte("gone")}})

	check(t, os.Mkdir(to, 0o755))
	for name, data := range filesIn(t, server.Config.DataDir) {
		if name == "log-0" || name == "log-1" {
			data = append(bytes.TrimRight(data, "\x00"), make([]byte, 64)...) // A record may end in zeros.
		}
		check(t, os.WriteFile(filepath.Join(to, name), data, 0o644))
	}
}

func fillAccess(t *testing.T, b *broker.Broker) {
	user := sampleUser
	user.PasswordHash = auth.HashPassword("secret")
	check(t, errors.Join(
		b.PutVHost(sampleVHost), b.PutUser(user), b.PutPermission(samplePermission), b.PutTopicPermission(sampleTopicPermission),
		b.PutOperatorPolicy(broker.Policy{VHost: "shop", Name: "cap", Pattern: ".", ApplyTo: "queues", Definition: map[string]any{"max-length": 5.0}}),
		b.PutGlobalParameter("colour", json.RawMessage(`"green"`)),
		b.PutParameter(broker.Parameter{VHost: "/", Component: "shovel", Name: "move",
			Value: json.RawMessage(`{"src-uri":"amqp://","src-queue":"from","dest-uri":"amqp://","dest-queue":"to"}`)}),
	))
}

func fillQueues(t *testing.T, server *servertest.Server) {
	s := openSession(t, server)
	for _, queue := range []string{"plain", "copy", "deleted", "delayed", "keyed", "older", "wills", "from", "to"} {
		s.declare(queue)
	}
	s.declare("priority", message.Field{Name: "x-max-priority", Value: int64(2)})
	s.declare("quorum", message.Field{Name: "x-queue-type", Value: "quorum"})
	s.declare("dying", message.Field{Name: "x-dead-letter-exchange", Value: "missing"})
	check(t, errors.Join(
		s.DeclareExchange(broker.ExchangeSpec{Name: "fan", Kind: "fanout", Durable: true}),
		s.Bind(broker.BindingSpec{Source: "fan", Destination: "plain"}),
		s.Bind(broker.BindingSpec{Source: "fan", Destination: "copy"}),
		s.Bind(broker.BindingSpec{Source: "amq.direct", Key: "on", Destination: "fan", ToExchange: true}),
		s.Bind(broker.BindingSpec{Source: "amq.topic", Key: "will", Destination: "wills"}),
	))
	s.put("plain", "settled in the log", "first", "settled in the manifest", "second")
	s.get("plain", false)
	s.get("plain", false)
	s.get("plain", true)
	s.put("deleted", "gone")
	s.send("", "priority", "low", 0, broker.PublishOptions{})
	s.send("", "priority", "high", 2, broker.PublishOptions{})
	s.send("", "keyed", "once", 0, broker.PublishOptions{Once: sampleClaim})
	s.send("", "delayed", "not yet due", 0, broker.PublishOptions{Due: time.Now().AddDate(90, 0, 0)})
	s.send("far", "away", "forwarded", 0, broker.PublishOptions{Outbox: true})
	s.put("quorum", "came back twice")
	for range 2 {
		check(t, s.Reject(s.get("quorum", false).Tag, false, true))
	}
	s.put("dying", "parked")
	check(t, s.Reject(s.get("dying", false).Tag, false, false))
	s.put("older", "than its policy")
	check(t, server.Broker().PutPolicy(broker.Policy{VHost: "/", Name: "brief", Pattern: "^older$", Definition: map[string]any{"message-ttl": 0.0}}))
}

func fillMQTT(t *testing.T, server *servertest.Server) {
	subscriber := connectMQTT(t, server, wire.Connect{ClientID: "subscriber"})
	check(t, errors.Join(subscriber.subscribe("news/#", 2), subscriber.subscribe("$share/group/jobs", 1)))
	publisher := connectMQTT(t, server, wire.Connect{ClientID: "publisher"})
	check(t, publisher.publish(wire.Publish{QoS: 1, ID: 1, Retain: true, Topic: []byte("state"), Payload: []byte("retained")}))
	check(t, publisher.publish(wire.Publish{QoS: 2, ID: 2, Topic: []byte("news/1"), Payload: []byte("in flight")}))
	_, err := subscriber.receive()
	check(t, err)
}

// filesIn returns the contents of a directory's files, but for the lock.
func filesIn(t *testing.T, directory string) map[string][]byte {
	entries, err := os.ReadDir(directory)
	check(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		if entry.Type().IsRegular() && entry.Name() != "lock" {
			files[entry.Name()], err = os.ReadFile(filepath.Join(directory, entry.Name()))
			check(t, err)
		}
	}
	return files
}
