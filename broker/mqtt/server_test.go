package mqtt_test

import (
	"bytes"
	"fmt"
	"net"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/mqtt"
	"postern/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// inBothVersions runs a test in 3.1.1 and in 5.
func inBothVersions(t *testing.T, test func(*fixture)) {
	for _, version := range []byte{4, 5} {
		t.Run(fmt.Sprint("level=", version), func(t *testing.T) { withServer(t, version, mqtt.Config{}, test) })
	}
}

func TestVersion31(t *testing.T) {
	withServer(t, 3, mqtt.Config{}, func(f *fixture) {
		f.run(`
			a> CONNECT; a refused - 2
			a connects keep; a> SUBSCRIBE id=1 t 2 flags=10; a< SUBACK id=1 2; a drops
			p connects; p> PUBLISH t x qos=2 id=1; p< PUBREC id=1; p> PUBREL id=1 flags=10; p< PUBCOMP id=1
			a connects keep; a< PUBLISH t x qos=2 id=32769`)
	})
}

func TestAssignedClientIdentifier(t *testing.T) {
	t.Log("[MQTT-3.1.3-6] [MQTT-3.1.3-7] [MQTT-3.2.2-16]")
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		var ids [2]string
		for i := range ids {
			f.step("a>", []string{"CONNECT", "keep"})
			limits := encode(5, []string{"CONNACK", "0", "limits"})
			connack := f.clients["a"].next()
			if len(connack) <= len(limits)+3 || connack[len(limits)] != 0x12 {
				t.Fatalf("no id in %q", connack)
			}
			ids[i] = string(connack[len(limits)+3:])
		}
		if ids[0] == ids[1] {
			t.Fatalf("both got %q", ids[0])
		}
		f.run("b resumes keep client=" + ids[1] + "; a ends 0x8e")
	})
}

func TestRestarts(t *testing.T) {
	runScripts(t, []script{
		{name: "wills and sessions", v3: "-", v5: "-", text: `
			s connects keep; s subscribes t 1; s drops
			a connects will=t:stopped will.qos=1; restart
			s resumes keep; s< PUBLISH t stopped qos=1 id=1; s> PUBACK id=1
			a connects will=t:crashed will.qos=1 will.retain; b connects will=t:never will.qos=1; b> DISCONNECT; crash
			s resumes keep; s< PUBLISH t crashed qos=1 id=2; s> PUBACK id=2; restart
			s resumes keep; a connects keep; a subscribes t 0; a< PUBLISH t crashed retain`},
		{name: "clocks and options", v5: "-", text: `
			s connects keep; s subscribes t 13 subid=7
			a connects keep will=t:late will.delay=60; a drops; b connects session=50; b drops; wait 40s; restart
			s resumes keep; wait 19s; s idle; wait 1s; s< PUBLISH t late subid=7; b connects dirty
			s publishes t own; b publishes t x retain; s< PUBLISH t x retain subid=7`},
	})
}

