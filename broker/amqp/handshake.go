package amqp

import (
	"bytes"
	"cmp"
	"io"
	"runtime"
	"time"

	"postern/broker"
	"postern/broker/amqp/wire"
	"postern/broker/auth"
	"postern/internal/listen"
	"postern/message"
)

// What the server proposes, as RabbitMQ does.
const (
	channelMax       = 2047
	frameMax         = 131072
	heartbeatSeconds = 60

	handshakeFrameMax = 8192
	handshakeTimeout  = 10 * time.Second
)

var serverProperties = message.Table{
	{Name: "product", Value: "Postern"},
	{Name: "platform", Value: "Go " + runtime.Version()},
	{Name: "capabilities", Value: message.Table{
		{Name: "publisher_confirms", Value: true},
		{Name: "exchange_exchange_bindings", Value: true},
		{Name: "basic.nack", Value: true},
		{Name: "consumer_cancel_notify", Value: true},
		{Name: "connection.blocked", Value: true},
		{Name: "consumer_priorities", Value: true},
		{Name: "authentication_failure_close", Value: true},
		{Name: "per_consumer_qos", Value: true},
		{Name: "direct_reply_to", Value: true},
	}},
}

// capabilities are the extensions that a client says it understands.
type capabilities struct {
	cancelNotify, blocked, loginFailureClose bool
}

func capabilitiesOf(clientProperties message.Table) capabilities {
	value, _ := clientProperties.Get("capabilities")
	table, _ := value.(message.Table)
	has := func(name string) bool {
		value, _ := table.Get(name)
		return value == true
	}
	return capabilities{has("consumer_cancel_notify"), has("connection.blocked"), has("authentication_failure_close")}
}

// handshake leads from the protocol header to an open broker connection.
func (c *connection) handshake() error {
	if err := c.socket.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	c.reader.SetMaxFrame(handshakeFrameMax)
	if err := c.readProtocolHeader(); err != nil {
		return err
	}
	var details broker.Details
	user, err := c.logIn(&details)
	if err != nil {
		return err
	}
	if err := c.tune(); err != nil {
		return err
	}
	open, err := expect[*wire.ConnectionOpen](c, "opening")
	if err != nil {
		return err
	}
	details.Heartbeat, details.FrameMax, details.ChannelMax = c.heartbeat, c.out.frameMax, int(c.channelMax)
	client := broker.Client{User: user, VHost: open.VirtualHost, Protocol: "AMQP 0-9-1", Details: details}
	if _, err := c.out.Connect(c.broker, client); err != nil {
		return blame(open, err)
	}
	c.out.reply(0, &wire.ConnectionOpenOK{})
	return nil
}

// readProtocolHeader answers one that it does not know with its own.
func (c *connection) readProtocolHeader() error {
	const header09 = "AMQP\x01\x01\x00\x09" // Some older clients of 0-9-1 send this.
	header := make([]byte, len(wire.ProtocolHeader))
	if _, err := io.ReadFull(c.socket, header); err != nil {
		return err
	}
	if string(header) != wire.ProtocolHeader && string(header) != header09 {
		_, _ = c.socket.Write([]byte(wire.ProtocolHeader))
		return wire.ErrProtocolHeader
	}
	return nil
}

