// Package shovel moves messages from a source to a sink, in order, and
// acknowledges each at the source only once the sink has it. A source is a queue
// here or on another broker; a sink is an exchange here or there, or a webhook.
// A vhost's outbox is a shovel too.
//
// It speaks no AMQP 1.0, never drops a message, and does not promise that a
// message arrives only once: one whose outcome is unknown is sent again.
package shovel
