package broker_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2/v2"

	"postern/broker"
)

type definition = map[string]any

func policy(name, pattern string, d definition) broker.Policy {
	return broker.Policy{VHost: "/", Name: name, Pattern: pattern, Definition: d}
}

// usesLookahead stops the goroutine that times such patterns, which would
// outlive the test.
func (f *fixture) usesLookahead() { f.t.Cleanup(regexp2.StopTimeoutClock) }

// kept offers a queue the bodies 0 to 5, and returns those that it keeps.
func (c *client) kept(queue string) (bodies string) {
	c.f.t.Helper()
	_, err := c.PurgeQueue(queue) // A power cut may have undone the last gets.
	c.f.must(err)
	for _, body := range "012345" {
		c.send(newMessage("", queue, string(body), persistent))
	}
	for _, e := range c.drain(queue) {
		bodies += string(e.Message.Body())
	}
	return bodies
}

func (c *client) expectKept(queue, want string) {
	c.f.t.Helper()
	if got := c.kept(queue); got != want {
		c.f.t.Fatalf("%s kept %q, want %q", queue, got, want)
	}
}

// Which source wins was seen on RabbitMQ 4.2.
func TestArgumentsAndPoliciesCombine(t *testing.T) {
	const length, overflow, reject, drop = "max-length", "overflow", "reject-publish", "drop-head"
	quorum := func(arguments ...any) []any { return append(arguments, "x-queue-type", "quorum") }
	for name, test := range map[string]struct {
		arguments        []any
		policy, operator definition
		want             string
	}{
		"lower argument":         {[]any{"x-max-length", 2}, definition{length: 4}, definition{length: 3}, "45"},
		"lower policy":           {[]any{"x-max-length", 4}, definition{length: 2}, definition{length: 3}, "45"},
		"lower operator policy":  {[]any{"x-max-length", 4}, definition{length: 3}, definition{length: 2.0}, "45"},
		"bytes":                  {nil, definition{"max-length-bytes": 3}, nil, "345"},
		"a time beyond all":      {nil, definition{"message-ttl": int64(math.MaxInt64), "expires": 1e30}, nil, "012345"},
		"overflow argument":      {[]any{"x-overflow", reject}, definition{length: 2, overflow: drop}, definition{overflow: drop}, "01"},
		"operator's overflow":    {nil, definition{length: 2, overflow: drop}, definition{overflow: reject}, "01"},
		"quorum overflow policy": {quorum("x-overflow", reject), definition{length: 2, overflow: drop}, nil, "45"},
		"quorum with dlx mode":   {quorum(), definition{length: 2, overflow: "reject-publish-dlx"}, nil, "45"},
		"mirroring":              {nil, definition{length: 1, "ha-mode": "nodes", "ha-params": []any{"rabbit@a"}}, nil, "5"},
		"quorum key on classic":  {nil, definition{length: 1, "delivery-limit": 1}, nil, "012345"},
		"classic key on quorum":  {quorum(), definition{length: 1, "queue-mode": "lazy"}, nil, "012345"},
	} {
		t.Run(name, func(t *testing.T) {
			withBroker(t, func(f *fixture, c *client) {
				c.queue("q", test.arguments...)
				f.must(f.PutPolicy(policy("p", "", test.policy)))
				if test.operator != nil {
					f.must(f.PutOperatorPolicy(policy("p", "", test.operator)))
				}
				c.expectKept("q", test.want)
				f.cutPower().expectKept("q", test.want)
			})
		})
	}
}

func TestOnlyTheFirstMatchingPolicyCounts(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("classic")
		c.queue("quorum", "x-queue-type", "quorum")
		put := func(name, applyTo string, priority, length int) {
			f.must(f.PutPolicy(broker.Policy{
				VHost: "/", Name: name, ApplyTo: applyTo, Priority: priority, Definition: definition{"max-length": length},
			}))
		}
		put("b", "queues", -1, 4)
		put("a", "all", -1, 5)
		put("exchanges", "exchanges", 9, 0)
		put("quorum", "quorum_queues", 1, 1)
		c.expectKept("classic", "2345")
		c.expectKept("quorum", "5")

		put("a", "classic_queues", 2, 2)
		f.must(f.DeletePolicy("/", "quorum"))
		for _, c := range []func() *client{func() *client { return c }, f.cutPower} {
			c := c()
			c.expectKept("classic", "45")
			c.expectKept("quorum", "2345")
		}
		f.refused(f.DeletePolicy("/", "quorum"), broker.NotFound, "no policy 'quorum' in vhost '/'")
		f.refused(f.DeleteOperatorPolicy("/", "a"), broker.NotFound, "no operator policy 'a'")
	})
}

