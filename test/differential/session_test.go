//go:build integration

package differential

import (
	"cmp"
	"maps"
	"slices"

	"postern/broker/amqp/wire"
)

// Connections 0 and 1 are the owner's.
const (
	limitedConnection = 2
	censusConnection  = 3

	firstCensusChannel = 10
)

// A session plays steps on one server. Only one goroutine reads, so what it has
// seen when a barrier returns is well defined.
type session struct {
	realm    *realm
	address  string
	sockets  [censusConnection + 1]*socket
	channels map[place]*channel
	names    aliases
	answers  []answer // to the current step
	err      error
}

type channel struct {
	asking bool    // it waits for a reply
	own    bool    // the question is the session's, not the script's
	reply  command // to the session's last question

	confirming  bool
	published   uint64
	unconfirmed []uint64

	tags []uint64 // the server's delivery tags, in the order in which scripts number them
}

func newSession(r *realm, address string) *session {
	return &session{realm: r, address: address, channels: map[place]*channel{}}
}

// open returns a channel, opening it if need be. Channel 0 is the connection.
func (s *session) open(p place) *channel {
	if s.sockets[p.connection] == nil {
		user := s.realm.owner
		if p.connection == limitedConnection {
			user = s.realm.limited
		}
		s.sockets[p.connection] = dial(s.address)
		s.sockets[p.connection].logIn(user, s.realm.password, s.realm.vhost)
	}
	ch := s.channels[p]
	if ch == nil {
		ch = &channel{}
		if s.channels[p] = ch; p.channel != 0 {
			s.ask(p, &wire.ChannelOpen{})
			s.await(p)
		}
	}
	return ch
}

// ask sends a question of the session's own.
func (s *session) ask(p place, m wire.Method) *channel {
	ch := s.open(p)
	ch.asking, ch.own = true, true
	if socket := s.sockets[p.connection]; socket != nil {
		socket.send(p.channel, s.names.expand(command{method: m}))
	}
	return ch
}

// await returns when these channels have their replies and confirms, or are closed.
func (s *session) await(places ...place) {
	for _, socket := range s.sockets {
		if socket != nil {
			socket.flush()
		}
	}
	for _, p := range places {
		for ch := s.channels[p]; ch != nil && s.err == nil && (ch.asking || len(ch.unconfirmed) > 0); ch = s.channels[p] {
			s.receive(p.connection)
		}
	}
}

// play returns once the step's channel has dealt with it.
func (s *session) play(st step) {
	s.answers = nil
	ch := s.open(st.place)
	for _, c := range st.commands {
		c = s.names.expand(c)
		if tag := field(c.method, "DeliveryTag"); tag.IsValid() && tag.Uint()-1 < uint64(len(ch.tags)) {
			tag.SetUint(ch.tags[tag.Uint()-1])
		}
		switch c.method.(type) {
		case *wire.ConfirmSelect:
			ch.confirming = true
		case *wire.BasicPublish:
			if ch.confirming {
				ch.published++
				ch.unconfirmed = append(ch.unconfirmed, ch.published)
			}
		}
		s.sockets[st.connection].send(st.channel, c)
		ch.asking, ch.own = wantsReply(c.method), false
	}
	asked := ch.asking
	if s.await(st.place); !asked && s.channels[st.place] != nil {
		s.barrier(st.place)
	}
}

// barrier returns when the channels have passed on all that they were given.
// The question has no effect, and waits its turn like any other.
func (s *session) barrier(places ...place) {
	for _, p := range places {
		s.ask(p, &wire.AccessRequest{})
	}
	s.await(places...)
}

func (s *session) scriptedPlaces() []place {
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.channels)), func(p place) bool {
		return p.channel == 0 || p.channel >= firstCensusChannel
	})
}

// census sends passive declarations, and returns the replies. They show each
// queue's state, and are a barrier for the queues too.
func (s *session) census(probes []step) (replies []answer) {
	var places []place
	var channels []*channel
	for _, probe := range probes {
		places, channels = append(places, probe.place), append(channels, s.ask(probe.place, probe.commands[0].method))
	}
	s.await(places...)
	for i, ch := range channels {
		if ch.reply.method != nil {
			replies = append(replies, answer{places[i], ch.reply})
		}
	}
	return replies
}

func (s *session) receive(connection int) {
	socket := s.sockets[connection]
	number, c := socket.receive()
	if s.err = cmp.Or(s.err, socket.err); s.err != nil {
		return
	}
	s.names.abbreviate(&c)
	a := answer{place{connection, number}, c}
	ch := cmp.Or(s.channels[a.place], &channel{})
	switch m := c.method.(type) {
	case *wire.ConnectionClose:
		socket.send(0, command{method: &wire.ConnectionCloseOK{}})
		s.hangUp(connection)
	case *wire.ConnectionCloseOK:
		s.hangUp(connection)
	case *wire.ChannelClose:
		socket.send(number, command{method: &wire.ChannelCloseOK{}})
		socket.flush()
		delete(s.channels, a.place)
	case *wire.ChannelCloseOK:
		delete(s.channels, a.place)
	case *wire.BasicAck:
		s.confirm(ch, a, m.DeliveryTag, m.Multiple)
		return
	case *wire.BasicNack:
		m.Requeue = false // The specification gives it no meaning in this direction.
		s.confirm(ch, a, m.DeliveryTag, m.Multiple)
		return
	}
	id := c.method.ID()
	if own := ch.asking && ch.own; own && (number >= firstCensusChannel || id == wire.IDAccessRequestOK || id == wire.IDChannelOpenOK) {
		ch.reply = c
	} else {
		s.answers = append(s.answers, a)
	}
	ch.asking = ch.asking && isUnasked(c.method)
}

// confirm notes one answer for each message, since how confirms are joined
// depends on timing. One that confirms nothing is noted as it is.
func (s *session) confirm(ch *channel, a answer, tag uint64, multiple bool) {
	if !slices.Contains(ch.unconfirmed, tag) {
		s.answers = append(s.answers, a)
	}
	ch.unconfirmed = slices.DeleteFunc(ch.unconfirmed, func(waiting uint64) bool {
		covered := waiting == tag || multiple && waiting < tag
		if covered {
			a.method = clone(a.method)
			field(a.method, "DeliveryTag").SetUint(waiting)
			field(a.method, "Multiple").SetBool(false)
			s.answers = append(s.answers, a)
		}
		return covered
	})
}

func (s *session) hangUp(connection int) {
	if socket := s.sockets[connection]; socket != nil {
		socket.flush()
		socket.hangUp()
	}
	s.sockets[connection] = nil
	maps.DeleteFunc(s.channels, func(p place, _ *channel) bool { return p.connection == connection })
}

func (s *session) close() {
	for connection, socket := range s.sockets {
		if socket != nil {
			s.play(step{place{connection, 0}, []command{{method: &wire.ConnectionClose{}}}})
			s.hangUp(connection)
		}
	}
}
