package crash_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Half of the publishers send single messages, and half batches: 100,000 in all.
const (
	singlesEach = 625
	batchedEach = 2500
	batchSize   = 25
	retriedAll  = publishers / 2 * (singlesEach + batchedEach)
)

func line(publisher, number int) string { return fmt.Sprint(publisher, number) }

// A retrier sends its messages in order, and each request until it is confirmed.
type retrier struct {
	publisher, total, step int
	confirmed              int
}

func TestRetriesWithKeysQueueEachMessageExactlyOnce(t *testing.T) {
	binary, dataDir := build(t), t.TempDir()
	retriers := make([]retrier, publishers)
	for i := range retriers {
		if retriers[i] = (retrier{publisher: i, total: singlesEach, step: 1}); i%2 == 1 {
			retriers[i].total, retriers[i].step = batchedEach, batchSize
		}
	}
	var confirmed atomic.Int64
	server, unanswered := start(t, binary, dataDir), 0
	for kill := int64(1); kill <= kills && !t.Failed(); kill++ {
		const stride = retriedAll / (kills + 1)
		server.retryUntil(t, retriers, &confirmed, kill*stride-rand.Int64N(stride/2))
		server = start(t, binary, dataDir)
		unanswered += server.depth(t) - int(confirmed.Load())
	}
	server.retryUntil(t, retriers, &confirmed, retriedAll+1)

	for i, got := range server.drain(t, line) {
		want := make([]int, retriers[i].total)
		for number := range want {
			want[number] = number
		}
		if !slices.Equal(got, want) {
			t.Errorf("publisher %d sent %d messages, and the queue had %v", i, len(want), got)
		}
	}
	if t.Logf("%d messages were queued but unanswered at a kill", unanswered); unanswered == 0 {
		t.Error("no retry was a repeat, so the keys were not put to the test")
	}
}

// retryUntil kills the server once that many messages are confirmed.
func (s *server) retryUntil(t *testing.T, retriers []retrier, confirmed *atomic.Int64, killAt int64) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: publishers}, Timeout: patience}
	defer client.CloseIdleConnections()
	var group sync.WaitGroup
	for i := range retriers {
		group.Go(func() {
			for r := &retriers[i]; r.confirmed < r.total; r.confirmed += r.step {
				response, err := client.Do(r.next(s.HTTP[0]))
				if err != nil {
					if confirmed.Load() < killAt {
						t.Errorf("before the kill: %v", err)
					}
					return
				}
				response.Body.Close()
				if response.StatusCode != http.StatusNoContent {
					t.Errorf("%s: %s", response.Status, response.Header.Get("Postern-Error"))
					return
				}
				if confirmed.Add(int64(r.step)) >= killAt {
					s.kill()
				}
			}
		})
	}
	group.Wait()
}

func (r *retrier) next(address string) *http.Request {
	url, lines := "http://guest:guest@"+address+"/-/-/"+queue+"?declare=true", make([]string, r.step)
	if r.step > 1 {
		url += "&batch=lines"
	}
	for i := range lines {
		lines[i] = line(r.publisher, r.confirmed+i)
	}
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(strings.Join(lines, "\n"))) // the URL is well formed
	request.Header.Set("Idempotency-Key", lines[0])
	return request
}

func (s *server) depth(t *testing.T) int {
	conn, err := amqp.Dial("amqp://guest:guest@" + s.AMQP[0])
	check(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	check(t, err)
	state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	check(t, err)
	return state.Messages
}
