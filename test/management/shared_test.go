package management

import (
	"net/url"
	"testing"
)

// sharedTests pass on RabbitMQ too.
var sharedTests = map[string]func(*testing.T, client){
	"declarations": testDeclarations,
	"bindings":     testBindings,
	"lists":        testLists,
	"messages":     testMessages,
	"users":        testUsers,
	"settings":     testSettings,
	"permissions":  testPermissions,
	"rabbit-hole":  testRabbitHole,
}

func TestPostern(t *testing.T) {
	for name, test := range sharedTests {
		t.Run(name, func(t *testing.T) { test(t, start(t)) })
	}
}

const absent = `{"error":"Object Not Found","reason":"Not Found"}`

func testDeclarations(_ *testing.T, c client) {
	for _, name := range []string{"q", "a/b", "a%41", "a%2Fb", "é +?#", "<b>"} {
		path := "queues/$V/" + url.PathEscape(name)
		c.want(201, "PUT "+path, `{"durable":"true","arguments":{"x-max-length":5}}`)
		c.want(204, "PUT "+path, `{"durable":true,"arguments":{"x-max-length":5}}`)
		c.get(path + "/").has(`{"name":"` + name + `","vhost":"$V","durable":true,"type":"classic","arguments":{"x-max-length":5}}`)
		c.want(204, "DELETE "+path, "")
		c.want(404, "DELETE "+path, "").has(absent)
	}
	c.want(201, "PUT queues/$V/bare", "")
	c.get("queues/$V/bare").has(`{"durable":false,"auto_delete":false,"exclusive":false}`)
	c.want(400, "PUT queues/$V/bare", `{"durable":true}`).says("inequivalent arg 'durable'")
	c.want(400, "PUT queues/$V/bad", "{").says("not_json")
	c.want(400, "PUT queues/$V/bad", `{"durable":"perhaps"}`)
	c.want(404, "PUT queues/$V-none/q", "{}").has(`{"error":"not_found","reason":"vhost_not_found"}`)
	c.want(404, "GET queues/$V-none", "").has(absent)
	c.want(404, "GET no-such-thing", "").has(absent)
	c.want(405, "POST overview", "")

	c.want(201, "PUT exchanges/$V/x", `{"type":"topic","internal":true,"arguments":[]}`)
	c.want(400, "PUT exchanges/$V/x", `{"type":"fanout"}`)
	c.want(400, "PUT exchanges/$V/y", `{"type":"zz"}`).says("unknown exchange type 'zz'")
	c.want(401, "PUT exchanges/$V/amq.mine", `{"type":"topic"}`)
	c.want(401, "DELETE exchanges/$V/amq.topic", "")
	c.get("exchanges/$V/amq.default").has(`{"name":"","type":"direct","durable":true}`)
	c.want(201, "POST bindings/$V/e/x/q/bare", "{}")
	c.want(400, "DELETE exchanges/$V/x?if-unused=true", "").says("in use")
	c.want(204, "DELETE exchanges/$V/x", "")
	c.want(404, "GET exchanges/$V/x", "").has(absent)
}

func testBindings(t *testing.T, c client) {
	c.want(201, "PUT queues/$V/q", "{}")
	const between = "bindings/$V/e/amq.topic/q/"
	for key, location := range map[string]string{"order.*": "q/order.%252A", "": "q/~", "a ~b/é": "q/a%2B%257Eb%252F%25C3%25A9"} {
		if got := c.want(201, "POST "+between+"q", `{"routing_key":"`+key+`"}`).header.Get("Location"); got != location {
			t.Errorf("the Location of %q is %q, want %q", key, got, location)
		}
		c.get(between + location).has(`{"source":"amq.topic","destination":"q","destination_type":"queue","routing_key":"` + key + `"}`)
		c.want(204, "DELETE "+between+location, "")
		c.want(404, "DELETE "+between+location, "")
	}
	first := c.want(201, "POST "+between+"q", `{"routing_key":"k","arguments":{"a":1}}`).header.Get("Location")
	c.want(201, "POST "+between+"q", `{"routing_key":"k","arguments":{"a":2}}`)
	c.want(204, "DELETE "+between+first, "")
	c.get("queues/$V/q/bindings").has(`[{"source":"","routing_key":"q","properties_key":"q"},{"arguments":{"a":2}}]`)
	c.get("exchanges/$V/amq.default/bindings/source").has(`[{"destination":"q"}]`)

	c.want(201, "POST bindings/$V/e/amq.fanout/e/amq.topic", "{}")
	c.get("exchanges/$V/amq.topic/bindings/destination").has(`[{"source":"amq.fanout","destination_type":"exchange"}]`)
	c.get("bindings/$V").has(`[{"source":""},{"source":"amq.fanout"},{"source":"amq.topic"}]`)
	c.want(404, "POST "+between+"none", "{}").says("no queue 'none'")
	c.want(401, "POST bindings/$V/e/amq.default/q/q", "{}")
}

