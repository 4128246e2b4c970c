package mqtt

import (
	"strings"
	"sync"

	"go.uber.org/zap"

	"postern/broker"
)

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
