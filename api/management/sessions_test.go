package management

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/auth"
)

func TestSessionsExpireAndAreBoundedByUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sessions
		lives := func(token string) bool {
			_, ok := s.find(token)
			return ok
		}
		other, first := s.start(auth.User{Name: "bo"}), s.start(auth.User{Name: "al"})
		var last string
		for range sessionsPerUser {
			time.Sleep(time.Second)
			last = s.start(auth.User{Name: "al"})
		}
		if lives(first) || !lives(last) || !lives(other) || len(s.byKey) != sessionsPerUser+1 {
			t.Errorf("first %t, last %t, other %t, %d in all", lives(first), lives(last), lives(other), len(s.byKey))
		}
		time.Sleep(sessionLifetime)
		if expired := !lives(last); !expired || !lives(s.start(auth.User{Name: "cy"})) || len(s.byKey) != 1 {
			t.Errorf("expired %t, %d kept", expired, len(s.byKey))
		}
	})
}

func TestOneUsersRequestsLeaveRoomForAnother(t *testing.T) {
	server := new(Server)
	as := func(name string) *request { return &request{server: server, caller: caller{name: name}} }
	large, next, other := as("al"), as("al"), as("bo")
	if large.reserve(2*memoryPerUser) != nil || next.reserve(1) == nil || other.reserve(1) != nil {
		t.Fatalf("held: %v", server.memory.held)
	}
	for _, r := range []*request{large, next, other} {
		r.release()
	}
	if len(server.memory.held) > 0 {
		t.Errorf("still held: %v", server.memory.held)
	}
}

func TestContentCountsWithItsCopies(t *testing.T) {
	const size = memoryPerUser / 64
	r := &request{server: &Server{}, writer: httptest.NewRecorder(), Request: httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size)))}
	if _, err := r.read(size); err != nil || r.reserved < contentCopies*size {
		t.Errorf("%d bytes are reserved for %d: %v", r.reserved, size, err)
	}
}
