//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"postern/broker/amqp/wire"
	mqtt "postern/broker/mqtt/wire"
	"postern/message"
)

// A client sends all of its side at once, without waiting for the answers. One that
// never reads first gives itself a backlog, which must stay in its queue.
const backlogMessages, messageSize = 200, 100 << 10

// A transport wraps the first bytes of a connection, and later ones.
type transport struct{ first, later func(...[]byte) []byte }

var overTCP = transport{slices.Concat[[]byte], slices.Concat[[]byte]}

const upgrade = "GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

// frameHead begins a binary WebSocket frame, with a mask that changes nothing.
func frameHead(size int) []byte {
	const binaryFrame, longLength = 0x82, 0xff
	return append(binary.BigEndian.AppendUint64([]byte{binaryFrame, longLength}, uint64(size)), 0, 0, 0, 0)
}

func rudeOverWebSocket(rudeTo func(transport) []behaviour) []behaviour {
	const closingFrame = "\x88\x02\x03\xe8"
	later := func(pieces ...[]byte) []byte {
		data := slices.Concat(pieces...)
		return append(frameHead(len(data)), data...)
	}
	first := func(pieces ...[]byte) []byte { return append([]byte(upgrade), later(pieces...)...) }
	return slices.Concat(rudeToHTTP(), []behaviour{
		sends("a WebSocket length that lies", slices.Concat([]byte(upgrade), frameHead(1<<62), make([]byte, 1024)), says("Closed", closingFrame)),
	}, rudeTo(transport{first, later}))
}

// rudeWithMessages is for any of the broker's protocols. A WebSocket's own head
// comes at once, so that it is the message that trickles.
func rudeWithMessages(over transport, login []byte, publish func(size int) []byte) []behaviour {
	const slowBytes = 100
	split := func(data []byte) (fast, slow []byte) {
		return data[:len(data)-slowBytes], data[len(data)-slowBytes:]
	}
	opening, slowLogin := split(over.first(login))
	loggedIn, slowMessage := split(slices.Concat(over.first(login), over.later(publish(slowBytes))))
	whole := over.first(login, publish(16<<20))
	return []behaviour{
		trickles("the login", opening, slowLogin, loginTimeout),
		trickles("a message", loggedIn, slowMessage, brokerStallTimeout),
		hoards(largeName, largeClients, whole[:largeSize]),
		silent,
	}
}

// padding makes a login long enough to trickle.
var padding = string(filler(100))

func rudeToAMQP() []behaviour {
	const frameMax = 128 << 10
	on := func(channel uint16, methods ...wire.Method) (frames []byte) {
		for _, m := range methods {
			frames = wire.AppendMethod(frames, channel, m)
		}
		return frames
	}
	logIn := func(user, password string) []byte {
		capabilities := message.Table{{Name: "authentication_failure_close", Value: true}}
		return slices.Concat([]byte(wire.ProtocolHeader), on(0, &wire.ConnectionStartOK{
			Mechanism: "PLAIN", Response: "\x00" + user + "\x00" + password, Locale: padding,
			ClientProperties: message.Table{{Name: "capabilities", Value: capabilities}},
		}))
	}
	login := slices.Concat(logIn("guest", "guest"), on(0, &wire.ConnectionTuneOK{}, &wire.ConnectionOpen{VirtualHost: "/"}), on(1, &wire.ChannelOpen{}))
	publishTo := func(exchange, key string, properties []byte, size int) []byte {
		m := message.New(message.Parts{Properties: properties, Body: filler(size)})
		return wire.AppendContent(on(1, &wire.BasicPublish{Exchange: exchange, RoutingKey: key, Mandatory: true}), 1, m, frameMax)
	}
	plain := []byte{0, 0}
	publish := func(size int) []byte { return publishTo("", "rude", plain, size) }
	lie := publish(0)
	binary.BigEndian.PutUint64(lie[len(lie)-len(plain)-9:], 1<<40)
	return append(rudeWithMessages(overTCP, login, publish),
		neverReads(1, slices.Concat(login, on(1, &wire.QueueDeclare{Queue: "unread", Exclusive: true}),
			bytes.Repeat(publishTo("", "unread", plain, messageSize), backlogMessages), on(1, &wire.BasicConsume{Queue: "unread"})),
			bytes.Repeat(on(1, &wire.BasicQos{}), 1000), brokerWriteTimeout),
		sends("a frame length that lies", slices.Concat(login, []byte{wire.FrameMethod, 0, 1, 255, 255, 255, 255}), says("501", "frame too large")),
		sends("a body length that lies", slices.Concat(login, lie), says("406", "larger than configured max size")),
		sends("deep nesting", slices.Concat(login, publishTo("", "rude", deepProperties(5000), 1)), says("501", "32 deep")),
		amongHashes(slices.Concat(login, publishTo("amq.topic", longKey, plain, 1)), says("Returned", "NO_ROUTE")),
		guesses(logIn, says("403", "ACCESS_REFUSED")),
		goesOn("an endless transaction", slices.Concat(login, on(1, &wire.TxSelect{})), publish(messageSize), says("406", "commit sooner")),
	)
}

