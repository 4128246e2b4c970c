package mqtt_test

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// This file turns a script's notation into bytes. It owes nothing to the
// server's codec, so that the two check each other.

var packetTypes = strings.Fields("- CONNECT CONNACK PUBLISH PUBACK PUBREC PUBREL PUBCOMP SUBSCRIBE SUBACK UNSUBSCRIBE UNSUBACK PINGREQ PINGRESP DISCONNECT AUTH")

// properties have an id and a width, 'v' for a variable one, or 's' for strings.
var properties = map[string][2]byte{
	"format": {1, 1}, "expiry": {2, 4}, "type": {3, 's'}, "response": {8, 's'}, "correlation": {9, 's'}, "subid": {11, 'v'},
	"session": {17, 4}, "method": {21, 's'}, "data": {22, 's'}, "problems": {23, 1}, "delay": {24, 4}, "info": {25, 1},
	"why": {31, 's'}, "receive": {33, 2}, "aliases": {34, 2}, "alias": {35, 2}, "prop": {38, 's'}, "size": {39, 4},
}

func number(text string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(text, "0"), 0, 64)
	if err != nil {
		panic(err)
	}
	return n
}

// literal reads Go's escapes, "" for nothing, and x*3 for xxx.
func literal(text string) string {
	if unit, count, found := strings.Cut(text, "*"); found && len(unit) == 1 {
		if n, err := strconv.Atoi(count); err == nil {
			return strings.Repeat(unit, n)
		}
	}
	unquoted, err := strconv.Unquote(`"` + strings.Trim(text, `"`) + `"`)
	if err != nil {
		panic(text)
	}
	return unquoted
}

func short(n uint64) []byte    { return []byte{byte(n >> 8), byte(n)} }
func field(text string) []byte { return append(short(uint64(len(literal(text)))), literal(text)...) }
func counted(b []byte) []byte  { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }

func appendProperty(dst []byte, name, value string) []byte {
	id, width := properties[name][0], properties[name][1]
	switch dst = append(dst, id); width {
	case 'v':
		return binary.AppendUvarint(dst, number(value))
	case 's':
		if key, text, isPair := strings.Cut(value, ":"); isPair && name == "prop" {
			return slices.Concat(dst, field(key), field(text))
		}
		return append(dst, field(value)...)
	}
	return append(dst, binary.BigEndian.AppendUint32(nil, uint32(number(value)))[4-width:]...)
}

// A sketch is the words of a packet, sorted by what they are.
type sketch struct {
	version              byte
	plain                []string
	options              map[string]string
	properties, willOnly []byte
}

func sketchOf(version byte, words []string) *sketch {
	s := &sketch{version: version, options: map[string]string{}}
	for _, word := range words {
		name, value, isOption := strings.Cut(word, "=")
		ofWill, isOfWill := strings.CutPrefix(name, "will.")
		switch {
		case word == "":
		case word == "limits":
			s.properties = appendProperty(appendProperty(appendProperty(s.properties, "receive", "8192"), "aliases", "64"), "size", "1172480")
		case word == "keep" && version == 5:
			s.options["dirty"], s.properties = "", appendProperty(s.properties, "session", "3600")
		case word == "keep":
			s.options["dirty"] = ""
		case isOfWill && properties[ofWill][0] != 0:
			s.willOnly = appendProperty(s.willOnly, ofWill, value)
		case properties[name][0] != 0 && (isOption || word == "why"):
			s.properties = appendProperty(s.properties, name, value)
		case isOption || slices.Contains([]string{"dup", "retain", "dirty", "present", "will.retain"}, word):
			s.options[name] = value
		default:
			s.plain = append(s.plain, word)
		}
	}
	return s
}

func (s *sketch) bit(option string, bit byte) byte {
	if _, set := s.options[option]; set {
		return bit
	}
	return 0
}

func (s *sketch) in5(properties []byte) []byte {
	if s.version < 5 {
		return nil
	}
	return counted(properties)
}

