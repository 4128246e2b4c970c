package gateway

import (
	"errors"
	"fmt"

	"postern/internal/idempotency"
	"postern/pool"
)

// A Kind is the stable name of a class of failure.
type Kind string

// The ways in which a publish fails.
const (
	Malformed   Kind = "malformed"
	TooLarge    Kind = "too-large"
	Stalled     Kind = "stalled"
	BadLogin    Kind = "bad-login"
	Throttled   Kind = "throttled"
	RateLimited Kind = "rate-limited"
	Forbidden   Kind = "forbidden"
	NoVHost     Kind = "no-vhost"
	NoExchange  Kind = "no-exchange"
	Unroutable  Kind = "unroutable"
	Unsupported Kind = "unsupported"
	Unavailable Kind = "unavailable"
	Unconfirmed Kind = "unconfirmed"
	Nacked      Kind = "nacked"
	NoReply     Kind = "no-reply"
	KeyReused   Kind = "key-reused"
	KeyQuota    Kind = "key-quota"
	Partial     Kind = "partial"
)

// An Outcome says what became of a message that was not confirmed.
type Outcome string

const (
	// Refused means not published, and the same request will fail again.
	Refused Outcome = "refused"
	// NotSent means not published, and safe to try again.
	NotSent Outcome = "not_sent"
	// Unknown means that some queue may have the message.
	Unknown Outcome = "unknown"
	// InPart is for a batch, whose messages each have an outcome of their own.
	InPart Outcome = "partial"
)

// Outcome returns what a failure of this kind means for the message.
func (k Kind) Outcome() Outcome {
	switch k {
	case Stalled, Throttled, RateLimited, Unavailable, KeyQuota:
		return NotSent
	case Unconfirmed, Nacked, NoReply:
		return Unknown
	case Partial:
		return InPart
	default:
		return Refused
	}
}

// A Problem is a failure as the caller is told of it.
type Problem struct {
	Kind Kind
	// Detail names the cause and the fix.
	Detail string
	// RetryAfter is how many seconds to wait, if that is known.
	RetryAfter int
}

func problemf(kind Kind, format string, args ...any) *Problem {
	return &Problem{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) *Problem { return problemf(Malformed, format, args...) }

var explanations = []struct {
	cause  error
	kind   Kind
	advice string
}{
	{pool.ErrBadLogin, BadLogin, "check the user and password (guest works only from the server's own machine)"},
	{pool.ErrForbidden, Forbidden, "check the user's permissions"},
	{pool.ErrNoVHost, NoVHost, "the path is /{vhost}/{exchange}/{routing key}, with - for the vhost /"},
	{pool.ErrNoExchange, NoExchange, "declare it first, or use - for the default exchange"},
	{pool.ErrInvalid, Malformed, "correct the request"},
	{pool.ErrUnroutable, Unroutable, "bind a queue, add declare=true on the default exchange, or add mandatory=false to let the message go"},
	{pool.ErrUnavailable, Unavailable, "nothing was sent, so try again shortly"},
	{pool.ErrNacked, Nacked, "a queue may be full; other queues may have the message"},
	{pool.ErrNoReply, NoReply, "the request was published and may yet be handled; check that a worker answers to its reply_to, with its correlation_id"},
	{idempotency.ErrReused, KeyReused, "send the very same message again, or use a new key for a new one"},
	{idempotency.ErrQuota, KeyQuota, "nothing was sent; try again when older keys have left it, or raise --idempotency-quota"},
}

// explain turns an error of the pool into a problem. An error that it does not
// know promises nothing about the message.
func explain(err error) *Problem {
	if refusal, ok := errors.AsType[loginError](err); ok {
		return refusal.Problem
	}
	for _, e := range explanations {
		if errors.Is(err, e.cause) {
			return problemf(e.kind, "%v; %s", err, e.advice)
		}
	}
	return problemf(Unconfirmed, "%v; the message may have been published, so sending it again may repeat it", err)
}
