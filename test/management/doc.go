// Package management tests the management API of a running server, and checks
// every answer against openapi.yaml. With the tag integration it also runs
// RabbitMQ's own tools, and the same tests on RabbitMQ.
package management
