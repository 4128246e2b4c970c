package mqtt

import (
	"time"

	"postern/broker/mqtt/wire"
)

// A tenure is the sole use of a session, by a connection or by its timer.
type tenure struct {
	evict func() // hurries the end; may be nil
	ended chan struct{}
}

// claim returns a client id's session, perhaps a new one, once whoever had it
// has been evicted. The caller must release it.
func (r *realm) claim(id, user string, evict func()) (*session, error) {
	for {
		s, holder, err := r.tryClaim(id, user, evict)
		if holder == nil {
			return s, err
		}
		if holder.evict != nil {
			holder.evict()
		}
		<-holder.ended
	}
}

func (r *realm) tryClaim(id, user string, evict func()) (_ *session, holder *tenure, _ error) {
	r.sessionsMu.Lock()
	defer r.sessionsMu.Unlock()
	s := r.sessions[id]
	switch {
	case s == nil && len(r.sessions) >= r.MaxSessions:
		return nil, nil, wire.QuotaExceeded.Errorf("the vhost has its limit of %d MQTT sessions", r.MaxSessions)
	case s == nil:
		s = &session{realm: r, id: id}
		r.sessions[id] = s
	case s.owner != user && r.broker.HasUser(s.owner) && (s.holder == nil || s.holder.evict != nil):
		return nil, nil, wire.ClientIdentifierNotValid.Errorf("the client id %q has a session of another user", id)
	case s.holder != nil:
		return nil, s.holder, nil
	}
	s.owner = user
	s.hold(evict)
	return s, nil, nil
}

// hold needs sessionsMu.
func (s *session) hold(evict func()) {
	s.holder = &tenure{evict, make(chan struct{})}
	if s.timer != nil {
		s.timer.Stop()
	}
}

// release ends a tenure, after doing what is due.
func (s *session) release() {
	s.catchUp()
	r := s.realm
	r.sessionsMu.Lock()
	defer r.sessionsMu.Unlock()
	close(s.holder.ended)
	if s.holder = nil; s.exists() {
		s.setTimer()
	} else {
		delete(r.sessions, s.id)
	}
}

// setTimer needs sessionsMu, and a session that nobody holds.
func (s *session) setTimer() {
	r := s.realm
	if r.annex.Context().Err() != nil {
		return
	}
	s.timer = time.AfterFunc(time.Until(s.nextDue()), func() {
		r.sessionsMu.Lock()
		free := s.holder == nil && r.sessions[s.id] == s
		if free {
			s.hold(nil)
		}
		r.sessionsMu.Unlock()
		if free {
			s.release()
		}
	})
}

func (r *realm) stopTimers() {
	r.sessionsMu.Lock()
	defer r.sessionsMu.Unlock()
	for _, s := range r.sessions {
		if s.timer != nil {
			s.timer.Stop()
		}
	}
}
