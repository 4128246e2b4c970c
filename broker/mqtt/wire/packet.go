// Package wire encodes and decodes the packets of MQTT 3.1, 3.1.1 and 5, and
// refuses those that the specifications call malformed. It keeps no session
// state, so it does not know whether a packet makes sense at the time.
//
// What is decoded shares memory with its packet, unless it is a string.
package wire

import (
	"encoding/binary"
	"fmt"
)

// A Version is a protocol level.
type Version byte

// The versions.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

// String returns the name that RabbitMQ's management API gives the version.
func (v Version) String() string {
	return map[Version]string{V31: "MQTT 3-1", V311: "MQTT 3-1-1", V5: "MQTT 5-0"}[v]
}

// A Type is a kind of packet.
type Type byte

// The types of packet.
const (
	TypeConnect Type = 1 + iota
	TypeConnack
	TypePublish
	TypePuback
	TypePubrec
	TypePubrel
	TypePubcomp
	TypeSubscribe
	TypeSuback
	TypeUnsubscribe
	TypeUnsuback
	TypePingreq
	TypePingresp
	TypeDisconnect
	TypeAuth
)

func (t Type) String() string {
	return [...]string{
		"packet type 0", "CONNECT", "CONNACK", "PUBLISH", "PUBACK", "PUBREC", "PUBREL", "PUBCOMP",
		"SUBSCRIBE", "SUBACK", "UNSUBSCRIBE", "UNSUBACK", "PINGREQ", "PINGRESP", "DISCONNECT", "AUTH",
	}[t&0xf]
}

// flags returns what every type but PUBLISH must have in its first byte.
func (t Type) flags() byte {
	if t == TypePubrel || t == TypeSubscribe || t == TypeUnsubscribe {
		return 2
	}
	return 0
}

// MaxRemaining is the most that can follow a packet's fixed header.
const MaxRemaining = 1<<28 - 1

// A Packet is split from its stream, and not yet decoded.
type Packet struct {
	Type  Type
	Flags byte
	Body  []byte
}

// Cut returns the first packet of data and its size. If the size is 0, data
// does not hold all of it yet. A packet that claims to be over maxSize is
// refused at once.
func Cut(data []byte, maxSize int) (p Packet, size int, err error) {
	if len(data) < 2 {
		return p, 0, nil
	}
	remaining, width := cutVarint(data[1:])
	switch size = 1 + width + int(remaining); {
	case width < 0:
		return p, 0, errVarint
	case width > 0 && size > maxSize:
		return p, 0, PacketTooLarge.Errorf("a packet of %d bytes is over the limit of %d", size, maxSize)
	case width == 0 || size > len(data):
		return p, 0, nil
	}
	return Packet{Type(data[0] >> 4), data[0] & 0xf, data[1+width : size : size]}, size, nil
}

// open starts to decode any packet but a PUBLISH.
func (p Packet) open(v Version) fields {
	f, flags := fields{rest: p.Body, version: v}, p.Flags
	if v == V31 && p.Type.flags() != 0 {
		flags &^= flagDuplicate // 3.1 marks these too when it sends them again.
	}
	if flags != p.Type.flags() {
		f.fail(MalformedPacket.Errorf("%v has the reserved flags %04b", p.Type, p.Flags))
	}
	return f
}

// Ping checks a PINGREQ.
func (p Packet) Ping(v Version) error {
	f := p.open(v)
	return f.end()
}

// AppendEmpty appends a packet with no body, such as PINGRESP.
func AppendEmpty(dst []byte, t Type) []byte { return appendHeader(dst, t, 0) }

func appendHeader(dst []byte, t Type, remaining int) []byte {
	return binary.AppendUvarint(append(dst, byte(t)<<4|t.flags()), uint64(remaining))
}

func appendPacket(dst []byte, t Type, body []byte) []byte {
	return append(appendHeader(dst, t, len(body)), body...)
}

// A Reason is a reason code of version 5.
type Reason byte

// The reasons that this server sends or acts on. From 0x80 they are failures.
const (
	Success                  Reason = 0x00
	NoMatchingSubscribers    Reason = 0x10
	NoSubscriptionExisted    Reason = 0x11
	UnspecifiedError         Reason = 0x80
	MalformedPacket          Reason = 0x81
	ProtocolError            Reason = 0x82
	UnsupportedVersion       Reason = 0x84
	ClientIdentifierNotValid Reason = 0x85
	BadUserNameOrPassword    Reason = 0x86
	NotAuthorized            Reason = 0x87
	ServerUnavailable        Reason = 0x88
	ServerShuttingDown       Reason = 0x8B
	BadAuthenticationMethod  Reason = 0x8C
	KeepAliveTimeout         Reason = 0x8D
	SessionTakenOver         Reason = 0x8E
	TopicFilterInvalid       Reason = 0x8F
	TopicNameInvalid         Reason = 0x90
	PacketIdentifierNotFound Reason = 0x92
	ReceiveMaximumExceeded   Reason = 0x93
	TopicAliasInvalid        Reason = 0x94
	PacketTooLarge           Reason = 0x95
	QuotaExceeded            Reason = 0x97
	AdministrativeAction     Reason = 0x98
)

// Failed reports whether the reason is a failure.
func (r Reason) Failed() bool { return r >= UnspecifiedError }

// Errorf returns an error with this reason.
func (r Reason) Errorf(format string, args ...any) *Error {
	return &Error{r, fmt.Sprintf(format, args...)}
}

// An Error is a refusal that a client can be told. Every error of this package is one.
type Error struct {
	Reason Reason
	Text   string
}

func (e *Error) Error() string { return e.Text }
