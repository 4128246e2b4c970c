package upstream

import (
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/pool"
)

// fromBroker returns the broker's own exception, or nil. The library makes up
// errors with the same codes, such as a 403 for any hang-up during a login.
func fromBroker(err error) *amqp.Error {
	if exception, ok := errors.AsType[*amqp.Error](err); ok && exception != nil && exception.Server {
		return exception
	}
	return nil
}

// reason is an exception's text without the name of its code.
func reason(exception *amqp.Error) string {
	if _, text, found := strings.Cut(exception.Reason, " - "); found {
		return text
	}
	return exception.Reason
}

func loginRefusal(err error) error {
	exception := fromBroker(err)
	switch {
	case errors.Is(err, amqp.ErrSASL):
		return fmt.Errorf("%w: the broker does not offer this way of logging in", pool.ErrUnavailable)
	case exception == nil:
		return fmt.Errorf("%w: the broker hung up during the login", pool.ErrUnavailable)
	case exception.Code == amqp.AccessRefused:
		return pool.ErrBadLogin
	}
	// One code stands for a missing vhost, a forbidden one and a full one.
	cause, text := pool.ErrUnavailable, reason(exception)
	switch {
	case exception.Code != amqp.NotAllowed || strings.HasSuffix(text, "is reached"):
	case strings.HasSuffix(text, "not found"):
		cause = pool.ErrNoVHost
	default:
		cause = pool.ErrForbidden
	}
	return fmt.Errorf("%w: %s", cause, text)
}

// channelRefusal names the broker's refusal of one command, which closes only
// its channel. It returns nil for any other error.
func channelRefusal(err error) error {
	exception := fromBroker(err)
	if exception == nil {
		return nil
	}
	var cause error
	switch exception.Code {
	case amqp.AccessRefused:
		cause = pool.ErrForbidden
	case amqp.NotFound:
		cause = pool.ErrNoExchange
	case amqp.PreconditionFailed, amqp.ContentTooLarge, amqp.ResourceLocked:
		cause = pool.ErrInvalid
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", cause, reason(exception))
}

func hasCode(err error, code int) bool {
	exception := fromBroker(err)
	return exception != nil && exception.Code == code
}
