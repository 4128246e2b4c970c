package wire

import (
	"encoding/binary"
	"iter"
)

// A PropertyID names a property of version 5.
type PropertyID byte

// The properties that a client may send, and those that this server does.
const (
	PayloadFormat              PropertyID = 0x01
	MessageExpiry              PropertyID = 0x02
	ContentType                PropertyID = 0x03
	ResponseTopic              PropertyID = 0x08
	CorrelationData            PropertyID = 0x09
	SubscriptionIdentifier     PropertyID = 0x0B
	SessionExpiry              PropertyID = 0x11
	AssignedClientIdentifier   PropertyID = 0x12
	AuthenticationMethod       PropertyID = 0x15
	AuthenticationData         PropertyID = 0x16
	RequestProblemInformation  PropertyID = 0x17
	WillDelay                  PropertyID = 0x18
	RequestResponseInformation PropertyID = 0x19
	ServerReference            PropertyID = 0x1C
	ReasonString               PropertyID = 0x1F
	ReceiveMaximum             PropertyID = 0x21
	TopicAliasMaximum          PropertyID = 0x22
	TopicAlias                 PropertyID = 0x23
	UserProperty               PropertyID = 0x26
	MaximumPacketSize          PropertyID = 0x27
)

// A layout is how a property's value is written. Up to fourBytes it is the width.
type layout byte

const (
	flag       layout = 1
	twoBytes   layout = 2
	fourBytes  layout = 4
	varint     layout = 5
	text       layout = 6
	binaryData layout = 7
	textPair   layout = 8
)

var layouts = [256]layout{
	PayloadFormat: flag, RequestProblemInformation: flag, RequestResponseInformation: flag,
	ReceiveMaximum: twoBytes, TopicAliasMaximum: twoBytes, TopicAlias: twoBytes,
	MessageExpiry: fourBytes, SessionExpiry: fourBytes, WillDelay: fourBytes, MaximumPacketSize: fourBytes,
	SubscriptionIdentifier: varint,
	ContentType:            text, ResponseTopic: text, AssignedClientIdentifier: text,
	AuthenticationMethod: text, ServerReference: text, ReasonString: text,
	CorrelationData: binaryData, AuthenticationData: binaryData,
	UserProperty: textPair,
}

// A propertySet has a bit for each property. User properties are allowed anywhere.
type propertySet uint64

const (
	ofMessage = 1<<PayloadFormat | 1<<MessageExpiry | 1<<ContentType | 1<<ResponseTopic | 1<<CorrelationData
	ofPublish = ofMessage | 1<<TopicAlias | 1<<SubscriptionIdentifier
	ofWill    = ofMessage | 1<<WillDelay
	ofConnect = 1<<SessionExpiry | 1<<ReceiveMaximum | 1<<MaximumPacketSize | 1<<TopicAliasMaximum |
		1<<RequestResponseInformation | 1<<RequestProblemInformation | 1<<AuthenticationMethod | 1<<AuthenticationData
	ofSubscribe  = 1 << SubscriptionIdentifier
	ofAck        = 1 << ReasonString
	ofDisconnect = 1<<SessionExpiry | 1<<ReasonString | 1<<ServerReference

	neverZero = 1<<SubscriptionIdentifier | 1<<ReceiveMaximum | 1<<MaximumPacketSize
)

func (s propertySet) has(id PropertyID) bool { return s>>id&1 != 0 }

// A Property has a Number or Data, and a user property a Name too.
type Property struct {
	ID         PropertyID
	Number     uint32
	Name, Data []byte
}

// Properties are properties in wire form, with no length before them.
type Properties []byte

// All yields the properties in order.
func (p Properties) All() iter.Seq[Property] {
	return func(yield func(Property) bool) {
		for f := (fields{rest: p}); len(f.rest) > 0; {
			if property := f.property(); f.err != nil || !yield(property) {
				return
			}
		}
	}
}

// Number returns the value of a numeric property.
func (p Properties) Number(id PropertyID) (n uint32, present bool) {
	for property := range p.All() {
		if property.ID == id {
			return property.Number, true
		}
	}
	return 0, false
}

// Has reports whether a property is present.
func (p Properties) Has(id PropertyID) bool {
	_, present := p.Number(id)
	return present
}

// With appends a property, whose value must fit its type.
func (p Properties) With(property Property) Properties {
	p = append(p, byte(property.ID))
	switch layouts[property.ID] {
	case flag:
		return append(p, byte(property.Number))
	case twoBytes:
		return binary.BigEndian.AppendUint16(p, uint16(property.Number))
	case fourBytes:
		return binary.BigEndian.AppendUint32(p, property.Number)
	case varint:
		return binary.AppendUvarint(p, uint64(property.Number))
	case textPair:
		p = appendBinary(p, property.Name)
	}
	return appendBinary(p, property.Data)
}

// WithNumber appends a numeric property.
func (p Properties) WithNumber(id PropertyID, n uint32) Properties {
	return p.With(Property{ID: id, Number: n})
}

func (f *fields) property() (p Property) {
	p.ID = PropertyID(f.number(1))
	switch l := layouts[p.ID]; l {
	case flag, twoBytes, fourBytes:
		p.Number = f.number(uint32(l))
	case varint:
		p.Number = f.varint()
	case text:
		p.Data = f.text()
	case binaryData:
		p.Data = f.binary()
	case textPair:
		p.Name, p.Data = f.text(), f.text()
	default:
		f.fail(MalformedPacket.Errorf("there is no property 0x%02X for a client to send", p.ID))
	}
	return p
}

// properties reads and checks the properties, if the version has any.
func (f *fields) properties(allowed propertySet) Properties {
	if f.version < V5 {
		return nil
	}
	all := f.take(f.varint())
	list := fields{rest: all}
	for seen := propertySet(0); len(list.rest) > 0; {
		p := list.property()
		switch {
		case list.err != nil:
		case !(allowed | 1<<UserProperty).has(p.ID):
			list.fail(MalformedPacket.Errorf("the property 0x%02X does not belong in this packet", p.ID))
		case seen.has(p.ID):
			list.fail(ProtocolError.Errorf("the property 0x%02X is there twice", p.ID))
		case p.Number == 0 && propertySet(neverZero).has(p.ID), p.Number > 1 && layouts[p.ID] == flag:
			list.fail(ProtocolError.Errorf("the property 0x%02X cannot be %d", p.ID, p.Number))
		case p.ID == ResponseTopic && !isTopic(p.Data):
			list.fail(ProtocolError.Errorf("the response topic is empty or has a wildcard"))
		}
		if p.ID != UserProperty && (p.ID != SubscriptionIdentifier || allowed != ofPublish) {
			seen |= 1 << p.ID
		}
	}
	if list.err != nil {
		f.fail(list.err)
	}
	return all
}

func (p Properties) size(v Version) int {
	if v < V5 {
		return 0
	}
	return varintSize(len(p)) + len(p)
}

func (p Properties) appendTo(dst []byte, v Version) []byte {
	if v < V5 {
		return dst
	}
	return append(binary.AppendUvarint(dst, uint64(len(p))), p...)
}
