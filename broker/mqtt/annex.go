package mqtt

import (
	"strconv"
	"strings"
)

// What a vhost's annex holds for MQTT:
//
//	group             key                  data
//	mqtt retained     routing key          8-byte time, then the message
//	mqtt shares       queue name           nothing
//	mqtt session ID   session              a sessionRecord, in JSON
//	                  filter FILTER        options, then a 4-byte subscription identifier
//	                  received PACKET-ID   nothing; a QoS 2 message came, and no PUBREL yet
//	                  sent PACKET-ID       8-byte serial; until its PUBREC, a QoS 2 PUBLISH and perhaps a 4-byte place
//	                  frontier             two 4-byte sequence numbers: the limit and begun of a [frontier]
const (
	retainedGroup = "mqtt retained"
	sharesGroup   = "mqtt shares"
	sessionGroup  = "mqtt session "

	recordKey   = "session"
	frontierKey = "frontier"
	filterKey   = "filter "
	receivedKey = "received "
	sentKey     = "sent "
)

// nothing is the data of a value that only has to be there.
var nothing = []byte{}

func packetKey(prefix string, id uint16) string { return prefix + strconv.Itoa(int(id)) }

func packetIDOf(prefix, key string) (id uint16, found bool) {
	digits, found := strings.CutPrefix(key, prefix)
	if !found {
		return 0, false
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	return uint16(number), err == nil
}
