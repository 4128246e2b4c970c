package mqtt

import (
	"cmp"
	"crypto/rand"
	"math"
	"strings"
	"time"
	"unicode"

	"postern/broker"
	"postern/broker/mqtt/wire"
	"postern/message"
)

const (
	handshakeTimeout = 10 * time.Second
	// maxConnectSize is what a stranger can make the server hold.
	maxConnectSize = 256 << 10
	// receiveMaximum is how many unanswered messages a client of version 5 may send.
	receiveMaximum = 8192
	// maxAliases is how many topic aliases there may be in each direction.
	maxAliases = 64
)

// handshake ends, if it succeeds, with the CONNACK on its way.
func (c *connection) handshake() error {
	request, err := c.readConnect()
	if c.version = request.Version; err != nil {
		return err
	}
	c.out.configure(&request)
	c.keepAlive = time.Duration(request.KeepAlive) * time.Second
	wantsProblems, said := request.Properties.Number(wire.RequestProblemInformation)
	c.wantsProblems = wantsProblems == 1 || !said
	id, err := clientID(&request)
	if err != nil {
		return err
	}
	if err := c.logIn(&request, id); err != nil {
		return err
	}
	record, err := c.recordOf(&request)
	if err != nil {
		return err
	}
	properties := c.connackProperties(&request, id, record.Expiry)
	if len(wire.AppendConnack(nil, c.version, false, wire.Success, properties)) > c.out.maxPacket {
		return wire.PacketTooLarge.Errorf("the client's maximum packet size has no room for a CONNACK")
	}
	if err := c.openSession(id, request.CleanStart, record); err != nil {
		return err
	}
	c.link.Post(func(dst []byte) []byte {
		return c.out.appendRecalled(wire.AppendConnack(dst, c.version, c.resumed, wire.Success, properties))
	})
	c.link.Start(c.out, 0)
	return nil
}

func (c *connection) readConnect() (request wire.Connect, err error) {
	if err := c.link.Socket.SetReadDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return request, err
	}
	for {
		packet, size, err := wire.Cut(c.input.Unparsed(), maxConnectSize)
		if size > 0 {
			c.input.Consume(size)
			return packet.Connect()
		}
		if err == nil {
			err = c.input.Fill(c.link.Socket, maxConnectSize)
		}
		if err != nil {
			return request, err
		}
	}
}

func clientID(request *wire.Connect) (string, error) {
	switch id := request.ClientID; {
	case len(id) > maxClientID || strings.ContainsFunc(id, unicode.IsControl):
		return "", wire.ClientIdentifierNotValid.Errorf("a client id has at most %d bytes, and no control character", maxClientID)
	case id != "":
		return id, nil
	case request.Version == wire.V31 || request.Version == wire.V311 && !request.CleanStart:
		return "", wire.ClientIdentifierNotValid.Errorf("this session needs a client id")
	}
	return rand.Text(), nil
}

func (c *connection) logIn(request *wire.Connect, id string) (err error) {
	if request.Properties.Has(wire.AuthenticationMethod) {
		return wire.BadAuthenticationMethod.Errorf("there is no authentication method; send a user name and a password")
	}
	b := c.server.broker
	client := broker.Client{User: request.User, VHost: "/", Protocol: c.version.String(), ClientID: id,
		Mechanism: "PLAIN", Heartbeat: c.keepAlive, Properties: message.Table{{Name: "client_id", Value: id}}}
	if colon := strings.LastIndexByte(request.User, ':'); colon >= 0 {
		client.VHost, client.User = cmp.Or(request.User[:colon], "/"), request.User[colon+1:]
	}
	if client.User != "" || request.Password != "" {
		err = c.link.Authenticate(b, client.User, request.Password)
	} else {
		client.User, client.Mechanism, err = c.link.AuthenticateUnnamed(b)
	}
	if err != nil {
		c.link.LogRefusal(client.User, client.Mechanism, err)
		return wire.BadUserNameOrPassword.Errorf("the login was refused; the server's log says why")
	}
	connection, err := c.link.Connect(b, client)
	if err != nil {
		return err
	}
	c.user, c.out.clientID = client.User, []byte(id)
	if c.channel, err = connection.OpenChannel(1); err != nil {
		return err
	}
	c.out.channel = c.channel
	return c.channel.SetPrefetch(c.out.window, false)
}

