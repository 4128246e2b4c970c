//go:build integration

package cluster

import (
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker/auth"
	"postern/internal/rabbittest"
	"postern/internal/servertest"
)

const (
	queue    = "jobs"
	password = "secret"
	patience = 90 * time.Second
)

var (
	numbers = flag.String("nodes", "2,3,4", "the numbers of three nodes of scripts/rabbitmq-peer that are free")
	nodes   = make([]rabbittest.Node, 3)
	// A login is one connection, so three of them put each gateway on every node.
	users = []string{"ann", "bob", "cyd"}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, node rabbittest.Node, action string, arguments ...string) string {
	t.Helper()
	output, err := node.Run(action, arguments...)
	check(t, err)
	return output
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func startCluster(t *testing.T) {
	_, err := fmt.Sscanf(*numbers, "%d,%d,%d", &nodes[0], &nodes[1], &nodes[2])
	check(t, err)
	for _, node := range nodes {
		check(t, node.Claim())
		t.Cleanup(func() { run(t, node, "stop") })
	}
	seed := nodes[0]
	run(t, seed, "start")
	var joining sync.WaitGroup
	for _, node := range nodes[1:] {
		joining.Go(func() {
			if _, err := node.Run("start", fmt.Sprint(seed)); err != nil {
				t.Error(err)
			}
		})
	}
	if joining.Wait(); t.Failed() {
		t.FailNow()
	}
	for _, user := range users {
		check(t, seed.Manage("PUT", "users/"+user, auth.NewUser(user, password), nil))
		check(t, seed.Manage("PUT", "permissions/%2F/"+user, auth.Permission{Write: ".*"}, nil))
	}
	_, err = openChannel(t).QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	check(t, err)
}

func openChannel(t *testing.T) *amqp.Channel {
	connection, err := amqp.Dial("amqp://" + nodes[0].Address())
	check(t, err)
	t.Cleanup(func() { connection.Close() })
	channel, err := connection.Channel()
	check(t, err)
	return channel
}

// startGateways returns the URLs of two gateways on their default settings. Only
// the second has a login of its own, to watch for alarms with.
func startGateways(t *testing.T) (gateways []string) {
	for _, login := range []string{"", "guest:guest@"} {
		var config postern.Config
		for _, node := range nodes {
			config.Upstream.URLs = append(config.Upstream.URLs, "amqp://"+login+node.Address())
		}
		gateways = append(gateways, servertest.StartWith(t, config).HTTPURL)
	}
	return gateways
}

// leader waits until the queue has all three of its members.
func leader(t *testing.T) (leader rabbittest.Node) {
	await(t, "the queue to have three members", func() bool {
		output := run(t, nodes[0], "ctl", "--silent", "list_queues", "leader", "online")
		_, err := fmt.Sscanf(output, "peer%d@", &leader)
		return err == nil && strings.Count(output, "peer") == 1+len(nodes)
	})
	return leader
}

func signal(t *testing.T, node rabbittest.Node, signal syscall.Signal) {
	pid, err := strconv.Atoi(run(t, node, "pid"))
	check(t, err)
	check(t, syscall.Kill(pid, signal))
}

func allAnswer(gateways []string, path string, status int) bool {
	for _, gateway := range gateways {
		response, err := client.Get(gateway + path)
		if err != nil {
			return false
		}
		if response.Body.Close(); response.StatusCode != status {
			return false
		}
	}
	return true
}

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// drain empties the queue, and counts the copies of each body.
func drain(t *testing.T) map[string]int {
	const last = "last"
	channel := openChannel(t)
	check(t, channel.Publish("", queue, false, false, amqp.Publishing{Body: []byte(last)}))
	deliveries, err := channel.Consume(queue, "drain", true, false, false, false, nil)
	check(t, err)
	copies := map[string]int{}
	for {
		select {
		case delivery, open := <-deliveries:
			if !open {
				t.Fatal("the consumer was lost")
			}
			if string(delivery.Body) == last {
				check(t, channel.Close())
				return copies
			}
			copies[string(delivery.Body)]++
		case <-time.After(patience):
			t.Fatal("the queue did not drain")
		}
	}
}