func testLists(t *testing.T, c client) {
	for name, length := range map[string]string{"a1": "30", "a2": "4", "b1": "100"} {
		c.want(201, "PUT queues/$V/"+name, `{"arguments":{"x-max-length":`+length+`}}`)
	}
	if got := c.get("queues/$V?columns=name,arguments.x-max-length").at("0").(map[string]any); len(got) != 2 {
		t.Errorf("got %v", got)
	}
	for query, want := range map[string]string{
		"sort=name&sort_reverse=true":            `[{"name":"b1"},{"name":"a2"},{"name":"a1"}]`,
		"sort=arguments.x-max-length":            `[{"name":"a2"},{"name":"a1"},{"name":"b1"}]`,
		"name=b":                                 `[{},{},{}]`,
		"page=2&page_size=2":                     `{"items":[{"name":"b1"}],"item_count":1,"page":2,"page_count":2,"page_size":2,"total_count":3}`,
		"page=1&name=A":                          `{"items":[{"name":"a1"},{"name":"a2"}],"filtered_count":2,"total_count":3,"page_size":100}`,
		"page=1&name=%5E(?!a).1$&use_regex=true": `{"items":[{"name":"b1"}]}`,
		"page=1&name=zz":                         `{"items":[],"page_count":0}`,
		"page=1&page_size=1&columns=name":        `{"items":[{"name":"a1","vhost":null}],"total_count":3}`,
	} {
		c.get("queues/$V?" + query).has(want)
	}
	c.get("queues/$V/a1?columns=name").has(`{"name":"a1","vhost":null}`)
	c.want(400, "GET queues/$V?page=9", "").has(`{"error":"page_out_of_range"}`)
	for _, query := range []string{"page=0", "page=1&page_size=501"} {
		c.want(400, "GET queues/$V?"+query, "").has(`{"error":"invalid_pagination_parameters"}`)
	}
}

func testMessages(_ *testing.T, c client) {
	c.want(201, "PUT queues/$V/dead", "{}")
	c.want(201, "PUT queues/$V/q", `{"arguments":{"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead",
		"x-max-length":3,"x-overflow":"reject-publish"}}`)
	const properties = `{"priority":2,"delivery_mode":2,"timestamp":1700000000,"type":"t","headers":{"n":1,"f":1.5,"in":{"list":["a",true]}}}`
	c.publish("amq.default", "q", properties, "héllo").has(`{"routed":true}`)
	c.want(200, "POST exchanges/$V//publish", `{"routing_key":"q","properties":{},"payload":"/wA=","payload_encoding":"base64"}`)
	c.publish("amq.default", "q", "{}", "third")
	const another = `{"routing_key":"q","properties":{},"payload":"","payload_encoding":"string"}`
	c.want(400, "POST exchanges/$V/amq.default/publish", another).says("Check queue limits")
	c.want(404, "POST exchanges/$V/none/publish", another)
	c.want(400, "POST exchanges/$V/amq.default/publish", `{"routing_key":"q"}`).says("payload")
	c.publish("amq.topic", "nobody", "{}", "").has(`{"routed":false}`)

	get := func(queue, mode, more string) answer {
		return c.want(200, "POST queues/$V/"+queue+"/get", `{"ackmode":"`+mode+`",`+more+`}`)
	}
	get("q", "ack_requeue_true", `"count":"2","encoding":"auto"`).has(`[
		{"payload":"héllo","payload_encoding":"string","payload_bytes":6,"redelivered":false,"message_count":2,"exchange":"","routing_key":"q",
			"properties":` + properties + `},
		{"payload":"/wA=","payload_encoding":"base64","message_count":1}]`)
	get("q", "ack_requeue_false", `"count":1,"encoding":"base64","truncate":1`).has(`[{"payload":"aA==","payload_bytes":6,"redelivered":true}]`)
	get("q", "reject_requeue_false", `"count":1,"encoding":"auto"`).has(`[{"payload":"/wA="}]`)
	eventually(c.t, "the dead letter", func() bool { return get("dead", "ack_requeue_true", `"count":9,"encoding":"auto"`).body != "[]" })
	c.want(400, "DELETE queues/$V/q?if-empty=true", "").says("not empty")
	c.want(204, "DELETE queues/$V/q/contents", "")
	get("q", "ack_requeue_true", `"count":1,"encoding":"auto"`).has(`[]`)
	c.want(404, "POST queues/$V/none/get", `{"ackmode":"ack_requeue_true","count":1,"encoding":"auto"}`)
}

