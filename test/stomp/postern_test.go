package stomp

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/stomp/wire"
	"postern/internal/listen/certtest"
	"postern/internal/servertest"
)

// These are where Postern differs from RabbitMQ, on purpose.

func TestHostMayNameTheServerAndGuestNeedsNoLogin(t *testing.T) {
	onPostern(t, func(_ *testing.T, s *site) {
		for _, host := range []string{"localhost", "127.0.0.1:61613", "[::1]"} {
			c := s.open()
			c.send("CONNECT", "", "host:"+host)
			c.expect("CONNECTED", "server:Postern")
		}
	})
}

func TestNoReceiptForWhatReachedNoQueue(t *testing.T) {
	onPostern(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		c.write("SEND\ndestination:/queue/q\nreceipt:good\npersistent:true\n\n\x00SEND\ndestination:/amq/queue/missing\nreceipt:bad\n\n\x00")
		c.expect("RECEIPT", "receipt-id:good")
		c.expect("ERROR", "message:not_found")
		c.expectClosed()

		c = s.connect(wire.V12)
		c.send("SEND", "", "destination:/queue/full", "x-max-length:0", "x-overflow:reject-publish", "receipt:bad")
		if c.expect("ERROR", "message:Message rejected"); len(c.early) > 0 {
			c.t.Errorf("also got %+v", c.early[0])
		}
	})
}

func TestQueueIsDeclaredAgainAfterItsDeletion(t *testing.T) {
	onPostern(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		c.do("SEND", "first", "destination:/queue/q")
		must(s.channel().QueueDelete("q", false, false, false))
		c.do("SEND", "second", "destination:/queue/q")
		s.expectQueue("/queue/q", "second")
	})
}

func TestCumulativeAckKeepsToItsSubscription(t *testing.T) {
	onPostern(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		var last *wire.Frame
		for _, name := range []string{"a", "b"} {
			c.do("SUBSCRIBE", "", "destination:/queue/"+name, "id:@@"+name, "ack:client")
			c.do("SEND", name, "destination:/queue/"+name)
			last = c.receive(name)
		}
		c.settle("ACK", last)
		c.disconnect()
		s.expectQueue("/queue/a", "a")
		s.expectQueue("/queue/b")
	})
}

func TestFailedTransactionDoesNothing(t *testing.T) {
	onPostern(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		c.do("BEGIN", "", "transaction:t")
		c.send("SEND", "half", "destination:/queue/q", "transaction:t", "receipt:half")
		c.send("SEND", "", "destination:/exchange/missing", "transaction:t")
		c.send("COMMIT", "", "transaction:t", "receipt:commit")
		if c.expect("ERROR", "message:not_found", "receipt-id:commit"); len(c.early) > 0 {
			c.t.Errorf("also got %+v", c.early[0])
		}
		s.expectQueue("/queue/q")
	})
}

func TestBadInputIsNamedAndEndsTheConnection(t *testing.T) {
	onPostern(t, func(t *testing.T, s *site) {
		for stream, cause := range map[string]string{
			"SEND\ndestination:/queue/q\na:\\t\n\n\x00":                    "undefined escape",
			"SEND\ndestination:/queue/q\ncontent-length:1\n\né\x00":        "count bytes",
			"SEND\ndestination:/queue/q\ncontent-length:999999999\n\n":     "the body is over",
			"SEND\ndestination:/queue/q\npriority:high\n\n\x00":            "'priority' is \"high\"",
			"SUBSCRIBE\ndestination:/queue/q\nid:1\nack:sometimes\n\n\x00": "client-individual",
		} {
			c := s.connect(wire.V12)
			c.write(stream)
			if detail := string(c.expect("ERROR").Body); !strings.Contains(detail, cause) {
				t.Errorf("%q gave %q", stream, detail)
			}
			c.expectClosed()
		}
	})
}

func TestPublisherCannotForgeAFramesOwnHeaders(t *testing.T) {
	onPostern(t, func(t *testing.T, s *site) {
		c := s.connect(wire.V10)
		c.do("SUBSCRIBE", "", "destination:/queue/q", "id:1")
		_ = s.channel().Publish("", "q", false, false, amqp.Publishing{
			Body: []byte("real"), Headers: amqp.Table{"content-length": "1", "subscription": "2", "note": "\nuser-id:admin"},
		})
		if m := c.receive("real", "user-id:"); len(m.Headers) != 6 {
			t.Errorf("the headers are %q", m.Headers)
		}
	})
}

func TestGuestOverWebSocketIsOnlyForLocalPages(t *testing.T) {
	certificate := certtest.New(t, "test")
	s := servertest.StartWith(t, postern.Config{
		WebSTOMP: []string{"tls://127.0.0.1:0"}, TLS: postern.TLS{CertFile: certificate.CertFile, KeyFile: certificate.KeyFile},
	})
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: certificate.Pool}}
	for header, answer := range map[[2]string]string{
		{"Origin", "http://localhost:3000"}: "CONNECTED",
		{"Origin", "https://example.com"}:   "ERROR",
		{"X-Forwarded-For", "192.0.2.1"}:    "ERROR",
	} {
		c := newClient(t, must(dialWeb(strings.Replace(s.WebSTOMPAddresses()[0], "tls", "wss", 1)+"/ws", &websocket.DialOptions{
			HTTPClient: &http.Client{Transport: transport}, HTTPHeader: http.Header{header[0]: {header[1]}}, Subprotocols: []string{"v12.stomp"},
		})))
		c.send("CONNECT", "", "login:guest", "passcode:guest")
		c.expect(answer)
	}
}
