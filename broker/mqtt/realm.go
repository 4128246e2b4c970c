package mqtt

import (
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/mqtt/wire"
)

// What a vhost's annex holds for MQTT:
//
//	group             key                  data
//	mqtt retained     routing key          8-byte time, then the message
//	mqtt shares       queue name           nothing
//	mqtt session ID   session              a sessionRecord, in JSON
//	                  filter FILTER        options, then a 4-byte subscription identifier
//	                  received PACKET-ID   nothing; a QoS 2 message came, and no PUBREL yet
//	                  sent PACKET-ID       8-byte serial; until its PUBREC, a QoS 2 PUBLISH and perhaps a 4-byte place
//	                  frontier             two 4-byte sequence numbers: the limit and begun of a [frontier]
const (
	retainedGroup = "mqtt retained"
	sharesGroup   = "mqtt shares"
	sessionGroup  = "mqtt session "

	recordKey   = "session"
	frontierKey = "frontier"
	filterKey   = "filter "
	receivedKey = "received "
	sentKey     = "sent "
)

// nothing is the data of a value that only has to be there.
var nothing = []byte{}

// A realm is the MQTT state of one vhost.
type realm struct {
	*server
	annex    *broker.Annex
	retained retainedSet
	shares   shareSet

	sessionsMu sync.Mutex // guards sessions; never held across a wait
	sessions   map[string]*session
}

func openRealm(s *server, annex *broker.Annex) *realm {
	r := &realm{server: s, annex: annex, sessions: map[string]*session{}}
	r.retained.load(&s.Config, annex.Group(retainedGroup))
	r.loadSessions()
	r.dropUnusedShares()
	r.sessionsMu.Lock()
	defer r.sessionsMu.Unlock()
	for _, session := range r.sessions {
		session.setTimer()
	}
	return r
}

// loadSessions also corrects the frontiers that a crash left beyond their queues,
// before new messages take those places.
func (r *realm) loadSessions() {
	var corrections []broker.Value
	for _, group := range r.annex.Groups() {
		if id, isSession := strings.CutPrefix(group, sessionGroup); isSession {
			values := r.annex.Group(group)
			r.sessions[id] = loadSession(r, id, values)
			if f, wasCut := r.sessions[id].recordedFrontier(values); wasCut {
				corrections = append(corrections, f.record(group, f.limit))
			}
		}
	}
	if len(corrections) > 0 {
		r.report("save MQTT sessions", r.annex.Save(corrections...))
	}
}

// act is for work that no client waits for, so a failure can only be logged.
func (r *realm) act(what string, work func(*broker.Channel) error) {
	r.report(what, r.annex.Act("MQTT", work))
}

func (r *realm) report(what string, err error) {
	if err != nil && r.annex.Context().Err() == nil {
		r.Logger.Warn("cannot "+what, zap.Error(err))
	}
}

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
