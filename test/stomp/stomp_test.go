package stomp

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/stomp/wire"
)

var allVersions = []wire.Version{wire.V10, wire.V11, wire.V12}

func TestNegotiation(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		login := []string{"host:" + s.vhost, "login:guest", "passcode:guest"}
		c := s.open()
		c.send("CONNECT", "", login...)
		c.expect("CONNECTED", "version:1.0", "heart-beat:0,0")
		c = s.open()
		c.send("STOMP", "", append(login, "accept-version:1.1,1.2,9.9", "heart-beat:100,5000")...)
		c.expect("CONNECTED", "version:1.2", "heart-beat:5000,1000")

		for summary, headers := range map[string][]string{
			"Version mismatch": append(login, "accept-version:2.0"),
			"Bad CONNECT":      {"login:guest", "passcode:wrong"},
		} {
			c = s.open()
			c.send("CONNECT", "", headers...)
			c.expect("ERROR", "message:"+summary, "version:1.0,1.1,1.2")
		}
		c = s.open()
		c.send("CONNECT", "", "host:no-such-vhost", "login:guest", "passcode:guest")
		c.expect("ERROR", "message:Bad CONNECT")
		c = s.open()
		c.send("SEND", "", "destination:/queue/q")
		c.expect("ERROR", "message:Illegal command")
	})
}

func TestRefusals(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		for frames, summary := range map[string]string{
			"FOO|":                                           "Bad command",
			"SEND|":                                          "Missing destination",
			"SEND|destination:/x/y|":                         "Unknown destination",
			"SEND|destination:/queue/|":                      "Invalid destination",
			"SEND|destination:/queue/a/b|":                   "Invalid destination",
			"SEND|destination:/temp-queue/a|":                "Invalid destination",
			"SEND|destination:/exchange/missing/key|":        "not_found",
			"SEND|destination:/queue/q|message-id:1|":        "Invalid header",
			"SEND|destination:/queue/q|user-id:another|":     "precondition_failed",
			"SEND|destination:/queue/q|transaction:t|":       "Bad transaction",
			"SUBSCRIBE|destination:/temp-queue/a|id:1|":      "Invalid destination",
			"SUBSCRIBE|destination:/amq/queue/missing|id:1|": "not_found",
			"SUBSCRIBE|destination:/topic/k|durable:true|":   "Missing Header",
			"UNSUBSCRIBE|":                                   "Missing destination or id",
			"UNSUBSCRIBE|id:9|":                              "No subscription found",
			"ACK|":                                           "Missing header",
			"ACK|id:9|":                                      "Invalid header",
			"BEGIN|":                                         "Missing transaction",
			"COMMIT|transaction:t|":                          "Bad transaction",
			"SUBSCRIBE|destination:/queue/q|id:1||\x00SUBSCRIBE|destination:/queue/q|id:1|": "Duplicated subscription identifier",
		} {
			c := s.connect(wire.V12)
			c.write(strings.ReplaceAll(frames, "|", "\n") + "\n\x00")
			c.expect("ERROR", "message:"+summary)
		}
	})
}

func TestDestinations(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		must(s.channel().QueueDeclare("existing", true, false, false, false, amqp.Table{"x-max-length": 9}))
		for _, test := range []struct{ subscribe, send, shown string }{
			{"/queue/a%2Fb", "/queue/a%2Fb", "/queue/a%2Fb"},
			{"/amq/queue/existing", "/amq/queue/existing", "/queue/existing"},
			{"/topic/a.*", "/topic/a.b", "/topic/a.b"},
			{"/exchange/amq.topic/#", "/exchange/amq.topic/c", "/topic/c"},
			{"/exchange/amq.direct/key", "/exchange/amq.direct/key", "/exchange/amq.direct/key"},
			{"/exchange/amq.fanout", "/exchange/amq.fanout", "/exchange/amq.fanout"},
		} {
			for _, version := range allVersions {
				c := s.connect(version)
				c.do("SUBSCRIBE", "", "destination:"+test.subscribe, "id:sub")
				c.do("SEND", "hello", "destination:"+test.send)
				c.receive("hello", "subscription:sub", "destination:"+test.shown, "redelivered:false")
				c.do("UNSUBSCRIBE", "", "id:sub")
				c.disconnect()
			}
		}
	})
}

func TestVersion10NeedsNoSubscriptionID(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V10)
		c.write("SUBSCRIBE\ndestination:/queue/q\n\n\x00SEND\ndestination:/queue/q\n\nno length\x00")
		c.receive("no length", "subscription:")
		c.do("UNSUBSCRIBE", "", "destination:/queue/q")
		c.do("SEND", "waits", "destination:/queue/q")
		s.expectQueue("/queue/q", "waits")
	})
}

func TestPropertiesHeadersAndBinaryBodies(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		headers := []string{
			"persistent:true", "priority:3", "content-type:a/b", "content-encoding:gzip", "correlation-id:c", "expiration:60000",
			"amqp-message-id:m", "timestamp:5", "type:t", "user-id:guest", "app-id:a", "reply-to:/queue/r", "odd:a:b\\c\nd é", "twice:first",
		}
		body, c := "\x00\xff\n"+strings.Repeat("long", 100_000), s.connect(wire.V12)
		for range 2 {
			c.do("SEND", body, append(headers, "twice:second", "destination:/queue/q")...)
		}
		ch := s.channel()
		d, _, _ := ch.Get("q", true)
		if string(d.Body) != body || d.DeliveryMode != 2 || d.Priority != 3 || d.ContentType != "a/b" || d.MessageId != "m" ||
			d.Timestamp.Unix() != 5 || d.Expiration != "60000" || d.Headers["odd"] != "a:b\\c\nd é" || d.Headers["twice"] != "first" {
			d.Body = nil
			t.Errorf("over AMQP it is %+v", d)
		}
		c.do("SUBSCRIBE", "", "destination:/queue/q", "id:1")
		c.receive(body, headers...)

		_ = ch.Publish("", "q", false, false, amqp.Publishing{ReplyTo: "answers", Headers: amqp.Table{"n": int64(1 << 40), "table": amqp.Table{}}})
		c.receive("", "n:1099511627776", "table:", "reply-to:/reply-queue/answers")
	})
}

