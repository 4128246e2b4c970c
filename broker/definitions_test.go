package broker_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2/v2"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/definitions"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

// startWithFile restarts with a file of testdata, or with none, and returns the warnings.
func (f *fixture) startWithFile(name string) *observer.ObservedLogs {
	f.t.Helper()
	f.usesLookahead()
	core, warnings := observer.New(zap.WarnLevel)
	f.config.Logger, f.config.Definitions = zap.New(core), nil
	if name != "" {
		var err error
		f.config.Definitions, err = definitions.ReadFile(filepath.Join("testdata", name))
		f.must(err)
	}
	f.must(f.tryRestart())
	return warnings
}

func (f *fixture) startWithText(text string) (err error) {
	f.t.Helper()
	f.config.Definitions, err = definitions.Read("given.json", strings.NewReader(text))
	f.must(err)
	return f.tryRestart()
}

// checkShop uses all that the exports have in the vhost shop.
func (f *fixture) checkShop(user string) {
	f.t.Helper()
	c := f.connect(user, "shop")
	c.send(newMessage("events", "order.new", "1", persistent), newMessage("amq.direct", "orders", "2", persistent),
		newMessage("events", "order.paid", "3", message.Properties{Headers: table("size", int32(3), "gift", true)}),
		newMessage("events", "refund", "4", persistent), newMessage("shards", "any", "5", persistent))
	f.expect(c.drain("orders"), "2", "3") // The operator policy keeps two,
	f.expect(c.drain("dead"), "1", "4")   // and the policy says where the rest goes.
	f.expect(c.drain("large"), "3", "5")
	c.queue("large", "x-queue-type", "classic", "x-max-priority", 5, "x-message-ttl", 1<<32)
	f.refused(c.tryPublish("dead", ""), broker.AccessRefused, "internal")
	c.queue("fourth", "x-delivery-limit", 1) // Only a quorum queue, the vhost's default, may have that.
	f.atLimit(c.tryDeclare("fifth"), broker.PreconditionFailed, "(4) is reached")
}

func TestAWholeBrokersExport(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.forgetAll()
		for _, file := range []string{"rabbitmq-4.2.json", "rabbitmq-4.2.json", ""} {
			if warnings := f.startWithFile(file); warnings.Len() > 0 {
				f.t.Fatalf("warnings: %v", warnings.All())
			}
			f.checkShop("admin")
			f.expectLogins(map[string]bool{"admin:admin-secret": true, "shop:shop-secret": true, "guest:guest": true, "certificate:": false})
			shop := f.connect("shop", "shop")
			f.refused(shop.tryDeclare("q"), broker.AccessRefused, "configure access")
			f.refused(shop.tryPublish("audit", ""), broker.AccessRefused, "write access")
			f.refused(shop.tryPublish("events", "refund"), broker.AccessRefused, "topic 'refund'")
			f.connect("shop", "shop")
			f.atLimit(f.tryConnect("shop", "shop"), broker.NotAllowed, "(2) is reached")
			if region, _ := f.GlobalParameter("region"); region != `{"name":"eu","zones":[1,2]}` {
				f.t.Errorf("the global parameter is %s", region)
			}
			_, err := f.connect("admin", "/").PurgeQueue("temporary")
			if (err == nil) != (file != "") {
				f.t.Errorf("with the file %q, purging its transient queue gave %v", file, err)
			}
		}
	})
}

func TestOneVHostsExport(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.startWithFile("rabbitmq-4.2-vhost.json")
		f.checkShop("guest")

		f.forgetAll()
		f.config.User, f.config.Password = "admin", "secret"
		f.startWithFile("rabbitmq-4.2-vhost.json")
		f.checkShop("admin")

		f.must(f.startWithText(`{"rabbit_version": "3.9.0", "queues": [{"name": "q"}]}`))
		f.connect("admin", "/").put("q", "an older export names no vhost")
	})
}

func TestRabbitmqctlsExport(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		// It leaves internal exchanges out, and their bindings in.
		export, err := os.ReadFile("testdata/rabbitmq-4.2-ctl.json")
		f.must(err)
		if err := f.startWithText(string(export)); err == nil || !strings.Contains(err.Error(), "no exchange 'dead' in vhost 'shop'; define it") {
			f.t.Fatalf("got %v", err)
		}
		f.must(f.startWithText(`{"vhosts": [{"name": "shop"}], "exchanges": [{"vhost": "shop", "name": "dead", "type": "fanout"}]}`))
		if skipped := f.startWithFile("rabbitmq-4.2-ctl.json").FilterMessageSnippet("skipped a binding"); skipped.Len() != 1 {
			f.t.Errorf("%d warnings of its binding from the default exchange", skipped.Len())
		}
		f.connect("admin", "/").expectKept("tie", "345") // as on the node that it came from
		c := f.connect("admin", "shop")
		c.queue("fourth")
		f.atLimit(c.tryDeclare("fifth"), broker.PreconditionFailed, "(4) is reached")
	})
}