func TestLimits(t *testing.T) {
	runScripts(t, []script{
		{name: "sessions", v3: "-", v5: "-", config: mqtt.Config{MaxSessions: 2}, text: `
			a connects keep; a drops; b connects; c> CONNECT client=c; c refused 0x97 3; a resumes keep; b drops; c connects`},
		{name: "session expiry", v3: "-", v5: "-", config: mqtt.Config{MaxSessionExpiry: time.Minute}, text: `
			a> CONNECT client=a keep; a< CONNACK 0 limits session=60; a drops; wait 1m; a connects dirty session=1`},
		{name: "subscriptions", v3: "-", v5: "-", config: mqtt.Config{MaxSubscriptions: 1}, text: `
			a connects; a subscribes t 0; a subscribes t 1; a> SUBSCRIBE id=1 u 0
			3: a< SUBACK id=1 0x80
			5: a< SUBACK id=1 0x97 why`},
		{name: "retained messages", v3: "-", v5: "-", config: mqtt.Config{MaxRetained: 1, MaxRetainedSize: 1000}, text: `
			s connects; s subscribes b 0; p connects; p publishes a 1 retain; p publishes a 2 qos=1 retain
			p publishes b passed retain; s< PUBLISH b passed; p> PUBLISH b x qos=1 id=1 retain
			3: p closed; p connects
			5: p< PUBACK id=1 0x97
			s subscribes # 0; s< PUBLISH a 2 retain; p publishes a x*1000 retain; s< PUBLISH a x*1000; s subscribes # 0; s drops
			5: p publishes a x retain expiry=5; wait 5s
			p publishes b x qos=1 retain; restart; s connects; s subscribes # 0; s< PUBLISH b x retain`},
		{name: "a packet that stalls", v3: "-", v5: "-", text: `
			a connects; a> hex 30 05; wait 59s; a> hex 00; a idle; wait 1s; a ends 0x97`},
		{name: "sizes", v3: "-", v5: "-", text: `
			a connects; a publishes t x*1048576 qos=1; a> PUBLISH t x*1048577 qos=1 id=1; a ends 0x95
			a connects; a> PUBLISH .*86 x; a ends 0x90
			a> CONNECT client=a will=x*256:x; a refused 0x90
			5: a connects; a> PUBLISH t x qos=1 id=1 prop=a:x*65535 prop=b:x*65535; a< PUBACK id=1 0x97
			b> hex 10; wait 9s; b idle; wait 1s; b closed; c> hex 10 ffff7f; c closed`},
	})
}

func TestTooManyUnreleasedMessages(t *testing.T) {
	t.Log("[MQTT-3.3.4-7]")
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		f.run("p connects")
		var packets []byte
		for id := range 8193 {
			packets = append(packets, encode(5, []string{"PUBLISH", "t", "x", "qos=2", fmt.Sprint("id=", id+1)})...)
		}
		f.clients["p"].send(packets)
		for id := range 8192 {
			f.expect("p", "PUBREC", fmt.Sprint("id=", id+1), "0x10")
		}
		f.run("p ends 0x93")
	})
}

func TestSubscriberThatDoesNotRead(t *testing.T) {
	withServer(t, 4, mqtt.Config{MaxBacklog: 10}, func(f *fixture) {
		f.run("s connects; s subscribes t 0; p connects")
		s := f.clients["s"]
		s.reading <- struct{}{}
		for range 100 {
			f.run("p publishes t x*65536 qos=1")
		}
		f.run("p publishes t last")
		if waiting := f.broker.Queue("/", "mqtt-subscription-sqos0").Ready; waiting != 10 {
			t.Errorf("%d messages wait", waiting)
		}
		<-s.reading
		count := 0
		for !bytes.HasSuffix(s.next(), []byte("last")) && count < 100 {
			count++
		}
		if count > 20 {
			t.Errorf("%d came before the last", count)
		}
	})
}

func TestLargeMessagesWaitInTheirQueue(t *testing.T) {
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		f.run("s connects keep; s subscribes t 2; s drops; p connects")
		const count = 20
		for range count {
			f.run("p publishes t x*600000 qos=2")
		}
		f.step("s", []string{"resumes", "keep"})
		if synctest.Wait(); f.broker.Queue("/", "mqtt-subscription-sqos1").Ready < count-6 {
			t.Error("a client that does not answer has had them all taken into memory")
		}
		for id := 32769; id < 32769+count; id += 2 {
			f.expect("s", "PUBLISH", "t", "x*600000", "qos=2", fmt.Sprint("id=", id))
			f.expect("s", "PUBLISH", "t", "x*600000", "qos=2", fmt.Sprint("id=", id+1))
			f.clients["s"].send(append(encode(5, []string{"PUBREC", fmt.Sprint("id=", id), "0x80"}), encode(5, []string{"PUBREC", fmt.Sprint("id=", id+1), "0x80"})...))
		}
	})
}