func TestAckModes(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		for mode, left := range map[string][]string{"auto": nil, "client": {"3"}, "client-individual": {"1", "3"}} {
			for _, version := range allVersions {
				c := s.connect(version)
				c.do("SUBSCRIBE", "", "destination:/queue/q", "id:1", "ack:"+mode)
				for _, body := range []string{"1", "2", "3"} {
					c.send("SEND", body, "destination:/queue/q")
				}
				c.receive("1")
				second := c.receive("2")
				if c.receive("3"); mode != "auto" {
					c.settle("ACK", second)
				}
				c.disconnect()
				s.expectQueue("/queue/q", left...)
			}
		}
	})
}

func TestNackAndPrefetch(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		c, queue := s.connect(wire.V12), []string{"destination:/queue/q", "x-dead-letter-exchange:", "x-dead-letter-routing-key:dead"}
		s.expectQueue("/queue/dead")
		c.do("SEND", "1", queue...)
		c.do("SEND", "2", queue...)
		c.do("SUBSCRIBE", "", append(queue, "id:1", "ack:client-individual", "prefetch-count:1")...)
		c.settle("NACK", c.receive("1", "redelivered:false"))
		c.settle("NACK", c.receive("1", "redelivered:true"), "requeue:false")
		c.settle("ACK", c.receive("2"))
		c.do("SUBSCRIBE", "", "destination:/queue/dead", "id:2")
		c.receive("1", "x-first-death-reason:rejected")
	})
}

func TestTransactions(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		c.do("SEND", "job", "destination:/queue/in")
		c.do("SUBSCRIBE", "", "destination:/queue/in", "id:1", "ack:client")
		job := c.receive("job")
		for _, name := range []string{"aborted", "committed", "abandoned"} {
			c.do("BEGIN", "", "transaction:"+name)
			c.send("SEND", name, "destination:/queue/out", "transaction:"+name)
			c.send("ACK", "", "id:"+job.Get("ack"), "transaction:"+name)
		}
		c.do("SEND", "outside", "destination:/queue/out")
		c.do("ABORT", "", "transaction:aborted")
		c.do("COMMIT", "", "transaction:committed")
		c.disconnect()
		s.expectQueue("/queue/in")
		s.expectQueue("/queue/out", "outside", "committed")
	})
}

func TestDurableSubscription(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		durable := []string{"destination:/topic/news", "id:mine", "durable:true", "auto-delete:false"}
		publisher, c := s.connect(wire.V12), s.connect(wire.V12)
		c.do("SUBSCRIBE", "", durable...)
		c.do("SUBSCRIBE", "", "destination:/topic/news", "id:named", "durable:true", "auto-delete:false", "x-queue-name:archive")
		c.disconnect()
		publisher.do("SEND", "while away", "destination:/topic/news")

		c = s.connect(wire.V12)
		c.do("SUBSCRIBE", "", durable...)
		c.receive("while away")
		c.do("UNSUBSCRIBE", "", durable...)
		publisher.do("SEND", "after the end", "destination:/topic/news")
		c.do("SUBSCRIBE", "", durable...)
		publisher.do("SEND", "anew", "destination:/topic/news")
		c.receive("anew")
		s.expectQueue("/amq/queue/archive", "while away", "after the end", "anew")
	})
}

func TestTemporaryQueue(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		server, caller := s.connect(wire.V12), s.connect(wire.V12)
		server.do("SUBSCRIBE", "", "destination:/queue/rpc", "id:1")
		for range 2 {
			caller.send("SEND", "ping", "destination:/queue/rpc", "reply-to:/temp-queue/mine")
			server.send("SEND", "pong", "destination:"+server.receive("ping").Get("reply-to"))
			caller.receive("pong", "subscription:/temp-queue/mine")
		}
	})
}

func TestSubscriberIsToldOfItsQueuesEnd(t *testing.T) {
	everywhere(t, func(_ *testing.T, s *site) {
		c := s.connect(wire.V12)
		c.do("SUBSCRIBE", "", "destination:/queue/q", "id:1")
		must(s.channel().QueueDelete("q", false, false, false))
		c.expect("ERROR", "message:Server cancelled subscription", "subscription:1")
	})
}

func TestHeartbeats(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, s *site) {
		t.Parallel()
		c := s.connect(wire.V12, "heart-beat:1000,1000")
		_ = c.SetReadDeadline(time.Now().Add(30 * time.Second))
		var heard []byte
		for buffer := make([]byte, 64); ; {
			n, err := c.Read(buffer)
			if heard = append(heard, buffer[:n]...); err != nil {
				break
			}
		}
		if len(heard) < 2 || strings.Trim(string(heard), "\n") != "" {
			t.Errorf("before the end, a silent client heard %q", heard)
		}
		c.expectClosed()
	})
}