// recordOf checks the will now, while its client can be told.
func (c *connection) recordOf(request *wire.Connect) (record sessionRecord, err error) {
	record.User, record.Expiry = c.user, min(askedExpiry(request), c.server.maxExpiry())
	if request.Will == nil {
		return record, nil
	}
	will, err := c.translate(request.Will)
	if err != nil {
		return record, err
	}
	record.Will = will.Wire()
	record.WillDelay, _ = request.Will.Properties.Number(wire.WillDelay)
	return record, c.channel.CheckPublish(will)
}

func askedExpiry(request *wire.Connect) uint32 {
	if request.Version < wire.V5 && !request.CleanStart {
		return math.MaxUint32
	}
	seconds, _ := request.Properties.Number(wire.SessionExpiry)
	return seconds
}

func (c *connection) connackProperties(request *wire.Connect, id string, expiry uint32) (p wire.Properties) {
	p = p.WithNumber(wire.ReceiveMaximum, receiveMaximum).WithNumber(wire.TopicAliasMaximum, maxAliases).
		WithNumber(wire.MaximumPacketSize, uint32(c.maxPacket))
	if expiry != askedExpiry(request) {
		p = p.WithNumber(wire.SessionExpiry, expiry)
	}
	if request.ClientID == "" {
		p = p.With(wire.Property{ID: wire.AssignedClientIdentifier, Data: []byte(id)})
	}
	return p
}

// openSession leaves a session that it cannot resume as it found it.
func (c *connection) openSession(id string, cleanStart bool, record sessionRecord) error {
	connection := c.link.Session()
	s, err := c.server.realmOf(connection.Annex()).claim(id, c.user, func() {
		connection.Evict(errTakenOver)
		c.link.HangUpSoon()
	})
	if err != nil {
		return err
	}
	c.session = s
	if s.catchUp(); cleanStart || s.User != c.user {
		s.end()
	}
	if c.resumed = s.exists(); c.resumed {
		if err := c.resume(); err != nil {
			return err
		}
	}
	if record.Durable = s.Durable || record.Expiry > 0; record.Durable {
		c.out.group = sessionGroup + id
	}
	s.sessionRecord, c.accepted = record, true
	// This also waits for whatever the last connection left on its way to disk.
	return s.save()
}

// resume takes up the session's records, queue and subscriptions.
func (c *connection) resume() error {
	s := c.session
	values := s.realm.annex.Group(sessionGroup + s.id)
	queue, missing := c.channel.DeclareQueue(broker.QueueSpec{Name: s.queueName(reliableQueue), Passive: true})
	c.recallReceived(values)
	c.out.recallFlights(values, queue.Messages)
	c.out.frontier, _ = s.recordedFrontier(values)
	if missing == nil {
		if err := c.openQueue(reliableQueue); err != nil {
			return err
		}
	}
	return c.resubscribe()
}

// refuse answers a handshake that failed.
func (c *connection) refuse(refusal *wire.Error) {
	reason := refusal.Reason
	switch reason {
	case wire.ServerShuttingDown, wire.AdministrativeAction, wire.SessionTakenOver:
		reason = wire.ServerUnavailable
	}
	if c.version == 0 {
		return
	}
	packet := c.out.explained(refusal.Text, func(properties wire.Properties) []byte {
		return wire.AppendConnack(nil, c.version, false, reason, properties)
	})
	c.link.Reply(func(dst []byte) []byte { return append(dst, packet...) })
}
