package wire

import "encoding/binary"

const (
	flagReserved   = 0x01
	flagCleanStart = 0x02
	flagWill       = 0x04
	flagsWillQoS   = 0x18
	flagWillRetain = 0x20
	flagPassword   = 0x40
	flagUser       = 0x80
)

// A Connect is a CONNECT packet.
type Connect struct {
	Version        Version
	CleanStart     bool
	KeepAlive      uint16 // seconds
	Properties     Properties
	ClientID       string
	Will           *Publish // with no ID
	User, Password string
}

func (v Version) protocolName() string {
	if v == V31 {
		return "MQIsdp"
	}
	return "MQTT"
}

// Connect decodes a CONNECT. Even with an error, Version is the one to answer
// in, or 0 if the client does not speak MQTT.
func (p Packet) Connect() (c Connect, err error) {
	f := p.open(V311)
	name, version := string(f.text()), Version(f.number(1))
	switch {
	case f.err != nil || p.Type != TypeConnect || name != V31.protocolName() && name != V5.protocolName():
		return c, ProtocolError.Errorf("the first packet is not an MQTT CONNECT")
	case version < V31 || version > V5 || name != version.protocolName():
		return Connect{Version: V311}, UnsupportedVersion.Errorf("%s has no level %d; use MQTT 3.1, 3.1.1 or 5", name, byte(version))
	}
	c.Version, f.version = version, version
	flags := f.number(1)
	switch {
	case flags&flagReserved != 0, flags&flagsWillQoS == flagsWillQoS,
		flags&flagWill == 0 && flags&(flagsWillQoS|flagWillRetain) != 0 && version > V31,
		flags&(flagUser|flagPassword) == flagPassword && version < V5:
		f.fail(MalformedPacket.Errorf("CONNECT has the flags %08b", flags))
	}
	c.CleanStart, c.KeepAlive = flags&flagCleanStart != 0, uint16(f.number(2))
	c.Properties, c.ClientID = f.properties(ofConnect), string(f.text())
	if c.Properties.Has(AuthenticationData) && !c.Properties.Has(AuthenticationMethod) {
		f.fail(ProtocolError.Errorf("there is authentication data, but no method"))
	}
	if flags&flagWill != 0 {
		c.Will = &Publish{QoS: byte(flags & flagsWillQoS >> 3), Retain: flags&flagWillRetain != 0}
		if c.Will.Properties, c.Will.Topic, c.Will.Payload = f.properties(ofWill), f.text(), f.binary(); !isTopic(c.Will.Topic) {
			f.fail(errTopic)
		}
	}
	if flags&flagUser != 0 {
		c.User = string(f.text())
	}
	if flags&flagPassword != 0 {
		c.Password = string(f.binary())
	}
	return c, f.end()
}

// Append appends the packet.
func (c *Connect) Append(dst []byte) []byte {
	flags := flagIf(c.CleanStart, flagCleanStart)
	payload := appendBinary(nil, c.ClientID)
	if w := c.Will; w != nil {
		flags |= flagWill | w.QoS<<3 | flagIf(w.Retain, flagWillRetain)
		payload = appendBinary(appendBinary(w.Properties.appendTo(payload, c.Version), w.Topic), w.Payload)
	}
	if c.User != "" || c.Password != "" {
		flags |= flagUser | flagPassword
		payload = appendBinary(appendBinary(payload, c.User), c.Password)
	}
	body := append(appendBinary(nil, c.Version.protocolName()), byte(c.Version), flags)
	body = c.Properties.appendTo(binary.BigEndian.AppendUint16(body, c.KeepAlive), c.Version)
	return appendPacket(dst, TypeConnect, append(body, payload...))
}

// returnCodes are the refusals that versions before 5 can express.
var returnCodes = map[Reason]byte{
	Success: 0, UnsupportedVersion: 1, ClientIdentifierNotValid: 2,
	ServerUnavailable: 3, UnspecifiedError: 3, QuotaExceeded: 3,
	BadUserNameOrPassword: 4, NotAuthorized: 5,
}

// AppendConnack appends a CONNACK, or nothing if the version has no code for the reason.
func AppendConnack(dst []byte, v Version, sessionPresent bool, reason Reason, properties Properties) []byte {
	code, known := byte(reason), true
	if v < V5 {
		code, known = returnCodes[reason]
	}
	if !known {
		return dst
	}
	return appendPacket(dst, TypeConnack, properties.appendTo([]byte{flagIf(sessionPresent && v > V31, 1), code}, v))
}

// Disconnect decodes a DISCONNECT.
func (p Packet) Disconnect(v Version) (Reason, Properties, error) {
	f := p.open(v)
	reason, properties := f.outcome(ofDisconnect)
	return reason, properties, f.end()
}

// AppendDisconnect appends a server's DISCONNECT, which only version 5 has.
func AppendDisconnect(dst []byte, v Version, reason Reason, properties Properties) []byte {
	if v < V5 {
		return dst
	}
	return appendPacket(dst, TypeDisconnect, properties.appendTo([]byte{byte(reason)}, v))
}
