//go:build integration

package management

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/rabbittest"
)

// besideAMQP returns the URL of one of the ports that scripts/rabbitmq-peer counts up.
func besideAMQP(amqpURL string, offset int) string {
	uri := must(amqp.ParseURI(amqpURL))
	return fmt.Sprintf("http://%s:%d", uri.Host, uri.Port+offset)
}

func clientOfRabbitMQ(t testing.TB, amqpURL string) client {
	uri := must(amqp.ParseURI(amqpURL))
	return client{t: t, url: besideAMQP(amqpURL, 1), amqpURL: amqpURL, user: uri.Username, password: uri.Password}.withVHost()
}

// node is these tests' own. A health check covers every vhost, and fails on one
// that another package is adding or deleting.
const node = rabbittest.Node(7)

var (
	claimed   bool
	startNode = sync.OnceValue(func() (err error) {
		if err = node.Claim(); err == nil {
			claimed = true
			_, err = node.Run("start")
		}
		return err
	})
)

func TestMain(m *testing.M) {
	if m.Run(); claimed {
		must(node.Run("stop"))
	}
}

func rabbitMQ(t testing.TB) client {
	if err := startNode(); err != nil {
		t.Fatal(err)
	}
	c := clientOfRabbitMQ(t, "amqp://guest:guest@"+node.Address()+"/")
	t.Cleanup(func() { c.call("DELETE vhosts/$V", "") })
	return c
}

func TestRabbitMQ(t *testing.T) {
	for name, test := range sharedTests {
		t.Run(name, func(t *testing.T) { test(t, rabbitMQ(t)) })
	}
}

// BenchmarkManyQueuesOfRabbitMQ needs a node of its own: it leaves the queues,
// as deleting them takes RabbitMQ minutes.
func BenchmarkManyQueuesOfRabbitMQ(b *testing.B) {
	amqpURL := os.Getenv("POSTERN_BENCH_RABBITMQ")
	if amqpURL == "" {
		b.Fatal(`run this through "make bench-operations"`)
	}
	benchmarkManyQueues(b, clientOfRabbitMQ(b, amqpURL), besideAMQP(amqpURL, 6)+"/metrics")
}

func TestMetricsWithRabbitMQsPrefixAreRabbitMQs(t *testing.T) {
	rabbit := rabbitMQ(t)
	rabbit.want(201, "PUT queues/$V/q", `{"durable":true}`)
	rabbit.dial("") // It lists no name of which it has no object.
	_, metricsURL := startWithMetrics(t)
	missing := regexp.MustCompile(`# TYPE rabbitmq_\w+ `).FindAllString(scrape(t, metricsURL), -1)
	defer func() { t.Logf("RabbitMQ lacks %q", missing) }()
	eventually(t, "RabbitMQ to have every name", func() bool {
		theirs := scrape(t, besideAMQP(rabbit.amqpURL, 6)+"/metrics")
		missing = slices.DeleteFunc(missing, func(name string) bool {
			return strings.Contains(theirs, name) || strings.Contains(name, "_process_") // Prometheus's collector has more.
		})
		return len(missing) == 0
	})
}

// otherRoles are the routes of which docs/management.md says that they differ.
var otherRoles = []string{
	"POST login",
	"GET consumers/{vhost}",
	"PUT parameters/{component}/{vhost}/{name}",
	"DELETE parameters/{component}/{vhost}/{name}",
	"DELETE shovels/vhost/{vhost}/{name}",
	"DELETE shovels/vhost/{vhost}/{name}/restart",
}

func TestRolesAreRabbitMQs(t *testing.T) {
	c := rabbitMQ(t)
	c.furnish()
	t.Cleanup(func() { c.call("DELETE global-parameters/$V", "") })
	for _, tag := range []string{"", "management", "policymaker", "monitoring"} {
		for pattern, permitted := range map[string]bool{"": false, ".*": true} {
			user := c.newUser(fmt.Sprint(tag, permitted), tag, pattern)
			for _, route := range operations() {
				allowed := passes(route, tag, permitted)
				if slices.Contains(otherRoles, route.Method+" "+route.Path) ||
					allowed && route.Method == http.MethodDelete {
					continue
				}
				// The body is no JSON, so that a request that is let in changes nothing.
				if a := user.call(requestFor(route, user.user), "{"); (a.status == 401) == allowed && a.status != 404 && a.status != 405 {
					t.Errorf("%s %s as %q, permitted %t: RabbitMQ answers %d", route.Method, route.Path, tag, permitted, a.status)
				}
			}
		}
	}
}