func TestLogins(t *testing.T) {
	inBothVersions(t, func(f *fixture) {
		f.addUser("ann", "/")
		f.addUser("bob", "/")
		f.addUser("eve", "other")
		f.run(`
			a connects keep user=ann password=ann; a subscribes t 1
			b> CONNECT client=a user=bob password=bob; b refused 0x85 2; a drops; b> CONNECT client=a user=bob password=bob; b refused 0x85 2
			e> CONNECT client=a user=eve password=eve; e refused 0x87 5; e> CONNECT client=a user=none:eve password=eve; e refused 0x87 5
			e connects client=a keep user=other:eve password=eve; e publishes t x qos=1 retain
			a resumes keep user=/:ann password=ann; a subscribes t 1; a drops`)
		f.must(f.broker.DeleteUser("ann"))
		f.run("b connects client=a keep user=bob password=bob; b publishes t x qos=1")
		f.must(f.broker.DeleteVHost("other"))
		f.addUser("eve", "other")
		f.run(`e ends 0x98; e connects client=a keep user=other:eve password=eve; e subscribes t 0; restart`)
		f.run(`e resumes client=a keep user=other:eve password=eve; e subscribes t 0`)
		f.peer = net.IPv4(192, 0, 2, 1)
		f.run("g> CONNECT client=g; g refused 0x86 4; g> CONNECT client=g user=guest password=guest; g refused 0x86 4; g connects user=bob password=bob")
		f.peer = net.IPv6loopback
		f.must(f.broker.DeleteUser("guest"))
		f.run("h> CONNECT client=h; h refused 0x86 4")
	})
}

func TestTopicPermissions(t *testing.T) {
	t.Log("3.1.1: [MQTT-3.3.5-2]")
	inBothVersions(t, func(f *fixture) {
		permit := func(pattern string) {
			f.must(f.broker.PutTopicPermission(auth.TopicPermission{User: "ann", VHost: "/", Exchange: "amq.topic", Write: pattern, Read: pattern}))
		}
		f.addUser("ann", "/")
		permit(`^{client_id}\.`)
		f.run(`
			s connects; s subscribes b/+ 0; s publishes r secret retain
			a> CONNECT client=a user=ann password=ann will=b/x:x; a refused 0x87 5
			a connects keep user=ann password=ann; a subscribes a/# 1; a> SUBSCRIBE id=1 # 1 $share/g/# 0
			3: a< SUBACK id=1 0x80 0x80
			5: a< SUBACK id=1 0x87 0x87 why; a> PUBLISH b/x x qos=1 id=1 retain; a< PUBACK id=1 0x87
			a publishes a/x x; a< PUBLISH a/x x; a> PUBLISH b/x x retain; a ends 0x87; s subscribes b/+ 0`)
		f.expectQueues("mqtt-subscription-sqos0", "mqtt-subscription-aqos1")
		permit("^$")
		f.run("s publishes a/x before qos=1; a resumes keep user=ann password=ann; s publishes a/x after qos=1")
		if bindings := f.broker.BindingsFrom("/", "amq.topic"); len(bindings) != 1 {
			f.t.Errorf("the bindings are %v", bindings)
		}
	})
}

func TestQueuesEndWithTheirSessions(t *testing.T) {
	inBothVersions(t, func(f *fixture) {
		f.config.MaxSessionExpiry = time.Hour
		f.run("restart; a connects keep; a subscribes t 0; a subscribes u 1; a subscribes $share/g/t 1; b connects; b subscribes $share/g/t 1; b subscribes $share/h/t 1")
		f.expectQueues("mqtt-subscription-aqos0", "mqtt-subscription-aqos1", "mqtt-share-g/t", "mqtt-share-h/t")
		f.run("crash")
		f.expectQueues("mqtt-subscription-aqos1", "mqtt-share-g/t")
		f.run("a resumes keep; a> UNSUBSCRIBE id=1 $share/g/t; a< UNSUBACK id=1 0")
		f.expectQueues("mqtt-subscription-aqos0", "mqtt-subscription-aqos1")
		_, ch := f.channel()
		_, err := ch.DeleteQueue("mqtt-subscription-aqos1", false, false)
		f.must(err)
		f.run("a ends 0x98; a resumes keep; p connects; p publishes u x qos=1; a< PUBLISH u x qos=1 id=1; a drops; p drops; wait 1h")
		if f.expectQueues(); len(f.broker.Annexes()) > 0 {
			f.t.Errorf("left in the annex: %q", f.broker.Annexes()[0].Groups())
		}
	})
}

