package wire

import (
	"bytes"
	"encoding/binary"
)

const (
	flagRetain    = 1
	flagDuplicate = 8
)

var errTopic = TopicNameInvalid.Errorf("a topic name is empty or has a wildcard")

// A Publish is a PUBLISH packet.
type Publish struct {
	QoS               byte
	Retain, Duplicate bool
	ID                uint16 // unless QoS is 0
	Topic             []byte // may be empty beside a topic alias
	Properties        Properties
	Payload           []byte
}

// Publish decodes a PUBLISH.
func (p Packet) Publish(v Version, into *Publish) error {
	f := fields{rest: p.Body, version: v}
	into.QoS, into.Retain, into.Duplicate = p.Flags>>1&3, p.Flags&flagRetain != 0, p.Flags&flagDuplicate != 0
	if into.QoS > 2 || into.QoS == 0 && into.Duplicate && v > V31 {
		return MalformedPacket.Errorf("PUBLISH has the flags %04b", p.Flags)
	}
	if into.Topic, into.ID = f.text(), 0; into.QoS > 0 {
		into.ID = f.packetID()
	}
	into.Properties = f.properties(ofPublish)
	into.Payload = f.rest
	switch {
	case f.err != nil || isTopic(into.Topic):
		return f.err
	case len(into.Topic) > 0:
		return errTopic
	case !into.Properties.Has(TopicAlias):
		return ProtocolError.Errorf("PUBLISH has neither a topic name nor an alias")
	}
	return nil
}

func isTopic(topic []byte) bool {
	return len(topic) > 0 && bytes.IndexByte(topic, '+') < 0 && bytes.IndexByte(topic, '#') < 0
}

func (p *Publish) remaining(v Version) int {
	return 2 + len(p.Topic) + 2*int(min(p.QoS, 1)) + p.Properties.size(v) + len(p.Payload)
}

// Size returns how many bytes Append adds.
func (p *Publish) Size(v Version) int {
	remaining := p.remaining(v)
	return 1 + varintSize(remaining) + remaining
}

// Append appends the packet.
func (p *Publish) Append(dst []byte, v Version) []byte {
	first := byte(TypePublish)<<4 | p.QoS<<1 | flagIf(p.Retain, flagRetain) | flagIf(p.Duplicate, flagDuplicate)
	dst = appendBinary(binary.AppendUvarint(append(dst, first), uint64(p.remaining(v))), p.Topic)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.ID)
	}
	return append(p.Properties.appendTo(dst, v), p.Payload...)
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// An Ack is a PUBACK, PUBREC, PUBREL or PUBCOMP.
type Ack struct {
	Type   Type
	Reason Reason
	ID     uint16
}

// Ack decodes an acknowledgement.
func (p Packet) Ack(v Version) (Ack, error) {
	f := p.open(v)
	ack := Ack{Type: p.Type, ID: f.packetID()}
	ack.Reason, _ = f.outcome(ofAck)
	return ack, f.end()
}

// outcome reads a reason and properties, which may be left off from the end.
func (f *fields) outcome(allowed propertySet) (reason Reason, properties Properties) {
	if f.version == V5 && len(f.rest) > 0 {
		if reason = Reason(f.number(1)); len(f.rest) > 0 {
			properties = f.properties(allowed)
		}
	}
	return reason, properties
}

// Append appends the packet. Only version 5 shows the reason.
func (a Ack) Append(dst []byte, v Version) []byte {
	first := byte(a.Type)<<4 | a.Type.flags()
	if a.Reason == Success || v < V5 {
		return append(dst, first, 2, byte(a.ID>>8), byte(a.ID))
	}
	return append(dst, first, 3, byte(a.ID>>8), byte(a.ID), byte(a.Reason))
}
