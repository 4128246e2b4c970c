package upstream

import (
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"postern/pool"
)

// An alarm stands while any connection is blocked. RabbitMQ's alarms hold for the
// whole cluster, yet a connection hears of one only by publishing into it, and
// that message's outcome is then unknown. So one that has heard speaks for all.
type alarm struct {
	logger  *zap.Logger
	refusal atomic.Pointer[error] // written with mutex held

	mutex     sync.Mutex // guards witnesses
	witnesses int
}

func (a *alarm) err() error {
	if refusal := a.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

func (a *alarm) raise(reason string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.witnesses++; a.witnesses == 1 {
		refusal := fmt.Errorf("%w: the broker is blocked (%s)", pool.ErrUnavailable, reason)
		a.refusal.Store(&refusal)
		a.logger.Warn("the upstream blocks publishers", zap.String("reason", reason))
	}
}

func (a *alarm) withdraw() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.witnesses--; a.witnesses == 0 {
		a.refusal.Store(nil)
		a.logger.Info("no upstream connection is blocked any more")
	}
}
