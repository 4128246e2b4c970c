package shovel_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker"
	"postern/broker/amqp/wire"
	"postern/broker/auth"
	"postern/shovel"
)

// eachPairOfEnds runs a test with each end here and on another broker. The
// shovel's keys for the two URIs are in ends.
func eachPairOfEnds(t *testing.T, test func(t *testing.T, home, from, to *node, ends string)) {
	for _, pair := range []string{"here to here", "here to there", "there to here", "there to there"} {
		t.Run(pair, func(t *testing.T) {
			t.Parallel()
			nodes := map[string]*node{"here": startNode(t, postern.Config{}), "there": startNode(t, postern.Config{})}
			uris := map[string]string{"here": "amqp://", "there": nodes["there"].AMQPURL}
			from, to, _ := strings.Cut(pair, " to ")
			test(t, nodes["here"], nodes[from], nodes[to], fmt.Sprintf(`"src-uri": %q, "dest-uri": %q, `, uris[from], uris[to]))
		})
	}
}

func TestABacklogMovesInOrderAndQueuesAreDeclared(t *testing.T) {
	eachPairOfEnds(t, func(t *testing.T, home, from, to *node, ends string) {
		from.declare("from", amqp.Table{"x-queue-type": "quorum"})
		from.publish("", "from", numbered(2500)...)
		home.put(ends + `"src-queue": "from", "dest-queue": "to", "dest-queue-args": {"x-max-priority": 3}`)
		home.await(moved(2500, 0))
		to.declare("to", amqp.Table{"x-max-priority": 3})
		to.expect("to", numbered(2500))

		// Each end declares its queue again.
		_, err := to.QueueDelete("to", false, false, false)
		to.must(err)
		_, err = from.QueueDelete("from", false, false, false)
		from.must(err)
		home.await(func(s shovel.Status) bool {
			return s.State == shovel.Running && strings.Contains(s.LastError, "cancelled")
		})
		from.publish("", "from", numbered(3)...)
		home.await(moved(2503, 0))
		to.expect("to", numbered(3))

		home.must(home.Shovels().Delete("/", "s"))
		if from.publish("", "from", numbered(1)...); from.declare("from", nil) != 1 || len(home.Shovels().Statuses()) != 0 {
			t.Error("the deleted shovel went on, or had not acknowledged all")
		}
	})
}

func TestFromAnExchangeWithHeadersAndProperties(t *testing.T) {
	eachPairOfEnds(t, func(t *testing.T, home, from, to *node, ends string) {
		to.declare("to", nil)
		to.must(to.QueueBind("to", "a.b", "amq.direct", false, nil))
		home.put(ends + `"src-exchange": "amq.topic", "src-exchange-key": "a.*", "dest-exchange": "amq.direct",
			"dest-add-forward-headers": true, "dest-add-timestamp-header": true, "dest-publish-properties": {"app_id": "new", "delivery_mode": 2}`)
		home.await(in(shovel.Running))
		from.publish("amq.topic", "a.nowhere", numbered(1)...)
		from.publish("amq.topic", "a.b", amqp.Publishing{AppId: "old", Type: "kept", Headers: amqp.Table{"n": int16(1), "x-shovelled": []any{"earlier"}}})
		d := to.take("to", 1)[0]
		hops := d.Headers["x-shovelled"].([]any)
		hop := hops[0].(amqp.Table)
		if d.AppId != "new" || d.Type != "kept" || d.DeliveryMode != 2 || d.Headers["n"] != int16(1) || hops[1] != "earlier" ||
			hop["shovel-name"] != "s" || hop["src-exchange-key"] != "a.*" || strings.Contains(fmt.Sprint(hop), password) ||
			time.Since(time.Unix(d.Headers["x-shovelled-timestamp"].(int64), 0)) > time.Minute {
			t.Errorf("%+v", d)
		}
		home.await(moved(1, 1))
		if h := home.take(broker.ParkedQueue, 1)[0].Headers; h["x-parked-reason"] != "no_route" || h["x-parked-exchange"] != "amq.direct" || h["x-parked-routing-key"] != "a.nowhere" {
			t.Errorf("parked with %v", h)
		}
	})
}

func TestDeleteAfter(t *testing.T) {
	eachPairOfEnds(t, func(t *testing.T, home, from, to *node, ends string) {
		from.declare("from", nil)
		from.publish("", "from", numbered(5)...)
		for _, step := range []struct {
			after string
			left  int
		}{{`0`, 5}, {`2`, 3}, {`"queue-length"`, 0}, {`"queue-length"`, 0}} {
			home.put(ends + `"src-queue": "from", "dest-queue": "to", "src-delete-after": ` + step.after)
			home.eventually("its end", func() bool { return len(home.Shovels().List())+len(home.Shovels().Statuses()) == 0 })
			if left := from.declare("from", nil); left != step.left {
				t.Fatalf("%s left %d messages", step.after, left)
			}
		}
		to.expect("to", numbered(5))
	})
}

