package store

import (
	"iter"
	"slices"
	"strings"
	"time"
)

type value struct {
	data    []byte
	expires int64 // Unix milliseconds; 0 is never
}

func (v value) expired(now int64) bool { return v.expires != 0 && v.expires <= now }

// A valueTable holds every keyed value in memory.
type valueTable struct {
	byKey    map[string]value
	size     int64  // of the keys and values
	expiring int    // how many have an expiry
	changes  []byte // operations since the last cut
	stale    bool   // changes were lost with a checkpoint, so the next writes all
}

// Set stores a value under a key until it is deleted or, unless expires is the
// zero time, until then. The store keeps data, which must not change.
func (s *Store) Set(key string, data []byte, expires time.Time) {
	v := value{data: data}
	if !expires.IsZero() {
		v.expires = expires.UnixMilli()
	}
	s.values.set(key, v)
	s.pending.Bytes = appendSetValue(s.pending.Bytes, key, v)
	s.values.changes = appendSetValue(s.values.changes, key, v)
}

// Delete removes a key's value, if it has one.
func (s *Store) Delete(key string) {
	if s.values.delete(key) {
		s.pending.Bytes = appendDeleteValue(s.pending.Bytes, key)
		s.values.changes = appendDeleteValue(s.values.changes, key)
	}
}

// Get returns a key's value, which the caller must not change.
func (s *Store) Get(key string) (data []byte, ok bool) {
	v, ok := s.values.byKey[key]
	if !ok || v.expires != 0 && v.expired(time.Now().UnixMilli()) {
		return nil, false
	}
	return v.data, true
}

// Values yields the keys that have this prefix, sorted, with their values. It
// looks at every key, so it is for start-up and not for each message.
func (s *Store) Values(prefix string) iter.Seq2[string, []byte] {
	var keys []string
	for key := range s.values.byKey {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return func(yield func(string, []byte) bool) {
		for _, key := range keys {
			if data, ok := s.Get(key); ok && !yield(key, data) {
				return
			}
		}
	}
}

func (t *valueTable) set(key string, v value) {
	t.delete(key)
	t.byKey[key] = v
	t.size += int64(len(key) + len(v.data))
	t.expiring += int(bit(v.expires != 0))
}

func (t *valueTable) delete(key string) (existed bool) {
	v, existed := t.byKey[key]
	if existed {
		delete(t.byKey, key)
		t.size -= int64(len(key) + len(v.data))
		t.expiring -= int(bit(v.expires != 0))
	}
	return existed
}

// sweep frees expired values. It looks at a random part of the table, so that
// the lock is held briefly; Get hides those that it has not reached yet.
func (t *valueTable) sweep(now int64) {
	budget := 1 << 15
	for key, v := range t.byKey {
		if budget--; budget < 0 || t.expiring == 0 {
			return
		}
		if v.expired(now) {
			t.delete(key)
		}
	}
}
