//go:build integration

package clients_test

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

func TestAThousandCallsEachGetTheirOwnReply(t *testing.T) {
	t.Run("bundled", func(t *testing.T) {
		server := servertest.Start(t)
		callAll(t, server.HTTPAddresses()[0], server.AMQPURL)
	})
	t.Run("RabbitMQ", func(t *testing.T) {
		rabbitMQ := cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/")
		node, err := url.Parse(rabbitMQ)
		check(t, err)
		server := servertest.StartWith(t, postern.Config{Upstream: postern.Upstream{URLs: []string{node.Scheme + "://" + node.Host}}})
		callAll(t, server.HTTPAddresses()[0], rabbitMQ)
	})
}

// callAll starts the workers only when every call is waiting. There are two, so
// that the replies come out of order.
func callAll(t *testing.T, gateway, broker string) {
	const calls = 1000
	conn, err := amqp.Dial(broker)
	check(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	check(t, err)
	queue, err := channel.QueueDeclare("postern-test-"+rand.Text(), true, false, false, false, nil)
	check(t, err)
	defer func() { _, _ = channel.QueueDelete(queue.Name, false, false, false) }()

	uri, err := amqp.ParseURI(broker)
	check(t, err)
	target := "http://" + url.UserPassword(uri.Username, uri.Password).String() + "@" + gateway +
		"/" + url.PathEscape(uri.Vhost) + "/-/" + queue.Name + "?reply=" + patience.String()
	var callers sync.WaitGroup
	defer callers.Wait()
	for n := range calls {
		callers.Go(func() {
			response, err := http.Post(target, "text/plain", strings.NewReader(strconv.Itoa(n)))
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if body, _ := io.ReadAll(response.Body); string(body) != strconv.Itoa(n*n) || response.Header.Get("Content-Type") != "text/plain" {
				t.Errorf("the call with %d got %s: %s", n, response.Status, body)
			}
		})
	}
	for queue.Messages < calls && !t.Failed() {
		time.Sleep(10 * time.Millisecond)
		queue, err = channel.QueueDeclarePassive(queue.Name, true, false, false, false, nil)
		check(t, err)
	}
	for range 2 {
		worker := exec.CommandContext(t.Context(), "/usr/bin/python3", "testdata/worker.py", broker, queue.Name)
		worker.Stderr = os.Stderr
		check(t, worker.Start())
		t.Cleanup(func() { _ = worker.Wait() }) // the end of the context has killed it
	}
	callers.Wait()
}