func TestWhatIsWrongWithTheNamedDestinationIsWaitedOut(t *testing.T) {
	eachPairOfEnds(t, func(t *testing.T, home, from, to *node, ends string) {
		from.declare("from", nil)
		from.publish("", "from", numbered(6)...)
		waitFor := func(part string) {
			t.Helper()
			home.await(func(s shovel.Status) bool { return s.State == shovel.Retrying && strings.Contains(s.LastError, part) })
		}
		home.put(ends + `"src-queue": "from", "dest-exchange": "absent", "max-tries": 1`)
		waitFor("no exchange 'absent'")
		home.put(ends + `"src-queue": "from", "dest-queue": "to", "dest-predeclared": true, "max-tries": 1, "src-prefetch-count": 1`)
		waitFor("no queue 'to'")
		to.declare("to", amqp.Table{"x-max-length": 3, "x-overflow": "reject-publish"})
		waitFor("nacked")
		to.expect("to", numbered(6))
		home.await(moved(6, 0))
	})
}

func TestBothRemoteEndsComeBack(t *testing.T) {
	home, there := startNode(t, postern.Config{}), startNode(t, postern.Config{})
	dead := startNode(t, postern.Config{})
	dead.stop()
	home.put(`"src-uri": [%q, %q], "src-queue": "from", "dest-uri": [%[1]q, %[2]q], "dest-queue": "to"`, dead.AMQPURL, there.AMQPURL)
	home.await(in(shovel.Running))
	config := there.stop()
	home.await(in(shovel.Retrying))
	there = startNode(t, config)
	there.publish("", "from", numbered(10)...)
	there.expect("to", numbered(10))
}

func TestAnOutageOutlastsTheConsumerTimeout(t *testing.T) {
	home := startNode(t, postern.Config{ConsumerTimeout: time.Millisecond})
	home.declare("from", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 0})
	home.publish("", "from", numbered(1)...)
	home.put(`"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp://", "dest-queue": "to", "dest-predeclared": true`)
	began := home.await(in(shovel.Retrying)).Since
	home.await(func(s shovel.Status) bool { return s.LastErrorTime.Sub(began) > 50*time.Millisecond })
	home.declare("to", nil)
	home.await(moved(1, 0))
}

func TestReconnectDelayZeroTerminates(t *testing.T) {
	home := startNode(t, postern.Config{})
	const keys = `"src-uri": "amqp://", "src-queue": "from", "src-predeclared": true, "dest-uri": "amqp://", "dest-queue": "to", "reconnect-delay": 0`
	home.put(keys)
	if status := home.await(in(shovel.Terminated)); !strings.Contains(status.LastError, "source: NOT_FOUND") {
		t.Errorf("%+v", status)
	}
	home.declare("from", nil)
	home.put(keys)
	home.await(in(shovel.Running))
}

func TestShovelsSurviveARestartAndGoWithTheirVHost(t *testing.T) {
	home := startNode(t, postern.Config{})
	home.must(home.Broker().PutVHost(broker.VHostSpec{Name: "other", Limits: map[string]int{"max-connections": 1}}))
	home.must(home.Broker().PutPermission(auth.Permission{User: "admin", VHost: "other"}))
	home.must(home.Shovels().Put("other", "back", []byte(`{"src-uri": "amqp:///other", "src-queue": "q", "dest-uri": "amqp://", "dest-queue": "to"}`)))
	home.put(`"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp:///other", "dest-queue": "q"`)
	before := home.Shovels().List()

	home = startNode(t, home.stop())
	if after := home.Shovels().List(); len(after) != 2 || !reflect.DeepEqual(before, after) {
		t.Fatalf("before %s, after %s", before, after)
	}
	home.declare("from", nil)
	home.declare("to", nil)
	home.publish("", "from", numbered(3)...)
	home.expect("to", numbered(3))
	conn, err := amqp.Dial(home.AMQPURL + "other") // Shovels take none of its connections.
	home.must(err)
	conn.Close()

	home.must(home.Broker().DeleteVHost("other"))
	home.eventually("its shovel's end", func() bool { return len(home.Shovels().Statuses()) == 1 })
	home = startNode(t, home.stop())
	if err := home.Shovels().Delete("/", "back"); len(home.Shovels().List()) != 1 || broker.AsError(err).Code != broker.NotFound {
		t.Errorf("%s, %v", home.Shovels().List(), err)
	}
}

