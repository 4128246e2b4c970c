package management

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"postern/broker/auth"
)

const (
	sessionLifetime = 8 * time.Hour
	// sessionsPerUser bounds them all, and lets nobody push out another's.
	sessionsPerUser = 32
)

type session struct {
	user, passwordHash string
	expires            time.Time
}

// A sessionKey is a hash, so that the time of a lookup says nothing of a token.
type sessionKey [sha256.Size]byte

func keyOf(token string) sessionKey { return sha256.Sum256([]byte(token)) }

// sessions are kept in memory only. The zero value is ready.
type sessions struct {
	mutex sync.Mutex
	byKey map[sessionKey]session // guarded by mutex
}

// start returns the token of a new session.
func (s *sessions) start(user auth.User) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byKey == nil {
		s.byKey = map[sessionKey]session{}
	}
	var oldest sessionKey
	held, now := 0, time.Now()
	for key, each := range s.byKey {
		switch {
		case !now.Before(each.expires):
			delete(s.byKey, key)
		case each.user == user.Name:
			if held++; held == 1 || each.expires.Before(s.byKey[oldest].expires) {
				oldest = key
			}
		}
	}
	if held >= sessionsPerUser {
		delete(s.byKey, oldest)
	}
	token := rand.Text()
	s.byKey[keyOf(token)] = session{user.Name, user.PasswordHash, now.Add(sessionLifetime)}
	return token
}

func (s *sessions) find(token string) (session, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := s.byKey[keyOf(token)]
	return found, time.Now().Before(found.expires)
}

func (s *sessions) end(token string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.byKey, keyOf(token))
}

// endAllOf keeps a user's sessions from coming back with an old password hash.
func (s *sessions) endAllOf(user string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.byKey, func(_ sessionKey, each session) bool { return each.user == user })
}
