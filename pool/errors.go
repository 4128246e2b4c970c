package pool

import (
	"errors"
	"fmt"

	"postern/message"
)

// Every error of this package and of a [Backend] wraps one of these.
var (
	// Nothing was published, and trying again will not help.
	ErrBadLogin   = errors.New("login refused")
	ErrForbidden  = errors.New("access refused")
	ErrNoVHost    = errors.New("no such vhost")
	ErrNoExchange = errors.New("no such exchange")
	ErrInvalid    = errors.New("refused by the broker")
	ErrUnroutable = errors.New("unroutable")

	// ErrUnavailable means that nothing was sent, and a later try may succeed.
	ErrUnavailable = errors.New("unavailable")
	// ErrUnconfirmed means that the broker may or may not have the message.
	ErrUnconfirmed = errors.New("not confirmed")
	// ErrNacked means that a queue turned the message down. Others may have it.
	ErrNacked = errors.New("nacked")
)

// Unroutable returns the [ErrUnroutable] of a mandatory message that came back.
func Unroutable(m message.Message) error {
	if m.Exchange() == "" {
		return fmt.Errorf("%w: there is no queue named %q", ErrUnroutable, m.RoutingKey())
	}
	return fmt.Errorf("%w: no binding of the exchange %q matches the message, whose key is %q", ErrUnroutable, m.Exchange(), m.RoutingKey())
}