func TestADefinitionsFileIsCheckedWholeAndStartsItsShovels(t *testing.T) {
	write := func(key string) string {
		path := filepath.Join(t.TempDir(), "definitions.json")
		err := os.WriteFile(path, []byte(`{"vhosts": [{"name": "new"}], "parameters": [{"vhost": "/", "component": "shovel", "name": "s",
			"value": {"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp:///new", "`+key+`": "q"}}]}`), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	config := postern.Config{AMQP: []string{"127.0.0.1:0"}, DataDir: t.TempDir(), Definitions: write("dest-address")}
	if _, err := postern.Start(config); err == nil || !strings.Contains(err.Error(), `shovel 's' in vhost '/': "dest-address" asks for AMQP 1.0`) {
		t.Fatal(err)
	}
	config.Definitions = write("dest-queue")
	home := startNode(t, config)
	home.await(in(shovel.Running))
	home.publish("", "from", numbered(1)...)
	home.await(moved(1, 0))
}

func TestABadPutLeavesTheShovelRunning(t *testing.T) {
	home := startNode(t, postern.Config{})
	home.put(`"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp://", "dest-queue": "to"`)
	before := home.await(in(shovel.Running))
	for _, value := range []string{`{`, `[1]`, `{"src-uri": "amqp://"}`} {
		if err := home.Shovels().Put("/", "s", []byte(value)); err == nil || broker.AsError(err).Code != broker.PreconditionFailed {
			t.Errorf("%s: %v", value, err)
		}
	}
	if after := home.Shovels().Statuses()[0]; after != before {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestPasswordsStaySecret(t *testing.T) {
	home, there, gone := startNode(t, postern.Config{}), startNode(t, postern.Config{}), startNode(t, postern.Config{})
	gone.stop()
	home.declare("from", nil)
	home.publish("", "from", numbered(1)...)
	var told []any
	for _, uri := range []string{
		strings.Replace(there.AMQPURL, "admin", "nobody", 1), there.AMQPURL + "absent", gone.AMQPURL,
		strings.Replace(gone.AMQPURL, "amqp", "http", 1) + "?token=" + password,
	} {
		home.put(`"src-uri": "amqp://", "src-queue": "from", "dest-uri": [%q]`, uri)
		told = append(told, home.await(in(shovel.Retrying)), string(home.Shovels().List()[0].Value))
	}
	for _, line := range home.log.All() {
		told = append(told, line.Message, line.ContextMap())
	}
	if text := fmt.Sprint(told...); strings.Contains(text, password) || !strings.Contains(text, "admin:xxxxx@") || !strings.Contains(text, "login refused") {
		t.Error(text)
	}
}

func TestANamedKeyReplacesThoseInCC(t *testing.T) {
	eachPairOfEnds(t, func(t *testing.T, home, from, to *node, ends string) {
		from.declare("from", nil)
		from.must(from.QueueBind("from", "to", "amq.direct", false, nil))
		to.declare("to", nil)
		to.declare("private", nil)
		for keys, copies := range map[string]int{
			`"dest-queue": "to"`:                             0,
			`"dest-exchange": "", "dest-exchange-key": "to"`: 0,
			`"dest-exchange": ""`:                            1,
		} {
			from.publish("amq.direct", "to", amqp.Publishing{Headers: amqp.Table{"CC": []any{"private"}, "other": "kept"}})
			home.put(ends + `"src-queue": "from", ` + keys)
			home.await(moved(1, 0))
			home.must(home.Shovels().Delete("/", "s"))
			got, err := to.QueuePurge("private", false)
			if headers := to.take("to", 1)[0].Headers; err != nil || got != copies || headers["other"] != "kept" {
				t.Errorf("%s: %d copies went astray, with %v; error %v", keys, got, headers, err)
			}
		}
	})
}

// crashOn leads to a node, and closes a connection that mentions the name as
// RabbitMQ does when it cannot word a refusal. It returns its URL.
func crashOn(name string, behind *node) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	behind.must(err)
	behind.t.Cleanup(func() { listener.Close() })
	address := behind.AMQPAddresses()[0]
	relay := func(client net.Conn) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		}()
		for buffer := make([]byte, 64<<10); err == nil; {
			var n int
			if n, err = client.Read(buffer); strings.Contains(string(buffer[:n]), name) {
				_, _ = client.Write(wire.AppendMethod(nil, 0, &wire.ConnectionClose{ReplyCode: amqp.InternalError, ReplyText: "INTERNAL_ERROR"}))
			} else {
				_, _ = server.Write(buffer[:n])
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return strings.Replace(behind.AMQPURL, address, listener.Addr().String(), 1)
}

func TestARefusalThatTheBrokerCannotWordHoldsNothingUp(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 120)
	to, home := startNode(t, postern.Config{}), startNode(t, postern.Config{})
	to.declare("q", nil)
	home.declare("q", nil)
	home.must(home.ExchangeDeclare(long, "fanout", false, false, false, false, nil))
	home.must(home.QueueBind("q", "", long, false, nil))
	home.publish(long, "", numbered(1)...)
	home.publish("", "q", numbered(3)...)
	home.put(`"src-uri": "amqp://", "src-queue": "q", "dest-uri": %q`, crashOn(long, to))
	home.await(moved(3, 1))
	to.expect("q", numbered(3))
}
