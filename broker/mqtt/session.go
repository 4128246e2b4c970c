package mqtt

import (
	"encoding/json"
	"strings"
	"time"

	"postern/broker"
	"postern/message"
)

// A session is what the server keeps for one client id. What is in flight is not
// here but in the annex alone, where each connection finds it.
type session struct {
	realm *realm
	id    string

	// These are guarded by the realm's sessionsMu.
	owner  string
	holder *tenure
	timer  *time.Timer

	// The rest belongs to the holder.
	sessionRecord
	subscriptions map[string]*subscription // by filter
	stored        bool                     // the annex has a record of it
}

// A sessionRecord is zero before a session starts and after it ends.
type sessionRecord struct {
	User string `json:"user"`
	// Durable is set if the session was begun to outlast its connection.
	Durable bool `json:"durable,omitzero"`
	// Left is when its client did, or zero while that is connected.
	Left time.Time `json:"left,omitzero"`
	// Expiry and WillDelay count seconds from then.
	Expiry    uint32 `json:"expiry,omitzero"`
	WillDelay uint32 `json:"will_delay,omitzero"`
	Will      []byte `json:"will,omitempty"` // a message
}

// loadSession takes a client who was connected at a crash to have left now.
func loadSession(r *realm, id string, values map[string][]byte) *session {
	s := &session{realm: r, id: id, stored: true, subscriptions: map[string]*subscription{}}
	r.report("read the record of an MQTT session", json.Unmarshal(values[recordKey], &s.sessionRecord))
	if s.owner = s.User; s.Left.IsZero() {
		s.Left = time.Now()
	}
	for key, data := range values {
		if filter, found := strings.CutPrefix(key, filterKey); found {
			s.add(decodeSubscription(filter, data))
		}
	}
	return s
}

func (s *session) exists() bool { return s.User != "" }

func (s *session) value(key string, data []byte) broker.Value {
	return broker.Value{Group: sessionGroup + s.id, Key: key, Data: data}
}

func (s *session) record() broker.Value {
	data, _ := json.Marshal(s.sessionRecord) // It has only plain fields.
	return s.value(recordKey, data)
}

// save returns when the record and any other changes are durable, if they are of
// any use after a restart.
func (s *session) save(changes ...broker.Value) error {
	if s.stored = s.stored || s.Durable || s.Will != nil; !s.stored {
		return nil
	}
	return s.realm.annex.Save(append(changes, s.record())...)
}

// leave notes that the client is gone.
func (s *session) leave(changes ...broker.Value) {
	if s.Left = time.Now(); s.Expiry > 0 {
		s.realm.report("save an MQTT session", s.save(changes...))
	}
}

func (s *session) after(seconds uint32) time.Time {
	return s.Left.Add(time.Duration(seconds) * time.Second)
}

// nextDue returns when there is next something for catchUp to do.
func (s *session) nextDue() time.Time {
	expiry := min(s.Expiry, s.realm.maxExpiry())
	if s.Will != nil {
		return s.after(min(s.WillDelay, expiry))
	}
	return s.after(expiry)
}

// catchUp publishes the will and ends the session, if their times have come.
func (s *session) catchUp() {
	if s.Will != nil && !time.Now().Before(s.nextDue()) {
		s.publishWill()
	}
	if !time.Now().Before(s.nextDue()) {
		s.end()
	}
}

// publishWill removes the will in the same step, so a crash cannot repeat it.
func (s *session) publishWill() {
	will, err := message.FromWire(s.Will)
	s.Will = nil
	s.realm.act("publish an MQTT client's will", func(ch *broker.Channel) error {
		if err != nil {
			return err
		}
		ch.Set(s.record())
		flush := func() error {
			_, err := ch.Flush()
			return err
		}
		if err := ch.PublishOnce(will, false, nil); err != nil {
			return err
		}
		if !notesOf(will).retain {
			return flush()
		}
		s.realm.retained.Lock()
		defer s.realm.retained.Unlock()
		return s.realm.retained.keep(ch, will, flush)
	})
}

// end deletes the record last, so that after a crash it is all done again.
func (s *session) end() {
	if s.Will != nil {
		s.publishWill()
	}
	if s.Durable {
		s.realm.act("delete an MQTT session's queue", func(ch *broker.Channel) error {
			_, err := ch.DeleteQueue(s.queueName(reliableQueue), false, false)
			return err
		})
	}
	if s.stored {
		s.realm.report("delete an MQTT session", s.realm.annex.Save(s.value("", nil)))
	}
	for _, sub := range s.subscriptions {
		s.remove(sub)
	}
	s.sessionRecord, s.subscriptions, s.stored = sessionRecord{}, nil, false
}

// add replaces any subscription with the same filter.
func (s *session) add(sub *subscription) {
	if s.subscriptions == nil {
		s.subscriptions = map[string]*subscription{}
	}
	if sub.share != "" && s.subscriptions[sub.filter] == nil {
		s.realm.joinShare(sub.share)
	}
	s.subscriptions[sub.filter] = sub
}

func (s *session) remove(sub *subscription) {
	if delete(s.subscriptions, sub.filter); sub.share != "" {
		s.realm.leaveShare(sub.share)
	}
}