// ownDefinitions returns those of the whole broker that concern the client's vhost, sorted.
func (c client) ownDefinitions() map[string][]any {
	own := map[string][]any{}
	for section, entries := range parse(c.get("definitions").body).(map[string]any) {
		list, _ := entries.([]any)
		for _, entry := range list {
			if text := fmt.Sprint(entry); strings.Contains(text, c.vhost) && !strings.Contains(text, "user:"+c.user) {
				own[section] = append(own[section], entry)
			}
		}
		slices.SortFunc(own[section], func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return own
}

func TestDefinitionsGoFromRabbitMQAndBack(t *testing.T) {
	rabbit := rabbitMQ(t)
	rabbit.furnish()
	user := rabbit.newUser("u", "monitoring", "^a")
	rabbit.want(204, "PUT vhosts/$V", `{"description":"ours","tags":"a,b"}`)
	rabbit.want(201, "PUT topic-permissions/$V/$V-u", `{"exchange":"amq.topic","write":"w","read":"r"}`)
	rabbit.want(204, "PUT user-limits/$V-u/max-channels", `{"value":3}`)
	rabbit.want(201, "PUT queues/$V/quorum", `{"durable":true,"arguments":{"x-queue-type":"quorum","x-delivery-limit":5}}`)
	rabbit.want(201, "POST bindings/$V/e/amq.headers/q/quorum", `{"arguments":{"x-match":"any","n":1,"f":1.5,"s":"é"}}`)
	original := rabbit.ownDefinitions()

	postern := start(t)
	postern.vhost = rabbit.vhost
	postern.want(204, "POST definitions", string(must(json.Marshal(original))))
	postern.as(user.user, user.password).get("whoami")
	exported := parse(postern.get("definitions").body).(map[string]any)
	for section, entries := range exported {
		if _, isList := entries.([]any); isList {
			exported[section] = append([]any{}, postern.ownDefinitions()[section]...)
		}
	}

	rabbit.want(204, "DELETE vhosts/$V", "")
	rabbit.want(204, "DELETE users/$V-u", "")
	rabbit.want(204, "POST definitions", string(must(json.Marshal(exported))))
	user.get("whoami")
	if back := rabbit.ownDefinitions(); !reflect.DeepEqual(back, original) || len(original) != 9 {
		t.Errorf("sent\n%v\nand got back\n%v", original, back)
	}
}

func TestRabbitMQAdmin(t *testing.T) {
	script, file := filepath.Join(t.TempDir(), "rabbitmqadmin"), filepath.Join(t.TempDir(), "definitions.json")
	response, err := httpClient.Get(rabbitMQ(t).url + "/cli/rabbitmqadmin")
	check(err)
	defer response.Body.Close()
	check(os.WriteFile(script, must(io.ReadAll(response.Body)), 0o600))

	c := start(t)
	for _, step := range [][2]string{
		{`declare exchange name=x type=topic`, "exchange declared"},
		{`declare queue name=q queue_type=quorum arguments={"x-max-length":9}`, "queue declared"},
		{`declare binding source=x destination=q routing_key=a.*`, "binding declared"},
		{`declare user name=u password=p tags=management`, "user declared"},
		{`declare permission vhost=$V user=u configure=c write=w read=r`, "permission declared"},
		{`declare policy name=p pattern=q definition={"message-ttl":60000} priority=2`, "policy declared"},
		{`declare operator_policy name=o pattern=q definition={"max-length":5}`, "operator_policy declared"},
		{`declare vhost_limit vhost=$V name=max-queues value=7`, "vhost_limit declared"},
		{`declare vhost name=second tracing=false`, "vhost declared"},
		{`publish exchange=x routing_key=a.b payload=hello properties={"headers":{"n":1}}`, "Message published\n"},
		{`publish exchange=x routing_key=b payload=lost`, "NOT routed"},
		{`list queues name type messages`, "q\tquorum\t1"},
		{`get queue=q ackmode=ack_requeue_false`, "hello"},
		{`purge queue name=q`, "queue purged"},
		{`list exchanges`, "x\ttopic"},
		{`list bindings`, "x\tq\ta.*"},
		{`list users name tags`, "u\tmanagement"},
		{`list permissions`, "c\tr\tu\tw"},
		{`list vhosts`, "second\t0"},
		{`list nodes`, "disc"},
		{`list policies`, "message-ttl"},
		{`list parameters`, "max-queues"},
		{`list connections`, ""},
		{`show overview`, "postern@"},
		{`export ` + file, "Exported"},
		{`delete binding source=x destination=q destination_type=queue properties_key=a.%2A`, "binding deleted"},
		{`delete queue name=q`, "queue deleted"},
		{`delete exchange name=x`, "exchange deleted"},
		{`import ` + file, "Uploaded"},
		{`list bindings`, "x\tq\ta.*"},
	} {
		host, port, _ := strings.Cut(strings.TrimPrefix(c.url, "http://"), ":")
		arguments := append([]string{script, "-H", host, "-P", port, "-V", c.vhost, "-f", "tsv"}, strings.Fields(c.expand(step[0]))...)
		command := exec.CommandContext(t.Context(), "python3", arguments...)
		command.Env = append(os.Environ(), "HOME="+t.TempDir()) // away from the developer's own settings
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), step[1]) {
			t.Errorf("%s: %v\n%s", step[0], err, output)
		}
	}
}