func (c *connection) logIn(details *broker.Details) (user string, err error) {
	mechanisms := "PLAIN AMQPLAIN"
	certified, hasCertificate := listen.CertificateUser(c.socket)
	if hasCertificate {
		mechanisms += " EXTERNAL"
	}
	c.out.reply(0, &wire.ConnectionStart{VersionMinor: 9, ServerProperties: serverProperties, Mechanisms: mechanisms, Locales: "en_US"})
	startOK, err := expect[*wire.ConnectionStartOK](c, "starting")
	if err != nil {
		return "", err
	}
	c.out.capabilities = capabilitiesOf(startOK.ClientProperties)
	details.Mechanism, details.Properties = startOK.Mechanism, startOK.ClientProperties

	b, local := c.broker, listen.IsLocal(c.socket)
	if startOK.Mechanism == "EXTERNAL" && hasCertificate {
		user, err = certified, b.AuthenticateByName(certified, local)
	} else if name, password, ok := credentials(startOK.Mechanism, []byte(startOK.Response)); ok {
		user, err = name, c.out.Authenticate(b, name, password)
	} else {
		err = auth.ErrBadLogin
	}
	if err == nil {
		return user, nil
	}
	c.out.LogRefusal(user, startOK.Mechanism, err)
	if !c.out.capabilities.loginFailureClose {
		return "", err // The specification has the socket closed in silence.
	}
	return "", &exception{cause: broker.AccessRefused.Errorf(
		"Login was refused using authentication mechanism %s. For details see the broker logfile.", startOK.Mechanism)}
}

func credentials(mechanism string, response []byte) (user, password string, ok bool) {
	switch mechanism {
	case "PLAIN": // An identity to act as, which is ignored, then the user and password.
		if fields := bytes.Split(response, []byte{0}); len(fields) == 3 {
			return string(fields[1]), string(fields[2]), true
		}
	case "AMQPLAIN":
		table, _ := message.RawTable(response).Decode()
		login, _ := table.Get("LOGIN")
		secret, _ := table.Get("PASSWORD")
		user, hasUser := login.(string)
		password, hasPassword := secret.(string)
		return user, password, hasUser && hasPassword
	}
	return "", "", false
}

func (c *connection) tune() error {
	c.out.reply(0, &wire.ConnectionTune{ChannelMax: channelMax, FrameMax: frameMax, Heartbeat: heartbeatSeconds})
	tuned, err := expect[*wire.ConnectionTuneOK](c, "tuning")
	if err != nil {
		return err
	}
	// Zero means that the client sets no limit of its own.
	channels, frame := cmp.Or(tuned.ChannelMax, channelMax), cmp.Or(tuned.FrameMax, frameMax)
	switch {
	case channels > channelMax:
		err = broker.NotAllowed.Errorf("negotiated channel_max = %d is higher than the maximum allowed value (%d)", channels, channelMax)
	case frame > frameMax:
		err = broker.NotAllowed.Errorf("negotiated frame_max = %d is higher than the maximum allowed value (%d)", frame, frameMax)
	case frame < wire.MinFrameMax:
		err = broker.NotAllowed.Errorf("negotiated frame_max = %d is lower than the minimum allowed value (%d)", frame, wire.MinFrameMax)
	}
	if err != nil {
		return blame(tuned, err)
	}
	c.channelMax, c.out.frameMax = channels, int(frame)
	c.heartbeat = time.Duration(tuned.Heartbeat) * time.Second
	c.reader.SetMaxFrame(int(frame))
	return nil
}

// expect reads the next method of the handshake.
func expect[M wire.Method](c *connection, state string) (wanted M, _ error) {
	for {
		frame, err := c.nextFrame()
		if err != nil {
			return wanted, err
		}
		if frame.Type == wire.FrameHeartbeat {
			continue
		}
		if frame.Type != wire.FrameMethod || frame.Channel != 0 {
			return wanted, &exception{cause: broker.UnexpectedFrame.Errorf("expected '%v' on channel 0", wanted.ID())}
		}
		if id := wire.PeekID(frame.Payload); id != wanted.ID() {
			return wanted, blameID(id, broker.ChannelError.Errorf("unexpected method in connection state %s", state))
		}
		method, err := wire.Decode(frame.Payload)
		if err != nil {
			return wanted, malformed(err)
		}
		return method.(M), nil
	}
}

// nextFrame is for the handshakes at either end, where nothing is batched.
func (c *connection) nextFrame() (wire.Frame, error) {
	for {
		frame, ok, err := c.reader.Next()
		if ok {
			return frame, nil
		}
		if err != nil {
			return frame, malformed(err)
		}
		if err := c.reader.Fill(); err != nil {
			return frame, err
		}
	}
}
