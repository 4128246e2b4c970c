package apps_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker"
	"postern/broker/auth"
	"postern/internal/servertest"
)

const shopDefinitions = `{
	"users": [{"name": "ann", "password": "secret"}],
	"permissions": [{"user": "ann", "configure": ".*", "write": ".*", "read": ".*"}],
	"queues": [{"name": "orders"}],
	"bindings": [{"source": "amq.topic", "routing_key": "#", "destination": "orders", "destination_type": "queue"}]}`

// A shop is a server whose only user, ann, comes from a definitions file.
type shop struct {
	*servertest.Server
	t   *testing.T
	url string
}

func openShop(t *testing.T, config postern.Config) shop {
	config.Definitions = filepath.Join(t.TempDir(), "definitions.json")
	check(t, os.WriteFile(config.Definitions, []byte(shopDefinitions), 0o600))
	server := servertest.StartWith(t, config)
	return shop{server, t, "amqp://ann:secret@" + server.AMQPAddresses()[0]}
}

// post publishes over HTTP. After a 204, the login has a channel in the pool.
func (s shop) post(login, path string, want int) {
	s.t.Helper()
	client := http.Client{Timeout: patience}
	response, err := client.Post(strings.Replace(s.HTTPURL, "//", "//"+login+"@", 1)+"/%2f/"+path, "text/plain", strings.NewReader("order"))
	check(s.t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != want {
		s.t.Fatalf("%s to %s: got %d %s, want %d", login, path, response.StatusCode, answer, want)
	}
}

func TestPermissionsActAtOnce(t *testing.T) {
	for name, revoke := range map[string]func(*broker.Broker) error{
		"narrowed": func(b *broker.Broker) error {
			return b.PutPermission(auth.Permission{User: "ann", VHost: "/", Write: "^other$", Read: ".*"})
		},
		"deleted": func(b *broker.Broker) error { return b.DeletePermission("ann", "/") },
		"by topic": func(b *broker.Broker) error {
			return b.PutTopicPermission(auth.TopicPermission{User: "ann", VHost: "/", Exchange: "amq.topic", Write: "^other$"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t, postern.Config{})
			channel := openChannel(t, dial(t, s.url))
			closed := channel.NotifyClose(make(chan *amqp.Error, 1))
			check(t, channel.Publish("amq.topic", "k", false, false, amqp.Publishing{Body: []byte("first")}))
			expectGet(t, channel, "orders", "first", false)
			s.post("ann:secret", "amq.topic/k", http.StatusNoContent)

			check(t, revoke(s.Broker()))
			s.post("ann:secret", "amq.topic/k", http.StatusForbidden)
			check(t, channel.Publish("amq.topic", "k", false, false, amqp.Publishing{}))
			expectCode(t, <-closed, amqp.AccessRefused)
		})
	}
}

func TestUsersChangeAtOnce(t *testing.T) {
	s := openShop(t, postern.Config{})
	s.post("guest:guest", "amq.topic/k", http.StatusUnauthorized)
	s.post("ann:secret", "amq.topic/k", http.StatusNoContent)
	s.post("ann:secret", "amq.topic/k?user_id=bob", http.StatusBadRequest)
	connection := dial(t, s.url)
	closed := connection.NotifyClose(make(chan *amqp.Error, 1))

	check(t, s.Broker().PutUser(auth.NewUser("ann", "new", "impersonator")))
	s.post("ann:secret", "amq.topic/k", http.StatusUnauthorized)
	s.post("ann:new", "amq.topic/k?user_id=bob", http.StatusNoContent)
	expectGet(t, openChannel(t, connection), "orders", "order", false) // As in RabbitMQ, it outlives its password.

	check(t, s.Broker().DeleteUser("ann"))
	s.post("ann:new", "amq.topic/k", http.StatusUnauthorized)
	expectCode(t, <-closed, amqp.ConnectionForced)
}

func TestLimitsActAtOnce(t *testing.T) {
	s := openShop(t, postern.Config{})
	connection := dial(t, s.url)
	channel := openChannel(t, connection)
	s.post("ann:secret", "amq.default/second?declare=true", http.StatusNoContent)

	check(t, s.Broker().PutVHost(broker.VHostSpec{Name: "/", Limits: map[string]int{"max-queues": 2, "max-connections": 2}}))
	s.post("ann:secret", "amq.default/third?declare=true", http.StatusServiceUnavailable)
	_, err := channel.QueueDeclare("third", true, false, false, false, nil)
	expectCode(t, err, amqp.PreconditionFailed)
	_, err = amqp.Dial(s.url) // The pool has the second connection.
	expectCode(t, err, amqp.NotAllowed)

	ann := auth.NewUser("ann", "secret")
	ann.Limits = auth.Limits{"max-channels": 0}
	check(t, s.Broker().PutUser(ann))
	s.post("ann:secret", "amq.topic/k", http.StatusNoContent) // What is open stays, though both limits are reached.
	_, err = connection.Channel()
	expectCode(t, err, amqp.NotAllowed)
}

func TestConsumerTimeoutSetting(t *testing.T) {
	s := openShop(t, postern.Config{ConsumerTimeout: 20 * time.Millisecond})
	s.post("ann:secret", "amq.topic/k", http.StatusNoContent)
	channel := openChannel(t, dial(t, s.url))
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	expectGet(t, channel, "orders", "order", false)
	expectCode(t, <-closed, amqp.PreconditionFailed)
}
