// Package contract tests the gateway's HTTP contract from outside: it sends
// requests to a running server, checks every answer against openapi.yaml, and
// reads what was published with an AMQP client. It has no code but its tests.
//
// The suite runs on the bundled broker, before another Postern and, with the tag
// integration, before RabbitMQ. Only the deployment, upstream, rabbitmq and
// scripted files know what is behind the gateway.
package contract
