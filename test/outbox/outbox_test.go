package outbox_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern"
	"postern/broker"
	"postern/broker/auth"
	"postern/internal/servertest"
	"postern/shovel"
)

const password = "open-sesame"

func startCluster(t *testing.T) *servertest.Server {
	t.Parallel()
	return servertest.StartWith(t, postern.Config{AMQP: []string{servertest.ReserveAddress(t)}, User: "forwarder", Password: password})
}

// stop returns the configuration that starts a server again.
func stop(t *testing.T, s *servertest.Server) postern.Config {
	check(t, s.Close())
	return s.Config
}

func startFront(t *testing.T, upstream string) (*servertest.Server, *observer.ObservedLogs) {
	core, log := observer.New(zap.DebugLevel)
	return servertest.StartWith(t, postern.Config{Upstream: postern.Upstream{URLs: []string{upstream}, Outbox: true}, Logger: zap.New(core)}), log
}

func awaitOutage(t *testing.T, front *servertest.Server) (status shovel.Status) {
	eventually(t, "the outage to be noticed", func() bool {
		status = front.Shovels().Statuses()[0]
		return status.State == shovel.Retrying
	})
	return status
}

func TestAnOutageAndARestartAreRiddenOut(t *testing.T) {
	cluster := startCluster(t)
	declare(t, open(t, cluster.AMQPURL), "q", nil)
	front, log := startFront(t, cluster.AMQPURL)
	ids := []string{accept(t, front, "/-/-/q", "before")}
	awaitDrain(t, front)

	clusterConfig := stop(t, cluster)
	for n := range 50 {
		ids = append(ids, accept(t, front, "/-/-/q", strconv.Itoa(n)))
	}
	awaitOutage(t, front)
	response, err := client.Get(front.HTTPURL + "/readyz")
	check(t, err)
	if response.Body.Close(); response.StatusCode/100 != 2 {
		t.Errorf("/readyz: %s", response.Status)
	}

	frontConfig := stop(t, front)
	plain := frontConfig
	plain.Upstream = postern.Upstream{}
	stop(t, servertest.StartWith(t, plain))
	if warnings := log.FilterMessageSnippet("--outbox").FilterField(zap.Int("messages", 50)); warnings.Len() != 1 {
		t.Errorf("without --outbox it logged %v", log.All())
	}

	front = servertest.StartWith(t, frontConfig)
	awaitOutage(t, front)
	cluster = servertest.StartWith(t, clusterConfig)
	awaitDrain(t, front)
	expect(t, open(t, cluster.AMQPURL), "q", ids...)
}

func TestRefusalsAreParkedAndTheRestKeepTheirOrder(t *testing.T) {
	cluster := startCluster(t)
	var m mixture
	m.prepare(t, open(t, cluster.AMQPURL))
	check(t, cluster.Broker().PutTopicPermission(auth.TopicPermission{User: "forwarder", VHost: "/", Exchange: "amq.topic", Write: "^good", Read: ".*"}))
	clusterConfig := stop(t, cluster)
	front, _ := startFront(t, cluster.AMQPURL)
	m.post(t, front)
	frontConfig := stop(t, front) // so that it starts with all of them in one batch
	cluster = servertest.StartWith(t, clusterConfig)
	m.verify(t, servertest.StartWith(t, frontConfig), open(t, cluster.AMQPURL))
}

func TestParkedMessagesAreReplayedByAShovel(t *testing.T) {
	cluster := startCluster(t)
	front, _ := startFront(t, cluster.AMQPURL)
	id := accept(t, front, "/-/late/k", "early")
	awaitDrain(t, front)

	upstream := open(t, cluster.AMQPURL)
	declare(t, upstream, "q", nil)
	check(t, upstream.ExchangeDeclare("late", "direct", true, false, false, false, nil))
	check(t, upstream.QueueBind("q", "k", "late", false, nil))
	check(t, front.Shovels().Put("/", "replay", fmt.Appendf(nil,
		`{"src-uri": "amqp://", "src-queue": "postern.parked", "src-delete-after": "queue-length", "dest-uri": %q}`, cluster.AMQPURL)))
	eventually(t, "the replay's end", func() bool { return len(front.Shovels().List()) == 0 })
	expect(t, upstream, "q", id)
	expect(t, open(t, front.AMQPURL), broker.ParkedQueue)
}

