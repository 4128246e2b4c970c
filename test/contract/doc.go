// Package contract tests the gateway's HTTP contract from outside: it sends
// requests to a running server, checks every answer against openapi.yaml, and
// reads what was published with an AMQP client. It has no code but its tests.
//
// Only deployment_test.go and scripted_test.go know what is behind the gateway.
package contract