// deepProperties has a header of arrays within arrays, which no encoder of ours would write.
func deepProperties(depth int) []byte {
	const hasHeaders, arrayHead, name = 0x20, 5, "\x01a"
	data := binary.BigEndian.AppendUint32([]byte{hasHeaders, 0}, uint32(len(name)+depth*arrayHead))
	for data = append(data, name...); depth > 0; depth-- {
		data = binary.BigEndian.AppendUint32(append(data, 'A'), uint32((depth-1)*arrayHead))
	}
	return data
}

func rudeToMQTT(over transport) []behaviour {
	logIn := func(user, password string) []byte {
		return (&mqtt.Connect{Version: mqtt.V5, CleanStart: true, User: user, Password: password,
			Properties: mqtt.Properties{}.With(mqtt.Property{ID: mqtt.UserProperty, Name: []byte("padding"), Data: []byte(padding)}),
		}).Append(nil)
	}
	login := logIn("guest", "guest")
	publishTo := func(topic string, size int) []byte {
		return (&mqtt.Publish{Topic: []byte(topic), QoS: 1, ID: 1, Payload: filler(size)}).Append(nil, mqtt.V5)
	}
	publish := func(size int) []byte { return publishTo("rude", size) }
	subscribe := func(filter string) []byte { return mqtt.AppendSubscribe(nil, mqtt.V5, 1, filter, 0) }
	const connectSize = 250 << 10
	return append(rudeWithMessages(over, login, publish),
		neverReads(1, over.first(login, subscribe("unread"), bytes.Repeat(publishTo("unread", messageSize), backlogMessages)),
			over.later(bytes.Repeat(mqtt.AppendEmpty(nil, mqtt.TypePingreq), 10_000)), brokerWriteTimeout),
		hoards("2,500 send 250 KiB of CONNECT, and stop", 2500, over.first(binary.AppendUvarint([]byte{0x10}, connectSize+1), filler(connectSize))),
		sends("a length that lies", over.first(login, []byte{0x30, 255, 255, 255, 127}), says("0x95", "the limit")),
		amongHashes(over.first(login, publishTo(strings.ReplaceAll(longKey, ".", "/"), 1), subscribe(strings.Repeat("#/", 100)+"#")), says("0x8F", "not a topic filter")),
		guesses(func(user, password string) []byte { return over.first(logIn(user, password)) }, says("0x86", "login was refused")),
	)
}

func rudeToSTOMP(over transport) []behaviour {
	frame := func(body []byte, lines ...string) []byte {
		return slices.Concat([]byte(strings.Join(lines, "\n")+"\n\n"), body, []byte{0})
	}
	logIn := func(user, password string) []byte {
		return frame(nil, "CONNECT", "accept-version:1.2", "login:"+user, "passcode:"+password, "padding:"+padding)
	}
	login := logIn("guest", "guest")
	publish := func(size int) []byte { return frame(filler(size), "SEND", "destination:/topic/rude") }
	return append(rudeWithMessages(over, login, publish),
		neverReads(1, over.first(login, frame(nil, "SUBSCRIBE", "id:0", "destination:/topic/unread.stomp"),
			bytes.Repeat(frame(filler(messageSize), "SEND", "destination:/topic/unread.stomp"), backlogMessages)),
			over.later(bytes.Repeat(frame(nil, "BEGIN", "transaction:t", "receipt:"+padding), 100)), brokerWriteTimeout),
		hoards("10,000 send 60 KiB of CONNECT, and stop", 10_000, over.first([]byte("CONNECT\nlong:"), filler(60<<10))),
		sends("a length that lies", over.first(login, frame(nil, "SEND", "destination:/topic/rude", "content-length:1099511627776")), says("ERROR", "Frame too large")),
		amongHashes(over.first(login, frame(nil, "SUBSCRIBE", "id:0", "destination:/topic/"+patterns[1]),
			frame(nil, "SEND", "destination:/topic/"+longKey, "receipt:routed")), says("RECEIPT", "receipt-id:routed")),
		guesses(func(user, password string) []byte { return over.first(logIn(user, password)) }, says("ERROR", "Access refused")),
		goesOn("an endless transaction", over.first(login, frame(nil, "BEGIN", "transaction:t")),
			over.later(frame(filler(messageSize), "SEND", "destination:/topic/rude", "transaction:t")), says("ERROR", "commit sooner")),
	)
}