func TestEachVHostDrainsToItsOwnAndWaitsForIt(t *testing.T) {
	cluster := startCluster(t)
	declare(t, open(t, cluster.AMQPURL), "q", nil)
	front, _ := startFront(t, cluster.AMQPURL+"ignored")
	addVHost := func(b *broker.Broker, user string) {
		check(t, b.PutVHost(broker.VHostSpec{Name: "later"}))
		check(t, b.PutPermission(auth.Permission{User: user, VHost: "later", Configure: ".*", Write: ".*", Read: ".*"}))
	}
	addVHost(front.Broker(), "guest")
	later, first := accept(t, front, "/later/-/q", "later"), accept(t, front, "/-/-/q", "first")
	eventually(t, "one vhost to drain while the other waits", func() bool {
		statuses := front.Shovels().Statuses()
		return len(statuses) == 2 && statuses[0].Forwarded == 1 && strings.Contains(statuses[1].LastError, "no such vhost")
	})
	// The queue must be there before the outbox is let in, or the message is parked.
	check(t, cluster.Broker().PutUser(auth.NewUser("owner", password)))
	addVHost(cluster.Broker(), "owner")
	declare(t, open(t, strings.Replace(cluster.AMQPURL, "forwarder", "owner", 1)+"later"), "q", nil)
	addVHost(cluster.Broker(), "forwarder")
	awaitDrain(t, front)
	expect(t, open(t, cluster.AMQPURL), "q", first)
	expect(t, open(t, cluster.AMQPURL+"later"), "q", later)
}

func TestCallersAreCheckedHereAndBlindCopiesGoAlong(t *testing.T) {
	cluster := startCluster(t)
	upstream := open(t, cluster.AMQPURL)
	declare(t, upstream, "q", nil)
	declare(t, upstream, "copy", nil)
	front, _ := startFront(t, cluster.AMQPURL)
	check(t, front.Broker().PutUser(auth.NewUser("caller", "secret")))
	check(t, front.Broker().PutPermission(auth.Permission{User: "caller", VHost: "/", Write: "^allowed$"}))
	for login, want := range map[string]int{"caller:secret": http.StatusForbidden, "forwarder:" + password: http.StatusUnauthorized} {
		if status, _, err := post(strings.Replace(front.HTTPURL, "//", "//"+login+"@", 1)+"/-/-/q", "no"); status != want {
			t.Errorf("%s: %d, %v", login, status, err)
		}
	}
	id := accept(t, front, `/-/-/q?headers={"BCC":["copy"]}`, "yes")
	awaitDrain(t, front)
	expect(t, upstream, "q", id)
	expect(t, upstream, "copy", id)
}

func TestAWrongPasswordIsAnOutageAndStaysSecret(t *testing.T) {
	cluster := startCluster(t)
	front, log := startFront(t, strings.Replace(cluster.AMQPURL, password, password+"-old", 1))
	accept(t, front, "/-/-/q", "waits")
	status := awaitOutage(t, front)
	told := []any{status}
	for _, line := range log.All() {
		told = append(told, line.Message, line.ContextMap())
	}
	if strings.Contains(fmt.Sprint(told...), password) || !strings.Contains(status.LastError, "login refused") || status.Parked != 0 {
		t.Error(told)
	}
}

func TestBadSettingsAreRefusedBeforeAnythingIsCreated(t *testing.T) {
	for part, urls := range map[string][]string{
		"--outbox needs --upstream": nil,
		"a login of its own":        {"amqp://u:" + password + "@127.0.0.1:1", "amqp://127.0.0.1:2"},
		"percent-encoded":           {"amqp://u:" + password + "%@127.0.0.1:1"},
	} {
		dataDir := filepath.Join(t.TempDir(), "data")
		_, err := postern.Start(postern.Config{HTTP: []string{"127.0.0.1:0"}, DataDir: dataDir, Upstream: postern.Upstream{URLs: urls, Outbox: true}})
		if _, absent := os.Stat(dataDir); err == nil || absent == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}
