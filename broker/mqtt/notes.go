package mqtt

import (
	"encoding/binary"

	"postern/broker/mqtt/wire"
	"postern/message"
)

// notes are what MQTT knows of a message and AMQP's properties cannot say. They
// travel in one annotation, which most messages do without:
//
//	flags, 4-byte expiry, 4-byte identifier, 1-byte length, publisher, properties
type notes struct {
	exactlyOnce bool
	retain      bool
	expiry      uint32 // seconds, if that is more than AMQP allows
	// publisher is its client id, if it had a subscription with No Local.
	publisher []byte
	// properties are those that subscribers must get unaltered.
	properties wire.Properties

	// replayed marks the copy of a retained message for one new subscription,
	// which has this identifier and QoS.
	replayed   bool
	identifier uint32
	qos        byte
}

const (
	notesAnnotation = "mqtt"
	notesFixedSize  = 10

	notedQoS         = 3
	notedExactlyOnce = 4
	notedRetain      = 8
	notedReplayed    = 16
)

func notesOf(m message.Message) notes {
	data := m.Annotations().Bytes(notesAnnotation)
	if data == nil {
		return notes{}
	}
	flags, end := data[0], notesFixedSize+int(data[notesFixedSize-1])
	return notes{
		exactlyOnce: flags&notedExactlyOnce != 0, retain: flags&notedRetain != 0, replayed: flags&notedReplayed != 0, qos: flags & notedQoS,
		expiry: binary.BigEndian.Uint32(data[1:]), identifier: binary.BigEndian.Uint32(data[5:]),
		publisher: data[notesFixedSize:end], properties: data[end:],
	}
}

// appendTo appends the notes as a field of a table, if they say anything.
func (n *notes) appendTo(dst []byte) message.RawTable {
	flags := n.qos | flagIf(n.exactlyOnce, notedExactlyOnce) | flagIf(n.retain, notedRetain) | flagIf(n.replayed, notedReplayed)
	size := notesFixedSize + len(n.publisher) + len(n.properties)
	if flags == 0 && n.expiry == 0 && size == notesFixedSize {
		return dst
	}
	be := binary.BigEndian
	dst = be.AppendUint32(append(append(append(dst, byte(len(notesAnnotation))), notesAnnotation...), 'x'), uint32(size))
	dst = be.AppendUint32(be.AppendUint32(append(dst, flags), n.expiry), n.identifier)
	return append(append(append(dst, byte(len(n.publisher))), n.publisher...), n.properties...)
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}
