package management

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"testing"

	hole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
)

// done takes the result of one of rabbit-hole's changes.
func done(response *http.Response, err error) {
	check(err)
	check(response.Body.Close())
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectGone[T any](t *testing.T, get func() (T, error)) {
	t.Helper()
	_, err := get()
	if refusal, ok := errors.AsType[hole.ErrorResponse](err); !ok || refusal.StatusCode != http.StatusNotFound {
		t.Errorf("got %v, want a 404", err)
	}
}

func testRabbitHole(t *testing.T, c client) {
	h, v := must(hole.NewClient(c.url, c.user, c.password)), c.vhost

	t.Run("node", func(t *testing.T) {
		overview := must(h.Overview())
		eventually(t, "the node's first statistics", func() bool { return must(h.ListNodes())[0].MemUsed > 0 })
		expect(t, must(h.GetNode(overview.Node)).IsRunning, true)
		expect(t, must(h.GetClusterName()).Name != "", true)
		expect(t, must(h.Whoami()).Name, c.user)
		port := must(amqp.ParseURI(c.amqpURL)).Port
		expect(t, int(must(h.ProtocolPorts())["amqp"]), port)
		expect(t, must(h.HealthCheckPortListener(uint(port))).Status, "ok")
		expect(t, must(h.HealthCheckPortListener(1)).Status, "failed")
		expect(t, must(h.HealthCheckProtocolListener(hole.AMQP091)).Status, "ok")
		expect(t, must(h.HealthCheckAlarms()).Status, "ok")
		expect(t, must(h.HealthCheckLocalAlarms()).Status, "ok")
		expect(t, must(h.HealthCheckVirtualHosts()).Status, "ok")
		expect(t, must(h.HealthCheckCertificateExpiration(1, hole.DAYS)).Status, "ok")
		expect(t, must(h.HealthCheckNodeIsQuorumCritical()).Status, "ok")
		must(h.ListFeatureFlags())
		must(h.ListDeprecatedFeaturesUsed())
		done(h.PutGlobalParameter(v, map[string]any{"a": 1}))
		expect(t, must(h.GetGlobalParameter(v)).Value.(map[string]any)["a"], any(1.0))
		expect(t, len(must(h.ListGlobalParameters())) > 0, true)
		done(h.DeleteGlobalParameter(v))
		expectGone(t, func() (any, error) { return h.GetGlobalParameter(v) })
	})

	t.Run("vhosts", func(t *testing.T) {
		done(h.PutVhost(v+"/2", hole.VhostSettings{Description: "d", Tags: hole.VhostTags{"a"}, DefaultQueueType: "quorum"}))
		expect(t, must(h.GetVhost(v+"/2")).DefaultQueueType, "quorum")
		expect(t, slices.ContainsFunc(must(h.ListVhosts()), func(i hole.VhostInfo) bool { return i.Name == v+"/2" }), true)
		done(h.DeleteVhost(v + "/2"))
		expectGone(t, func() (any, error) { return h.GetVhost(v + "/2") })
		done(h.PutVhostLimits(v, hole.VhostLimitsValues{"max-queues": 50}))
		expect(t, must(h.GetVhostLimits(v))[0].Value["max-queues"], 50)
		done(h.DeleteVhostLimits(v, hole.VhostLimits{"max-queues"}))
		expect(t, len(must(h.GetVhostLimits(v))), 0)
	})

	t.Run("users", func(t *testing.T) {
		done(h.PutUser(v, hole.UserSettings{PasswordHash: hole.Base64EncodedSaltedPasswordHashSHA256("p"), Tags: hole.UserTags{"management"},
			HashingAlgorithm: hole.HashingAlgorithmSHA256}))
		expect(t, must(must(hole.NewClient(c.url, v, "p")).Whoami()).Name, v)
		expect(t, slices.ContainsFunc(must(h.ListUsersWithoutPermissions()), func(u hole.UserInfo) bool { return u.Name == v }), true)
		done(h.UpdatePermissionsIn(v, v, hole.Permissions{Configure: "c", Write: "w", Read: "r"}))
		expect(t, must(h.GetPermissionsIn(v, v)), must(h.ListPermissionsOf(v))[0])
		done(h.UpdateTopicPermissionsIn(v, v, hole.TopicPermissions{Exchange: "amq.topic", Write: "w", Read: "r"}))
		expect(t, must(h.GetTopicPermissionsIn(v, v))[0].Write, "w")
		done(h.DeleteTopicPermissionsIn(v, v, "amq.topic"))
		expect(t, len(must(h.ListTopicPermissionsOf(v))), 0)
		done(h.ClearPermissionsIn(v, v))
		done(h.PutUserLimits(v, hole.UserLimitsValues{"max-connections": 2}))
		expect(t, must(h.GetUserLimits(v))[0].Value["max-connections"], 2)
		done(h.DeleteUserLimits(v, hole.UserLimits{"max-connections"}))
		done(h.PutUserWithoutPassword(v, hole.UserSettings{Tags: hole.UserTags{"x"}}))
		expect(t, *must(h.GetUser(v)).PasswordHash, "") //nolint:staticcheck // RabbitMQ 4.2 has it, and not its successor.
		done(h.BulkDeleteUsers([]string{v}))
		expectGone(t, func() (any, error) { return h.GetUser(v) })
	})

	t.Run("topology", func(t *testing.T) {
		done(h.DeclareExchange(v, "x", hole.ExchangeSettings{Type: "topic", Durable: true}))
		done(h.DeclareQueue(v, "q", hole.QueueSettings{Type: "quorum", Durable: true}))
		done(h.DeclareBinding(v, hole.BindingInfo{Source: "x", Destination: "q", DestinationType: "queue", RoutingKey: "a.#"}))
		done(h.PutPolicy(v, "p", hole.Policy{Pattern: "q", ApplyTo: "queues", Definition: hole.PolicyDefinition{"max-length": 9}}))
		done(h.PutOperatorPolicy(v, "o", hole.OperatorPolicy{Pattern: "q", ApplyTo: "queues", Definition: hole.PolicyDefinition{"max-length": 8}}))
		expect(t, must(h.GetPolicy(v, "p")).Pattern, must(h.GetOperatorPolicy(v, "o")).Pattern)
		expect(t, must(h.GetExchange(v, "x")).Type, "topic")
		expect(t, len(must(h.ListExchangesIn(v))), 8)
		expect(t, must(h.PublishToExchange(v, "x", hole.PublishOptions{RoutingKey: "a.b", Payload: "m", PayloadEncoding: "string",
			Properties: map[string]any{"type": "t"}})).Routed, true)
		eventually(t, "the count", func() bool { return must(h.GetQueue(v, "q")).Messages == 1 })
		expect(t, must(h.PagedListQueuesWithParametersIn(v, url.Values{"page": {"1"}})).Items[0].Type, "quorum")

		exported := must(h.ListVhostDefinitions(v))
		done(h.DeleteBinding(v, must(h.ListQueueBindingsBetween(v, "x", "q"))[0]))
		expect(t, len(must(h.ListExchangeBindingsWithSource(v, "x"))), 0)
		done(h.PurgeQueue(v, "q"))
		done(h.DeleteQueue(v, "q"))
		done(h.DeleteExchange(v, "x"))
		done(h.DeletePolicy(v, "p"))
		done(h.DeleteOperatorPolicy(v, "o"))
		expect(t, len(must(h.ListQueuesIn(v)))+len(must(h.ListPoliciesIn(v)))+len(must(h.ListOperatorPoliciesIn(v))), 0)
		done(h.UploadVhostDefinitions(exported, v))
		expect(t, len(must(h.ListBindingsIn(v))), 2)
		expect(t, len(*must(h.ListDefinitions()).Users) > 0, true)
	})

	t.Run("connections", func(t *testing.T) {
		connection, channel := c.dial("mine")
		closed := connection.NotifyClose(make(chan *amqp.Error, 1))
		check(channel.Qos(7, 0, false))
		must(channel.Consume(must(channel.QueueDeclare("", false, false, true, false, nil)).Name, "tag", false, false, false, false, nil))
		eventually(t, "the consumer", func() bool {
			consumers := must(h.ListConsumersIn(v))
			return len(consumers) == 1 && consumers[0].ChannelDetails.ConnectionName != "" && len(must(h.ListVhostConnections(v))) == 1
		})
		consumer := must(h.ListConsumersIn(v))[0]
		expect(t, consumer.ConsumerTag+strconv.Itoa(consumer.PrefetchCount), "tag7")
		expect(t, must(h.GetChannel(consumer.ChannelDetails.Name)).Number, must(h.ListVhostChannels(v))[0].Number)
		info := must(h.GetConnection(consumer.ChannelDetails.ConnectionName))
		expect(t, info.ClientProperties["connection_name"], any("mine"))
		expect(t, slices.ContainsFunc(must(h.ListConnectionsOfUser(c.user)), func(u hole.UserConnectionInfo) bool { return u.Name == info.Name }), true)
		done(h.CloseConnection(info.Name))
		reason := <-closed
		expect(t, strconv.Itoa(reason.Code)+" "+reason.Reason, "320 CONNECTION_FORCED - Closed via management plugin")
	})

	t.Run("shovels", func(t *testing.T) {
		here := hole.URISet{"amqp:///" + v}
		done(h.DeclareShovel(v, "s", hole.ShovelDefinition{SourceURI: here, SourceQueue: "from", DestinationURI: here, DestinationQueue: "to"}))
		eventually(t, "the shovel", func() bool {
			statuses := must(h.ListShovelStatus(v))
			return len(statuses) == 1 && statuses[0].State == "running"
		})
		expect(t, must(h.GetShovel(v, "s")).Definition.SourceQueue, must(h.ListShovelsIn(v))[0].Definition.SourceQueue)
		expect(t, must(h.GetRuntimeParameter("shovel", v, "s")).Name, "s")
		done(h.DeleteShovel(v, "s"))
		expect(t, len(must(h.ListRuntimeParametersIn("shovel", v))), 0)
	})
}
