// Package stomp holds the tests of STOMP as a client sees it. They run against
// Postern, over TCP and over WebSocket, and with the tag integration against
// RabbitMQ too.
package stomp