func TestARabbitMQ3File(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.forgetAll()
		f.startWithFile("rabbitmq-3.12.json")
		f.expectLogins(map[string]bool{"worker:worker-secret": true, "guest:guest": false})
		c := f.connect("worker", "jobs")
		c.queue("mail", "x-message-ttl", int32(60000))
		c.expectKept("mail", "45")
		c.expectKept("billing", "012345") // A policy for mirrors passes quorum queues over.
		c.send(newMessage("later", "", "due", message.Properties{Headers: table("x-delay", 1000)}))
		f.expect(c.drain("billing"))
		f.pass(2 * time.Second)
		f.expect(c.drain("billing"), "due")
	})
}

func TestTheFirstAdministratorBesideDefinitions(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.forgetAll()
		f.config.User, f.config.Password = "root", "secret"
		for range 2 {
			f.startWithFile("rabbitmq-4.2.json")
			f.expectLogins(map[string]bool{"root:secret": true, "admin:admin-secret": true, "guest:guest": false})
		}
		f.refused(f.tryConnect("root", "shop"), broker.NotAllowed, "refused")

		f.forgetAll()
		f.must(f.startWithText(`{"permissions": [{"user": "root", "configure": "^mine$", "write": "", "read": ""}]}`))
		f.refused(f.connect("root", "/").tryDeclare("q"), broker.AccessRefused, "configure access")
	})
}

func TestDefinitionsMeetWhatExists(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("q")
		c.exchange("x", "fanout")
		c.bind("x", "", "q")
		c.put("q", "old")
		f.must(f.PutUser(auth.User{Name: "ann", Limits: auth.Limits{"max-connections": 0}}))
		f.limitVHost("max-queues", 1)
		f.must(f.PutPolicy(policy("p", "", definition{"max-length": 1})))
		core, warnings := observer.New(zap.WarnLevel)
		f.config.Logger = zap.New(core)
		f.must(f.startWithText(`{
			"vhosts": [{"name": "/"}],
			"users": [{"name": "ann", "password": "new"}],
			"permissions": [{"user": "ann", "vhost": "/", "configure": "", "write": "", "read": ""}],
			"policies": [{"vhost": "/", "name": "p", "pattern": "", "definition": {"max-length": 2}}],
			"exchanges": [{"vhost": "/", "name": "x", "type": "direct"}],
			"queues": [{"vhost": "/", "name": "q", "arguments": {"x-max-length": 0}}]}`))

		c = f.connect("guest", "/")
		c.send(newMessage("x", "any", "new", persistent))
		f.expect(c.drain("q"), "old", "new")
		f.expectLogins(map[string]bool{"ann:new": true})
		f.atLimit(f.tryConnect("ann", "/"), broker.NotAllowed, "(0) is reached")
		f.atLimit(c.tryDeclare("second"), broker.PreconditionFailed, "(1) is reached")
		logged := fmt.Sprint(warnings.All())
		if !strings.Contains(logged, "'type' for exchange 'x'") || !strings.Contains(logged, "'x-max-length' for queue 'q'") {
			f.t.Errorf("the warnings are %s", logged)
		}
	})
}

