// Package outbox_test posts through --outbox to a second Postern and, with the
// tag integration, to RabbitMQ.
package outbox_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker"
	"postern/internal/servertest"
)

const patience = 3 * time.Minute // for RabbitMQ to take a whole backlog on a busy machine

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: patience}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

// post returns the answer's status and message id.
func post(url, body string) (status int, id string, _ error) {
	response, err := client.Post(url, "text/plain", strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Header.Get("Postern-Message-Id"), err
}

// accept posts as guest, and expects 202.
func accept(t *testing.T, front *servertest.Server, path, body string) (id string) {
	t.Helper()
	status, id, err := post(strings.Replace(front.HTTPURL, "//", "//guest:guest@", 1)+path, body)
	if err != nil || status != http.StatusAccepted || id == "" {
		t.Fatalf("%s: %d, id %q, %v", path, status, id, err)
	}
	return id
}

func awaitDrain(t *testing.T, front *servertest.Server) {
	t.Helper()
	eventually(t, "an empty outbox", func() bool { return len(front.Broker().OutboxLengths()) == 0 })
}

func open(t *testing.T, url string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(url)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	channel, err := conn.Channel()
	check(t, err)
	return channel
}

func declare(t *testing.T, channel *amqp.Channel, queue string, arguments amqp.Table) {
	t.Helper()
	_, err := channel.QueueDeclare(queue, true, false, false, false, arguments)
	check(t, err)
}

func length(t *testing.T, channel *amqp.Channel, queue string) int {
	t.Helper()
	state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	check(t, err)
	return state.Messages
}

// firstArrivals empties a queue. It leaves repeats out, once it has checked that
// they have the id of the first.
func firstArrivals(t *testing.T, channel *amqp.Channel, queue string) (first []amqp.Delivery, repeats int) {
	t.Helper()
	count := length(t, channel, queue)
	deliveries, err := channel.Consume(queue, queue, true, false, false, false, nil)
	check(t, err)
	ids := map[string]string{}
	for i := range count {
		select {
		case d := <-deliveries:
			if id, repeat := ids[string(d.Body)]; !repeat {
				ids[string(d.Body)], first = d.MessageId, append(first, d)
			} else if id != d.MessageId {
				t.Fatalf("%q came as %s and as %s", d.Body, id, d.MessageId)
			}
		case <-time.After(patience):
			t.Fatalf("got %d of the %d messages in %s", i, count, queue)
		}
	}
	check(t, channel.Cancel(queue, false))
	return first, count - len(first)
}

func expect(t *testing.T, channel *amqp.Channel, queue string, ids ...string) {
	t.Helper()
	var got []string
	arrivals, _ := firstArrivals(t, channel, queue)
	for _, d := range arrivals {
		got = append(got, d.MessageId)
	}
	if !slices.Equal(got, ids) {
		t.Fatalf("%s got %d messages %.200q, want %d %.200q", queue, len(got), fmt.Sprint(got), len(ids), fmt.Sprint(ids))
	}
}

// A mixture is good messages for the queue "mixed" among ones that are refused.
// The upstream must bind that queue to amq.topic by "good", let the outbox use
// only keys from "good" on there, and have a queue "full" that takes nothing.
type mixture struct {
	good   []string          // ids
	parked map[string]string // exchange, key and reason, by id
}

func (m *mixture) prepare(t *testing.T, upstream *amqp.Channel) {
	declare(t, upstream, "mixed", amqp.Table{"x-queue-type": "quorum"})
	declare(t, upstream, "full", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	check(t, upstream.QueueBind("mixed", "good", "amq.topic", false, nil))
}

func (m *mixture) post(t *testing.T, front *servertest.Server) {
	bad := [][3]string{
		{"absent", "k", "exchange_not_found"},
		{"amq.topic", "forbidden", "access_refused"}, // closes the channel in mid-batch
		{"amq.topic", "good.unbound", "no_route"},
		{"", "full", "queue_full"},
	}
	m.parked = map[string]string{}
	for n := range 200 {
		m.good = append(m.good, accept(t, front, "/-/amq.topic/good", strconv.Itoa(n)))
		if n%10 == 5 {
			b := bad[n/10%len(bad)]
			m.parked[accept(t, front, "/-/"+cmp.Or(b[0], "-")+"/"+b[1], "bad "+strconv.Itoa(n))] = fmt.Sprint(b)
		}
	}
	accept(t, front, "/-/amq.topic/good.unbound?mandatory=false", "dropped, as its caller allowed")
}

func (m *mixture) verify(t *testing.T, front *servertest.Server, upstream *amqp.Channel) {
	awaitDrain(t, front)
	expect(t, upstream, "mixed", m.good...)
	parked, repeats := firstArrivals(t, open(t, front.AMQPURL), broker.ParkedQueue)
	if len(parked) != len(m.parked) || repeats > 0 {
		t.Errorf("%d were parked, with %d repeats; want %d", len(parked), repeats, len(m.parked))
	}
	for _, d := range parked {
		if got := fmt.Sprint([]any{d.Headers["x-parked-exchange"], d.Headers["x-parked-routing-key"], d.Headers["x-parked-reason"]}); got != m.parked[d.MessageId] {
			t.Errorf("%q was parked as %s, want %s", d.Body, got, m.parked[d.MessageId])
		}
	}
}