func TestAPolicyActsOnWhatIsThere(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		f.usesLookahead()
		c.queue("work")
		c.queue("dead")
		c.put("work", "a", "b", "c")
		f.must(f.PutPolicy(policy("p", "^(?!dead)", definition{"dead-letter-exchange": "", "dead-letter-routing-key": "dead"})))
		f.must(f.PutOperatorPolicy(policy("cap", "^work$", definition{"max-length": 1})))
		f.expect(c.drain("dead"), "a", "b")

		f.must(f.PutOperatorPolicy(policy("cap", "^work$", definition{"message-ttl": 5000})))
		c.put("work", "later")
		f.pass(5 * time.Second)
		f.expect(c.drain("work"), "c")
		f.expect(c.drain("dead"), "later")

		f.must(f.DeleteOperatorPolicy("/", "cap"))
		c.put("work", "d")
		f.pass(time.Hour)
		f.expect(c.drain("work"), "d")
	})
}

func TestExpiresCountsFromThePolicy(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.queue("idle")
		f.pass(time.Hour)
		f.must(f.PutPolicy(policy("p", "idle", definition{"expires": 10_000})))
		f.pass(9 * time.Second)
		c.put("idle", "still there")
		f.must(f.PutPolicy(policy("unrelated", "other", definition{"max-length": 1})))
		f.pass(time.Second)
		_, err := c.DeclareQueue(broker.QueueSpec{Name: "idle", Passive: true})
		f.refused(err, broker.NotFound, "idle")
	})
}

func TestAlternateExchangePolicy(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		c.exchange("plain", "direct")
		c.exchange("own", "direct", "alternate-exchange", "amq.direct")
		c.queue("by policy")
		c.queue("by argument")
		c.bind("amq.fanout", "", "by policy")
		c.bind("amq.direct", "k", "by argument")
		returned := func(exchange string) bool { return len(c.send(newMessage(exchange, "k", exchange, persistent))) > 0 }

		before := returned("plain") // The channel now remembers this route.
		f.must(f.PutPolicy(policy("p", "^(plain|own)$", definition{"alternate-exchange": "amq.fanout"})))
		during := returned("plain") || returned("own") || returned("plain")
		f.must(f.DeletePolicy("/", "p"))
		if after := returned("plain"); !before || during || !after {
			f.t.Fatalf("returned before, under and after the policy: %v, %v, %v", before, during, after)
		}
		f.expect(c.drain("by policy"), "plain", "plain")
		f.expect(c.drain("by argument"), "own")
	})
}

func TestPoliciesEndWithTheirVHost(t *testing.T) {
	withBroker(t, func(f *fixture, _ *client) {
		f.must(f.PutPolicy(policy("p", "", definition{"max-length": 1})))
		f.must(f.PutOperatorPolicy(policy("p", "", definition{"max-length": 2})))
		f.must(f.DeleteVHost("/"))
		f.refused(f.PutPolicy(policy("p", "", definition{"max-length": 1})), broker.NotAllowed, "vhost / not found")
		f.must(f.PutVHost(broker.VHostSpec{Name: "/"}))
		f.permit("guest", "/", ".*", ".*", ".*")
		c := f.cutPower()
		c.queue("q")
		c.expectKept("q", "012345")
	})
}

func TestBadPolicies(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		for want, d := range map[string]definition{
			"the definition is empty":                        {},
			"max-length is -1, and must be an integer":       {"max-length": -1},
			`max-length is "5"`:                              {"max-length": "5"},
			"message-ttl is 1.5":                             {"message-ttl": 1.5},
			"message-ttl is NaN":                             {"message-ttl": math.NaN()},
			"expires is +Inf":                                {"expires": math.Inf(1)},
			"expires is 0, and must be an integer of at":     {"expires": 0},
			"must be one of drop-head, reject-publish":       {"overflow": "drop-tail"},
			"dead-letter-exchange is 1":                      {"dead-letter-exchange": 1},
			"at most 255 bytes":                              {"dead-letter-routing-key": strings.Repeat("k", 256)},
			"queue-version is 3":                             {"queue-version": 3},
			"a count or a list of nodes":                     {"ha-params": []any{1}},
			`cannot set "max-priority"; remove it`:           {"max-priority": 5},
			"did you mean message-ttl?":                      {"x-message-ttl": 5},
			"federation-upstream-set is for federation":      {"federation-upstream-set": "all"},
			"max-age is for stream queues, which Postern do": {"max-age": "1D", "max-length": 1},
		} {
			f.refused(f.PutPolicy(policy("p", "", d)), broker.PreconditionFailed, want)
		}
		good := definition{"max-length": 1}
		for want, p := range map[string]broker.Policy{
			"1 to 255 bytes":         policy("", "", good),
			"UTF-8":                  policy("\xff", "", good),
			"no regular expression":  policy("p", "(", good),
			`apply-to is "queue"`:    {VHost: "/", Name: "p", ApplyTo: "queue", Definition: good},
			"has no stream queues; ": {VHost: "/", Name: "p", ApplyTo: "streams", Definition: good},
		} {
			f.refused(f.PutPolicy(p), broker.PreconditionFailed, want)
		}
		f.refused(f.PutOperatorPolicy(policy("p", "", definition{"dead-letter-exchange": "x"})),
			broker.PreconditionFailed, "operator policy 'p' in vhost '/': an operator policy cannot set dead-letter-exchange")
		c.queue("q")
		c.expectKept("q", "012345")
	})
}
