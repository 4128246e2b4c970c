package shovel

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"postern/broker"
	"postern/pool"
	"postern/pool/upstream"
)

// Why a message is parked, beside the broker's own reasons.
const (
	parkedForAccess = "access_refused"
	parkedAsInvalid = "invalid"
	parkedForStatus = "http_" // and the code
	// A page that crashes may be failing on this message or on all of them.
	parkedForCrash = parkedForStatus + "500"
)

// refusalOf returns why a message with this outcome may be parked, or "" for an
// outage. What is wrong with a destination that the shovel itself names is wrong
// for every message, and so is an outage too.
func (s *spec) refusalOf(outcome error) (reason string) {
	toQueue := s.sink.queue != ""
	sameExchange := toQueue || s.sink.exchange != nil
	sameAddress := toQueue || sameExchange && s.sink.key != nil
	if status, ok := errors.AsType[*statusError](outcome); ok && status.blamesMessage() {
		return parkedForStatus + strconv.Itoa(status.code)
	}
	switch {
	case errors.Is(outcome, pool.ErrInvalid), errors.Is(outcome, upstream.ErrUnworded) && !sameAddress:
		return parkedAsInvalid
	case errors.Is(outcome, pool.ErrUnroutable) && !toQueue:
		return broker.ParkedForNoRoute
	case errors.Is(outcome, pool.ErrNacked) && !sameAddress:
		return broker.ParkedForFullQueue
	case errors.Is(outcome, pool.ErrNoExchange) && !sameExchange:
		return broker.ParkedForMissingExchange
	case errors.Is(outcome, pool.ErrForbidden) && !sameAddress && (!sameExchange || strings.Contains(outcome.Error(), "access to topic")):
		return parkedForAccess
	}
	return ""
}

// grudgeTime is how long a reason stays proven after a message was parked for it.
const grudgeTime = time.Minute

// patience decides when a refused message has had its tries. Messages that are
// refused for a reason that has just outlasted another's tries get only one, or a
// thousand of them would hold the rest up for an hour.
type patience struct {
	tries int
	// boundless says that the source is the parked queue, to which haste would
	// only return a message sooner.
	boundless bool
	proven    map[string]time.Time // when a message was last parked, by reason
}

func (p *patience) exhausted(reason string, tries int, now time.Time) bool {
	if tries < p.tries && now.Sub(p.proven[reason]) >= grudgeTime {
		return false
	}
	if reason != parkedForCrash && !p.boundless {
		if p.proven == nil {
			p.proven = map[string]time.Time{}
		}
		p.proven[reason] = now
	}
	return true
}