func (s *sketch) codes() (codes []byte) {
	for _, word := range s.plain {
		codes = append(codes, byte(number(word)))
	}
	return codes
}

func (s *sketch) connect() []byte {
	o := s.options
	flags := 2 - s.bit("dirty", 2) | s.bit("will", 4) | byte(number(o["will.qos"]))<<3 | s.bit("will.retain", 32) | s.bit("password", 64) | s.bit("user", 128)
	name := cmp.Or(o["protocol"], map[bool]string{true: "MQIsdp", false: "MQTT"}[s.version == 3])
	level := cmp.Or(byte(number(o["level"])), s.version)
	body := slices.Concat(field(name), []byte{level, flags ^ byte(number(o["flip"]))}, short(number(o["alive"])), s.in5(s.properties), field(o["client"]))
	if topic, payload, found := strings.Cut(o["will"], ":"); found {
		body = slices.Concat(body, s.in5(s.willOnly), field(topic), field(payload))
	}
	for _, name := range []string{"user", "password"} {
		if value, given := o[name]; given {
			body = append(body, field(value)...)
		}
	}
	return body
}

func encode(version byte, words []string) []byte {
	if words[0] == "hex" {
		data, _ := hex.DecodeString(strings.Join(words[1:], ""))
		return data
	}
	s, flags := sketchOf(version, words[1:]), byte(0)
	var body []byte
	switch id := short(number(s.options["id"])); words[0] {
	case "CONNECT":
		body = s.connect()
	case "CONNACK":
		body = slices.Concat([]byte{s.bit("present", 1)}, s.codes(), s.in5(s.properties))
	case "PUBLISH":
		if flags = s.bit("dup", 8) | byte(number(s.options["qos"]))<<1 | s.bit("retain", 1); flags&6 == 0 {
			id = nil
		}
		body = slices.Concat(field(s.plain[0]), id, s.in5(s.properties), []byte(literal(s.plain[1])))
	case "PUBACK", "PUBREC", "PUBREL", "PUBCOMP", "DISCONNECT":
		if words[0] != "DISCONNECT" {
			body = id
		}
		if version == 5 {
			if body = append(body, s.codes()...); len(s.properties) > 0 {
				body = append(body, counted(s.properties)...)
			}
		}
	case "SUBSCRIBE", "UNSUBSCRIBE":
		body = slices.Concat(id, s.in5(s.properties))
		for i, word := range s.plain {
			if words[0] == "SUBSCRIBE" && i%2 == 1 {
				body = append(body, byte(number(word)))
			} else {
				body = append(body, field(word)...)
			}
		}
	case "SUBACK", "UNSUBACK":
		if body = slices.Concat(id, s.in5(s.properties)); version == 5 || words[0] == "SUBACK" {
			body = append(body, s.codes()...)
		}
	}
	if words[0] == "PUBREL" || strings.HasSuffix(words[0], "SUBSCRIBE") {
		flags = 2
	}
	if forced, given := s.options["flags"]; given {
		flags = byte(number(forced))
	}
	return append([]byte{byte(slices.Index(packetTypes, words[0]))<<4 | flags}, counted(body)...)
}

// withoutText empties a reason string, so that scripts need not quote it.
func withoutText(version byte, packet []byte) []byte {
	if version < 5 || packet == nil {
		return packet
	}
	_, width := binary.Uvarint(packet[1:])
	body := packet[1+width:]
	at := map[string]int{"CONNACK": 2, "SUBACK": 2, "UNSUBACK": 2, "DISCONNECT": 1}[packetTypes[packet[0]>>4]]
	if at == 0 {
		return packet
	}
	size, width := binary.Uvarint(body[at:])
	if size == 0 || body[at+width] != properties["why"][0] {
		return packet
	}
	return append(packet[:1:1], counted(slices.Concat(body[:at], counted(appendProperty(nil, "why", "")), body[at+width+int(size):]))...)
}
