package wire

import (
	"encoding/binary"
	"fmt"
	"slices"

	"postern/message"
)

// These functions run once a message. They check each length once, allocate
// nothing, and agree byte for byte with Decode and AppendMethod.

const (
	basicClass = uint32(IDBasicPublish >> 16)
	// A content header is class 2 bytes | weight 2 | body size 8 | properties.
	propertiesOffset = 12
	ackSize          = 4 + 8 + 1
)

var (
	errPublish       = fmt.Errorf("basic.publish: %w", errLength)
	errAck           = fmt.Errorf("basic.ack: %w", errLength)
	errContentHeader = fmt.Errorf("%w: a content header is too short or not of class basic", message.ErrMalformed)
)

// ParsePublish parses a payload whose ID is IDBasicPublish. The address is laid
// out as in [message.Message.Address], and shares the payload's memory.
func ParsePublish(payload []byte) (address []byte, mandatory, immediate bool, err error) {
	const exchange = 4 + 2
	if len(payload) > exchange {
		key, last := exchange+1+int(payload[exchange]), len(payload)-1
		if key < last && key+1+int(payload[key]) == last {
			return payload[exchange:last], payload[last]&1 != 0, payload[last]&2 != 0, nil
		}
	}
	return nil, false, false, errPublish
}

// ParseAck parses a payload whose ID is IDBasicAck.
func ParseAck(payload []byte) (tag uint64, multiple bool, err error) {
	if len(payload) != ackSize {
		return 0, false, errAck
	}
	return binary.BigEndian.Uint64(payload[4:]), payload[12]&1 != 0, nil
}

// ParseContentHeader parses a header frame's payload. The properties share its
// memory and are unchecked until [message.RawProperties.Summarize].
func ParseContentHeader(payload []byte) (bodySize uint64, properties message.RawProperties, err error) {
	if len(payload) < propertiesOffset+2 || uint32(binary.BigEndian.Uint16(payload)) != basicClass {
		return 0, nil, errContentHeader
	}
	return binary.BigEndian.Uint64(payload[4:]), payload[propertiesOffset:], nil
}

// AppendAck appends a basic.ack frame.
func AppendAck(dst []byte, channel uint16, tag uint64, multiple bool) []byte {
	dst, payload := appendFrame(dst, FrameMethod, channel, ackSize)
	binary.BigEndian.PutUint32(payload, uint32(IDBasicAck))
	binary.BigEndian.PutUint64(payload[4:], tag)
	payload[12] = octet(multiple)
	return dst
}

// AppendDeliver appends a basic.deliver frame, which the message's content must follow.
func AppendDeliver(dst []byte, channel uint16, consumerTag string, tag uint64, redelivered bool, m message.Message) []byte {
	address := m.Address()
	dst, payload := appendFrame(dst, FrameMethod, channel, 4+1+len(consumerTag)+8+1+len(address))
	binary.BigEndian.PutUint32(payload, uint32(IDBasicDeliver))
	payload[4] = shortLength(consumerTag)
	payload = payload[5+copy(payload[5:], consumerTag):]
	binary.BigEndian.PutUint64(payload, tag)
	payload[8] = octet(redelivered)
	copy(payload[9:], address)
	return dst
}

// AppendContent appends the header and body frames that follow a publish,
// deliver, get-ok or return. frameMax is at least MinFrameMax. AMQP cannot split
// a header, so one that is larger than frameMax goes out whole.
func AppendContent(dst []byte, channel uint16, m message.Message, frameMax int) []byte {
	body := m.Body()
	dst = appendContentHeader(dst, channel, m.Properties(), len(body))
	for len(body) > 0 {
		var payload []byte
		dst, payload = appendFrame(dst, FrameBody, channel, min(len(body), frameMax-FrameOverhead))
		body = body[copy(payload, body):]
	}
	return dst
}

// LendContent is AppendContent, except that each piece of the body goes to lend,
// with the bytes that it follows.
func LendContent(dst []byte, channel uint16, m message.Message, frameMax int, lend func(dst, piece []byte)) []byte {
	dst = appendContentHeader(dst, channel, m.Properties(), len(m.Body()))
	for piece := range slices.Chunk(m.Body(), frameMax-FrameOverhead) {
		dst = append(dst, make([]byte, FrameOverhead)...)
		putFrameHeader(dst[len(dst)-FrameOverhead:], FrameBody, channel, len(piece))
		dst[len(dst)-1] = frameEnd
		lend(dst[:len(dst)-1], piece)
	}
	return dst
}

func appendContentHeader(dst []byte, channel uint16, properties message.RawProperties, bodySize int) []byte {
	dst, payload := appendFrame(dst, FrameHeader, channel, propertiesOffset+len(properties))
	binary.BigEndian.PutUint32(payload, basicClass<<16)
	binary.BigEndian.PutUint64(payload[4:], uint64(bodySize))
	copy(payload[propertiesOffset:], properties)
	return dst
}

// appendFrame appends a frame whose payload the caller must fill in.
func appendFrame(dst []byte, kind byte, channel uint16, size int) (_, payload []byte) {
	start := len(dst)
	dst = slices.Grow(dst, size+FrameOverhead)[:start+size+FrameOverhead]
	putFrameHeader(dst[start:], kind, channel, size)
	dst[len(dst)-1] = frameEnd
	return dst, dst[start+frameHeaderSize : len(dst)-1]
}

func octet(set bool) byte {
	if set {
		return 1
	}
	return 0
}