func TestFullQueue(t *testing.T) {
	t.Log("3.1.1: [MQTT-4.8.0-2]")
	inBothVersions(t, func(f *fixture) {
		_, ch := f.channel()
		f.declare(ch, "t", message.Table{{Name: "x-max-length", Value: int64(1)}, {Name: "x-overflow", Value: "reject-publish"}})
		f.run(`
			p connects keep; p publishes t x qos=1; p publishes t x; p> PUBLISH t x qos=2 id=1
			3: p closed
			5: p< PUBREC id=1 0x97; p> PUBLISH t x qos=1 id=2; p< PUBACK id=2 0x97; p drops`)
		_, err := ch.PurgeQueue("q")
		f.must(err)
		f.run("p resumes keep; p> PUBLISH t x qos=2 id=1 dup; p< PUBREC id=1")
		if f.broker.Queue("/", "q").Ready != 1 {
			f.t.Error("the second try passed for a repeat")
		}
	})
}

func (f *fixture) declare(ch *broker.Channel, key string, arguments message.Table) {
	_, err := ch.DeclareQueue(broker.QueueSpec{Name: "q", Durable: true, Arguments: arguments})
	f.must(err)
	f.must(ch.Bind(broker.BindingSpec{Source: "amq.topic", Destination: "q", Key: key}))
}

func TestAlarmHoldsPublishersBack(t *testing.T) {
	inBothVersions(t, func(f *fixture) {
		f.run("p connects; p publishes r x qos=1 retain")
		f.broker.SetDiskReserve(1 << 62)
		f.run("wait 2s; s connects; s subscribes + 0; s< PUBLISH r x retain; p> PUBLISH t x qos=1 id=1; wait 1m")
		f.broker.SetDiskReserve(1)
		f.run("wait 2s; p< PUBACK id=1; s< PUBLISH t x")
	})
}

func TestAlarmBoundsCopiesOfRetainedMessages(t *testing.T) {
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		f.run("p connects; p publishes r x*1048576 qos=1 retain")
		f.broker.SetDiskReserve(1 << 62)
		f.run("wait 2s; s connects; s subscribes r 0; s< PUBLISH r x*1048576 retain; s subscribes r 0; wait 1m")
		f.broker.SetDiskReserve(1)
		f.run("wait 2s; s< PUBLISH r x*1048576 retain")
	})
}

func TestNothingIsPromisedBeforeTheSync(t *testing.T) {
	inBothVersions(t, func(f *fixture) {
		// held runs a script while the disk is stalled, and so checks that nothing else comes.
		held := func(during, after string) {
			f.t.Helper()
			f.wait(time.Second)
			proceed := make(chan struct{})
			f.disk.Inject(func(op, _ string) error {
				if op == "sync" {
					<-proceed
				}
				return nil
			})
			func() {
				defer close(proceed)
				f.run(during)
			}()
			f.run(after)
		}
		held("s> CONNECT client=s keep", "s< CONNACK 0 limits; p connects keep; z connects; z subscribes z 1")
		held("s> SUBSCRIBE id=1 t 2", "s< SUBACK id=1 2")
		held("p> PUBLISH t x qos=1 id=1", "p< PUBACK id=1; s< PUBLISH t x qos=1 id=1")
		held("p> PUBLISH t x qos=1 id=1; s< PUBLISH t x qos=1 id=2", "p< PUBACK id=1") // The frontier's limit covers it.
		held("p> PUBLISH r x qos=1 id=1 retain", "p< PUBACK id=1 0x10")
		held("p> PUBLISH t x qos=2 id=1", "p< PUBREC id=1; s< PUBLISH t x qos=2 id=32769")
		held("p> PUBREL id=1", "p< PUBCOMP id=1")
		held("s> PUBREC id=32769", "s< PUBREL id=32769; p publishes u x qos=2 retain; s subscribes t 2")
		held("p> PUBLISH z x qos=2 id=2", "p< PUBREC id=2; z< PUBLISH z x qos=1 id=1")
	})
}

