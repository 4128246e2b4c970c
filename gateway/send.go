package gateway

import (
	"errors"
	"slices"
	"time"

	"postern/pool"
)

// dispatch publishes the workspace's messages, and sets each outcome.
func (s *Session) dispatch(w *workspace) {
	deadline := w.now.Add(s.gateway.options.ConfirmTimeout)
	w.dropContent()
	if keys := s.gateway.keys; keys != nil && w.key != "" {
		keys.sendOnce(s.login.User, w.messages, deadline, func(fresh []pool.Publishing) { s.send(w, fresh, deadline) })
	} else {
		s.send(w, w.messages, deadline)
	}
}

func (s *Session) send(w *workspace, unsent []pool.Publishing, deadline time.Time) {
	if all := s.gateway.convoys; all != nil && w.mayTravelInConvoy() {
		all.send(s.pool, unsent, deadline, func(messages []pool.Publishing) { s.sendOnLease(w, messages, deadline) })
	} else {
		s.sendOnLease(w, unsent, deadline)
	}
}

// sendOnLease takes what a lost node certainly did not get to the next one.
func (s *Session) sendOnLease(w *workspace, unsent []pool.Publishing, deadline time.Time) {
	check := len(w.lines) > 0
	err := s.withLease(deadline, func(lease pool.Lease) error {
		if err := w.declareQueues(lease, deadline); err != nil {
			return err
		}
		if check {
			if exchange, err := lease.CheckExchanges(deadline, unsent); errors.Is(err, pool.ErrUnavailable) {
				return err
			} else if err != nil {
				return &exchangeError{exchange, err}
			}
		}
		lease.Publish(deadline, unsent)
		settled := len(unsent)
		for settled > 0 && errors.Is(unsent[settled-1].Outcome, pool.ErrRetired) {
			settled--
		}
		if check, unsent = false, unsent[settled:]; len(unsent) > 0 {
			return unsent[0].Outcome
		}
		return nil
	})
	failAll(unsent, err)
}

func (p *parcel) declareQueues(lease pool.Lease, deadline time.Time) error {
	slices.Sort(p.queues)
	p.queues = slices.Compact(p.queues)
	for _, queue := range p.queues {
		if err := lease.Declare(deadline, queue); err != nil {
			return err
		}
	}
	return nil
}

func failAll(batch []pool.Publishing, err error) {
	for i := range batch {
		batch[i].Outcome = err
	}
}