func testUsers(_ *testing.T, c client) {
	user := c.newUser("u", "management, mine", "")
	user.get("whoami").has(`{"name":"$V-u","tags":["management","mine"]}`)
	hash := c.get("users/$V-u").has(`{"hashing_algorithm":"rabbit_password_hashing_sha256","limits":{}}`).at("password_hash").(string)
	c.want(204, "PUT user-limits/$V-u/max-channels", `{"value":5}`)
	c.want(204, "PUT users/$V-u", `{"password_hash":"`+hash+`","tags":["monitoring"]}`)
	user.get("whoami").has(`{"tags":["monitoring"]}`)
	c.get("user-limits/$V-u").has(`[{"user":"$V-u","value":{"max-channels":5}}]`)
	c.want(400, "PUT user-limits/$V-u/max-hats", `{"value":5}`)
	c.want(400, "PUT users/$V-u", `{"password":"p"}`).says("tags_not_present")
	c.want(204, "PUT users/$V-u", `{"tags":"monitoring"}`)
	user.want(401, "GET whoami", "").has(`{"error":"not_authorized"}`)

	const all = `{"configure":"","write":"","read":""}`
	c.want(400, "PUT permissions/$V/$V-nobody", all).has(`{"reason":"vhost_or_user_not_found"}`)
	c.want(400, "PUT permissions/$V-none/$V-u", all).has(`{"reason":"vhost_or_user_not_found"}`)
	c.want(400, "PUT permissions/$V/$V-u", `{"configure":"(","write":"","read":""}`)
	c.want(400, "PUT permissions/$V/$V-u", `{"configure":""}`)
	c.want(201, "PUT permissions/$V/$V-u", all)
	c.want(204, "PUT permissions/$V/$V-u", all)
	c.want(404, "GET topic-permissions/$V/$V-u", "")
	c.want(404, "GET users/$V-nobody/permissions", "")
	c.want(204, "DELETE users/$V-u", "")
	c.get("vhosts/$V/permissions").has(`[{"user":"` + c.user + `","configure":".*"}]`)
}

func testSettings(t *testing.T, c client) {
	c.want(204, "PUT vhost-limits/$V/max-queues", `{"value":1}`)
	c.want(204, "PUT vhosts/$V", `{"description":"d","tags":"a,b"}`)
	c.get("vhosts/$V").has(`{"description":"d","tags":["a","b"],"metadata":{"description":"d"},"tracing":false}`)
	c.want(201, "PUT queues/$V/q", "{}")
	c.want(400, "PUT queues/$V/r", "{}").says("limit")

	c.want(201, "PUT policies/$V/p", `{"pattern":"^q","definition":{"max-length":9,"message-ttl":5000}}`)
	c.want(400, "PUT policies/$V/bad", `{"pattern":"","definition":{"no-such-key":9}}`)
	c.want(201, "PUT operator-policies/$V/o", `{"pattern":".*","apply-to":"queues","definition":{"max-length":7,"message-ttl":6000}}`)
	c.get("policies/$V").has(`[{"name":"p","vhost":"$V","pattern":"^q","apply-to":"all","priority":0}]`)
	eventually(t, "the policies", func() bool {
		return covers(parse(c.get("queues/$V/q").body),
			parse(`{"policy":"p","operator_policy":"o","effective_policy_definition":{"max-length":7,"message-ttl":5000}}`))
	})
	c.get("parameters/vhost-limits/$V").has(`[{"name":"limits","value":{"max-queues":1}}]`)
	c.want(204, "PUT parameters/vhost-limits/$V/limits", `{"value":{"max-connections":3}}`)
	c.get("vhost-limits/$V").has(`[{"vhost":"$V","value":{"max-connections":3,"max-queues":null}}]`)
	c.get("parameters/operator_policy/$V/o").has(`{"value":{"apply-to":"queues","definition":{"max-length":7}}}`)
	c.want(204, "DELETE parameters/operator_policy/$V/o", "")
	c.get("operator-policies/$V").has(`[]`)
	c.want(400, "PUT parameters/no-such-component/$V/n", `{"value":{}}`)
}

func testPermissions(_ *testing.T, c client) {
	c.want(201, "PUT queues/$V/theirs", "{}")
	user := c.newUser("u", "management", "^mine")
	user.want(201, "PUT queues/$V/mine", "{}")
	for request, body := range map[string]string{
		"PUT queues/$V/other":                   "{}",
		"DELETE queues/$V/theirs":               "",
		"DELETE queues/$V/theirs/contents":      "",
		"POST queues/$V/theirs/get":             `{"ackmode":"ack_requeue_true","count":1,"encoding":"auto"}`,
		"PUT exchanges/$V/other":                `{"type":"direct"}`,
		"POST bindings/$V/e/amq.topic/q/mine":   "{}",
		"POST exchanges/$V/amq.default/publish": `{"routing_key":"mine","properties":{},"payload":"","payload_encoding":"string"}`,
	} {
		if a := user.call(request, body); a.status != 401 && a.status != 400 {
			c.t.Errorf("%s: %d %s", request, a.status, a.body)
		}
	}
	c.get("queues/$V").has(`[{"name":"mine"},{"name":"theirs"}]`)
	c.newUser("admin", "administrator", "").want(401, "PUT queues/$V/other", "{}")
}
