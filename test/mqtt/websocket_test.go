package mqtt_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/coder/websocket"

	"postern"
	"postern/broker/mqtt/wire"
	"postern/internal/servertest"
)

func TestWebSocket(t *testing.T) {
	t.Log("[MQTT-6.0.0-1] [MQTT-6.0.0-2] [MQTT-6.0.0-4]")
	url := "ws://" + servertest.StartWith(t, postern.Config{WebMQTT: []string{"127.0.0.1:0"}}).WebMQTTAddresses()[0] + "/ws"
	for _, version := range []wire.Version{wire.V311, wire.V5} {
		t.Run(version.String(), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			ws, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: []string{"other", "mqttv3.1", "mqtt"}})
			check(t, err)
			// The adapter fails on any message that is not binary.
			c := &connection{Conn: websocket.NetConn(ctx, ws, websocket.MessageBinary)}
			defer c.close()
			if ws.Subprotocol() != "mqtt" {
				t.Fatalf("the subprotocol is %q", ws.Subprotocol())
			}

			ping := wire.AppendEmpty(nil, wire.TypePingreq)
			for _, b := range (&wire.Connect{Version: version, ClientID: "web", CleanStart: true}).Append(nil) {
				check(t, ws.Write(ctx, websocket.MessageBinary, []byte{b}))
			}
			check(t, ws.Write(ctx, websocket.MessageBinary, bytes.Repeat(ping, 2)))
			for _, want := range []wire.Type{wire.TypeConnack, wire.TypePingresp, wire.TypePingresp} {
				if got := c.next(); c.err != nil || got.Type != want {
					t.Fatalf("got %v and the error %v, want %v", got.Type, c.err, want)
				}
			}

			// These bytes are both UTF-8 and a packet that would otherwise be ignored.
			check(t, ws.Write(ctx, websocket.MessageText, wire.Ack{Type: wire.TypePuback, ID: 1}.Append(nil, version)))
			if got := c.next(); c.err == nil || ctx.Err() != nil {
				t.Fatalf("after a text message: got %v and the error %v", got.Type, c.err)
			}
		})
	}
}