func TestBadDefinitionsChangeNothing(t *testing.T) {
	const good = `"original_vhost_name": "new", "global_parameters": [{"name": "g", "value": 1}], `
	binding := func(source, destination, rest string) string {
		return fmt.Sprintf(`"queues": [{"name": "q"}], "exchanges": [{"name": "hash", "type": "x-consistent-hash"}],
			"bindings": [{"source": %q, "destination": %q, "destination_type": "queue"%s}]`, source, destination, rest)
	}
	for want, bad := range map[string]string{
		"queue 's' in vhost 'new': Postern has no stream queues": `"queues": [{"name": "s", "type": "stream"}]`,
		"invalid arg 'x-max-length' for queue 'q'":               `"queues": [{"name": "q", "arguments": {"x-max-length": "5"}}]`,
		"queue 'q' in vhost 'gone': there is no such vhost":      `"queues": [{"name": "q", "vhost": "gone"}]`,
		"are reserved":   `"queues": [{"name": "amq.rabbitmq.reply-to"}]`,
		"1 to 255 bytes": `"queues": [{"name": ""}]`,
		"and 2 more":     `"queues": [` + strings.Repeat(`{"name": ""},`, 11) + `{"name": ""}]`,
		"exchange 'x' in vhost 'new': unknown exchange type 'x-federation-upstream'": `"exchanges": [{"name": "x", "type": "x-federation-upstream"}]`,
		"policy 'p' in vhost 'new': federation-upstream is for federation":           `"policies": [{"name": "p", "pattern": "", "definition": {"federation-upstream": "u"}}]`,

		"did you mean overflow?":      `"parameters": [{"component": "operator_policy", "name": "p", "value": {"pattern": "", "definition": {"overflw": 1}}}]`,
		`no limit "max-exchanges"`:    `"parameters": [{"component": "vhost-limits", "name": "limits", "value": {"max-exchanges": 1}}]`,
		"vhost 'v': ":                 `"vhosts": [{"name": "v", "default_queue_type": "stream"}]`,
		"user 'ann'":                  `"users": [{"name": "ann", "password_hash": "plain text"}]`,
		`add the user to "users"`:     `"permissions": [{"user": "ann", "configure": "", "write": "", "read": ""}]`,
		"the read permission":         `"topic_permissions": [{"user": "guest", "exchange": "x", "write": "", "read": "("}]`,
		"no exchange 'gone' in vhost": binding("gone", "q", ""),
		"binding from 'hash' to 'gone' in vhost 'new': no queue 'gone'": binding("hash", "gone", ""),
		"key must be an integer":  binding("hash", "q", `, "routing_key": "heavy"`),
		"x-match":                 binding("amq.match", "q", `, "arguments": {"x-match": "some"}`),
		"takes no bindings":       binding("hash", "", ""),
		"is longer than 255 byte": binding("amq.direct", "q", `, "routing_key": "`+strings.Repeat("k", 256)+`"`),
	} {
		t.Run(want, func(t *testing.T) {
			withBroker(t, func(f *fixture, _ *client) {
				f.forgetAll()
				err := f.startWithText("{" + good + bad + "}")
				if err == nil || !strings.HasPrefix(err.Error(), "given.json: ") || !strings.Contains(err.Error(), want) {
					f.t.Fatalf("got %v", err)
				}
				f.config.User, f.config.Password = "admin", "secret"
				f.startWithFile("")
				f.refused(f.DeleteVHost("new"), broker.NotAllowed, "not found")
				if _, saved := f.GlobalParameter("g"); saved {
					f.t.Error("the global parameter was saved")
				}
			})
		})
	}
}

func TestDefinitionsLargerThanTheLog(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		const count = 3000
		var queues, bindings []string
		for i := range count {
			queues = append(queues, fmt.Sprintf(`{"name": "q%d"}`, i))
			bindings = append(bindings, fmt.Sprintf(`{"source": "amq.direct", "destination": "q%d", "destination_type": "queue", "routing_key": "%[1]d"}`, i))
		}
		f.must(f.startWithText(`{"queues": [` + strings.Join(queues, ",") + `], "bindings": [` + strings.Join(bindings, ",") + `]}`))
		f.startWithFile("")
		c := f.connect("guest", "/")
		c.send(newMessage("amq.direct", "2999", "last", persistent))
		f.expect(c.drain("q2999"), "last")
	})
}

// FuzzDefinitions checks that what passes the rehearsal loads, and is restored.
func FuzzDefinitions(f *testing.F) {
	f.Cleanup(regexp2.StopTimeoutClock)
	files, _ := filepath.Glob("testdata/*.json")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(`{"queues":[{"name":"q","arguments":{"a":[1.5,{"b":null}]}}],"bindings":[{"source":"amq.match","destination":"q","destination_type":"queue"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := definitions.Read("fuzzed", bytes.NewReader(data))
		if err != nil {
			return
		}
		config := broker.Config{FS: lossy.New(), Store: store.Options{LogSize: 16 << 10}, Definitions: d}
		for start := range 2 {
			b, err := broker.Open(config)
			if err != nil && start == 0 && strings.Contains(err.Error(), "nothing was loaded") {
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := b.Close(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
