//go:build integration

package routing

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
)

func TestCasesHoldOnRabbitMQ(t *testing.T) {
	for _, c := range topicCases {
		routed, err := askRabbitMQ(t, Topic, nil, &binding{Key: c.pattern}, c.key, nil)
		if err != nil || routed != c.want {
			t.Errorf("%+v: routed %t, %v", c, routed, err)
		}
	}
	for _, c := range headerCases {
		routed, err := askRabbitMQ(t, Headers, nil, &binding{Arguments: c.arguments}, "", c.headers)
		if err != nil || routed != c.want {
			t.Errorf("%+v: routed %t, %v", c, routed, err)
		}
	}
	for _, c := range refusalCases {
		_, err := askRabbitMQ(t, c.kind, c.exchange, &binding{Key: c.key, Arguments: c.arguments}, "", nil)
		if refused, ok := errors.AsType[*amqp.Error](err); !ok || strings.TrimPrefix(refused.Reason, "PRECONDITION_FAILED - ") != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// askRabbitMQ publishes one message to a new exchange with one binding.
func askRabbitMQ(t *testing.T, kind string, arguments message.Table, b *binding, key string, headers message.Table) (routed bool, err error) {
	conn, err := amqp.Dial(cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	channel, name := must(conn.Channel()), "routing-test-"+rand.Text()
	if err := channel.ExchangeDeclare(name, kind, false, false, false, false, clientTable(arguments)); err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, must(conn.Channel()).ExchangeDelete(name, false, false)) }()
	must(channel.QueueDeclare(name, false, false, true, false, nil))
	if err := channel.QueueBind(name, b.Key, name, false, clientTable(b.Arguments)); err != nil {
		return false, err
	}
	if err := channel.Publish(name, key, false, false, amqp.Publishing{Headers: clientTable(headers)}); err != nil {
		return false, err
	}
	_, routed, err = channel.Get(name, true)
	return routed, err
}

func clientTable(fields message.Table) amqp.Table {
	converted := amqp.Table{}
	for _, field := range fields {
		switch v := field.Value.(type) {
		case message.Table:
			converted[field.Name] = clientTable(v)
		case message.Timestamp:
			converted[field.Name] = time.Unix(int64(v), 0)
		default:
			converted[field.Name] = v
		}
	}
	return converted
}
