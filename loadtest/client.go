package loadtest

import (
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	"postern/loadtest/internal/bare"
	"postern/message"
)

var clientProperties = message.Table{
	{Name: "product", Value: "postern bench"},
	{Name: "capabilities", Value: message.Table{{Name: "authentication_failure_close", Value: true}}},
}

func parseAMQP(url string) (amqp.URI, error) {
	uri, err := amqp.ParseURI(url)
	if err != nil { // It may quote the password.
		return uri, errors.New("the broker's URL must look like amqp://user:password@host:5672/vhost")
	}
	return uri, within("the length of the vhost", len(uri.Vhost), 0, message.MaxName)
}

func connect(uri amqp.URI) (*bare.AMQP, error) { return bare.ConnectAMQP(uri, clientProperties) }

func open(uri amqp.URI, calls ...wire.Method) (*bare.AMQP, error) {
	return bare.OpenAMQP(uri, clientProperties, calls...)
}
