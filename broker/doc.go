// Package broker holds vhosts, exchanges, queues, consumers and channels, and
// gives them RabbitMQ's behaviour. It opens no socket: each protocol, and the
// HTTP gateway, is a front end that drives a [Connection] and its [Channel]s.
//
// # Locking
//
// All state that changes is guarded by the store's transaction, entered with
// begin and left with end or commit. So whatever one step does, be it a fan-out,
// an AMQP transaction or a dead-letter move, is atomic across a crash too.
// Unexported methods expect to be inside a transaction unless they say otherwise.
//
// A transaction serves a whole batch, and does no I/O. A client's message is
// parsed, routed and encoded outside it, on that client's goroutines. Only what
// the broker itself sends on, such as a dead letter, is rewritten and routed inside.
package broker
