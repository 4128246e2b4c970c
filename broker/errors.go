package broker

import (
	"errors"
	"fmt"
)

// A Code is an AMQP reply code. Other protocols map it to their own.
type Code uint16

// The reply codes.
const (
	NoRoute            Code = 312
	ConnectionForced   Code = 320
	AccessRefused      Code = 403
	NotFound           Code = 404
	ResourceLocked     Code = 405
	PreconditionFailed Code = 406
	FrameError         Code = 501
	SyntaxError        Code = 502
	CommandInvalid     Code = 503
	ChannelError       Code = 504
	UnexpectedFrame    Code = 505
	ResourceError      Code = 506
	NotAllowed         Code = 530
	NotImplemented     Code = 540
	InternalError      Code = 541
)

var codeNames = map[Code]string{
	NoRoute:            "NO_ROUTE",
	ConnectionForced:   "CONNECTION_FORCED",
	AccessRefused:      "ACCESS_REFUSED",
	NotFound:           "NOT_FOUND",
	ResourceLocked:     "RESOURCE_LOCKED",
	PreconditionFailed: "PRECONDITION_FAILED",
	FrameError:         "FRAME_ERROR",
	SyntaxError:        "SYNTAX_ERROR",
	CommandInvalid:     "COMMAND_INVALID",
	ChannelError:       "CHANNEL_ERROR",
	UnexpectedFrame:    "UNEXPECTED_FRAME",
	ResourceError:      "RESOURCE_ERROR",
	NotAllowed:         "NOT_ALLOWED",
	NotImplemented:     "NOT_IMPLEMENTED",
	InternalError:      "INTERNAL_ERROR",
}

func (c Code) String() string { return codeNames[c] }

// Errorf returns an error with this code.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Text: fmt.Sprintf(format, args...)}
}

// An Error is a refusal, in RabbitMQ's words where RabbitMQ has the same one.
// It leaves the channel as it was; closing is up to the protocol.
type Error struct {
	Code  Code
	Text  string
	cause error
}

func (e *Error) Error() string { return e.Code.String() + " - " + e.Text }
func (e *Error) Unwrap() error { return e.cause }

func (e *Error) because(cause error) *Error {
	e.cause = cause
	return e
}

// AsError returns err as an *Error, making an internal error of any other kind.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return InternalError.Errorf("%v", err).because(err)
}

var (
	// ErrNoVHost is wrapped by the refusal of a vhost that does not exist.
	ErrNoVHost = errors.New("no such vhost")
	// ErrLimit is wrapped by a refusal that a vhost's or a user's limit causes.
	ErrLimit = errors.New("a limit is reached")
	// ErrShutdown is why connections end when the broker stops.
	ErrShutdown = ConnectionForced.Errorf("broker forced connection closure with reason 'shutdown'")

	errChannelClosed    = ChannelError.Errorf("the channel is closed")
	errConnectionClosed = ConnectionForced.Errorf("the connection is closed")
)

// A resource names a queue or an exchange in an error.
type resource struct{ kind, name, vhost string }

func (r resource) String() string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", r.kind, r.name, r.vhost)
}

func (r resource) notFound() *Error { return NotFound.Errorf("no %v", r) }

// invalid refuses something, for a reason that does not name it.
func invalid(what any, reason error) error {
	return PreconditionFailed.Errorf("%v: %s", what, AsError(reason).Text).because(reason)
}

// refusalOf gives a code to an error that has none.
func refusalOf(err error) error {
	if err == nil {
		return nil
	}
	return PreconditionFailed.Errorf("%v", err).because(err)
}

// checked is for what was checked before, and so cannot fail. Returning the error
// would commit half of a step; a panic commits nothing.
func checked(err error) {
	if err != nil {
		panic(err)
	}
}