func TestMessagesCrossToAndFromAMQP(t *testing.T) {
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		connection, ch := f.channel()
		f.declare(ch, "a%2Eb.*", nil)
		_, err := ch.Consume(broker.ConsumerSpec{Queue: "q", NoAck: true})
		f.must(err)
		f.run(`p connects; p publishes a.b/c \x00body; p publishes a.b/c x qos=2 correlation=\xff
			p publishes a.b/c x qos=1 type=a/b correlation=42 response=r/s expiry=60 prop=k:1 prop=CC:2 prop=k:3`)
		events := connection.Receive(nil)
		for i, want := range []message.Properties{
			{DeliveryMode: 1},
			{DeliveryMode: 2, Headers: message.Table{{Name: "x-correlation-id", Value: []byte{0xff}}}},
			{DeliveryMode: 2, ContentType: "a/b", CorrelationID: "42", Expiration: "60000",
				Headers: message.Table{{Name: "k", Value: "1"}, {Name: "x-reply-to-topic", Value: "r.s"}}},
		} {
			got, err := events[i].Message.Properties().Decode()
			if got.Present = 0; err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		if m := events[0].Message; m.RoutingKey() != "a%2Eb.c" || string(m.Body()) != "\x00body" {
			t.Errorf("got %q", m.Wire())
		}

		f.run("s connects; s subscribes z/# 2")
		publish := func(key string, properties message.Properties) {
			raw, err := properties.Append(nil)
			f.must(err)
			f.must(ch.Publish(message.New(message.Parts{Exchange: "amq.topic", RoutingKey: key, Properties: raw, Body: []byte("x")}), true))
			_, err = ch.Flush()
			f.must(err)
		}
		publish("z.a/+#\xff%", message.Properties{})
		publish("z", message.Properties{DeliveryMode: 2, ContentType: "a/b", CorrelationID: "42", Expiration: "1500", Headers: message.Table{
			{Name: "text", Value: "v"}, {Name: "x-reply-to-topic", Value: "r.s"}, {Name: "n", Value: int32(4)}, {Name: "yes", Value: true},
			{Name: "price", Value: message.Decimal{Scale: 2, Value: 150}}, {Name: "binary", Value: []byte{0}}, {Name: "table", Value: message.Table{}},
		}})
		f.run(`s< PUBLISH z/a%2F%2B%23%FF% x
			s< PUBLISH z x qos=1 id=2 expiry=2 type=a/b correlation=42 response=r/s prop=text:v prop=n:4 prop=yes:true prop=price:1.50`)
	})
}

func TestShutdownSaysWhy(t *testing.T) {
	inBothVersions(t, func(f *fixture) {
		f.run("a connects")
		start := time.Now()
		f.stop()
		if f.run("a ends 0x8b"); time.Since(start) > 0 {
			f.t.Error("it waited for a client that has nothing to answer")
		}
	})
}

// FuzzSession checks that no bytes crash the server, or harm another client.
func FuzzSession(f *testing.F) {
	var seed []byte
	for _, packet := range [][]string{
		{"SUBSCRIBE", "id=1", "#", "2", "$share/g/+", "1", "subid=3"}, {"PUBLISH", "t", "x", "qos=2", "id=1", "retain", "alias=1", "expiry=4", "prop=a:b"},
		{"PUBREC", "id=32769"}, {"PUBREL", "id=1"}, {"SUBSCRIBE", "id=1", "t", "0"}, {"UNSUBSCRIBE", "id=2", "#"}, {"DISCONNECT", "4", "session=5"},
	} {
		seed = append(seed, encode(5, packet)...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		withServer(t, 5, mqtt.Config{}, func(f *fixture) {
			f.run("a connects keep aliases=2 receive=2 will=t:x")
			f.clients["a"].send(data)
			f.crash()
			f.run("b connects; b subscribes $probe 0x20; b publishes $probe x; b< PUBLISH $probe x")
			f.step("a>", []string{"CONNECT", "client=a", "keep"})
		})
	})
}
