// Package crash_test kills the real program while it is busy. SIGKILL leaves the
// page cache intact, so this says nothing of syncing: the store's simulated
// power cuts do.
package crash_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	_ "postern" // so that go test runs this again when the server changes
)

const (
	publishers = 64
	kills      = 20
	// A backlog lives through several kills before it is read.
	killsPerDrain = 5
	queue         = "crash"
	patience      = 30 * time.Second
)

func TestConfirmedMessagesSurviveSIGKILL(t *testing.T) {
	binary, dataDir := build(t), t.TempDir()
	ledgers := make([]ledger, publishers)
	server, checked := start(t, binary, dataDir), 0
	for kill := 1; kill <= kills && !t.Failed(); kill++ {
		server.publishUntilKilled(t, ledgers, 200+rand.Int64N(1500))
		server = start(t, binary, dataDir)
		if kill%killsPerDrain == 0 {
			received := server.drain(t, body)
			for publisher := range ledgers {
				checked += len(ledgers[publisher].confirmed)
				ledgers[publisher].settle(t, publisher, received[publisher])
			}
		}
	}
	t.Logf("%d confirmed messages over %d kills", checked, kills)
}

func build(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "postern")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "postern/cmd/postern").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// A ledger is what one publisher has been told since the last drain.
type ledger struct {
	next                int
	confirmed, doubtful []int // numbers of messages; a doubtful one got no answer
}

func (l *ledger) settle(t *testing.T, publisher int, received []int) {
	certain := slices.DeleteFunc(slices.Clone(received), func(n int) bool { return slices.Contains(l.doubtful, n) })
	if !slices.Equal(certain, l.confirmed) || !slices.IsSorted(received) || len(slices.Compact(slices.Clone(received))) != len(received) {
		t.Errorf("publisher %d:\nconfirmed %v\n doubtful %v\n received %v", publisher, l.confirmed, l.doubtful, received)
	}
	*l = ledger{next: l.next}
}

// body is of a size that varies, so that records end anywhere in a disk block.
func body(publisher, number int) string {
	label := fmt.Sprintln(publisher, number)
	return strings.Repeat(label, 1+(publisher*131+number*37)%600)
}

type server struct {
	HTTP, AMQP []string // from the start-up line
	kill       func()
}

func start(t *testing.T, binary, dataDir string) *server {
	command := exec.Command(binary, "serve", "--management", "off", "--data-dir", dataDir, "--http", "127.0.0.1:0", "--amqp", "127.0.0.1:0", "--log-format", "json")
	command.Env = []string{} // no POSTERN_ variable of the developer's
	log, err := command.StderrPipe()
	check(t, err)
	check(t, command.Start())
	s := &server{kill: sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})}
	t.Cleanup(s.kill)
	defer time.AfterFunc(patience, s.kill).Stop()
	lines := bufio.NewScanner(log)
	var before []string
	for lines.Scan() {
		if json.Unmarshal(lines.Bytes(), s) == nil && len(s.HTTP) > 0 {
			go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stop the server
			return s
		}
		before = append(before, lines.Text())
	}
	t.Fatalf("the server did not start:\n%s", strings.Join(before, "\n"))
	return nil
}

// publishUntilKilled kills the server at the given confirm, in mid-flight for
// the other publishers.
func (s *server) publishUntilKilled(t *testing.T, ledgers []ledger, confirms int64) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: publishers}, Timeout: patience}
	defer client.CloseIdleConnections()
	url := "http://guest:guest@" + s.HTTP[0] + "/-/-/" + queue + "?declare=true"
	var confirmed atomic.Int64
	var group sync.WaitGroup
	for publisher := range ledgers {
		group.Go(func() {
			for l := &ledgers[publisher]; ; {
				l.next++
				response, err := client.Post(url, "text/plain", strings.NewReader(body(publisher, l.next)))
				if err != nil {
					if confirmed.Load() < confirms {
						t.Errorf("before the kill: %v", err)
					}
					l.doubtful = append(l.doubtful, l.next)
					return
				}
				response.Body.Close()
				if response.StatusCode != http.StatusNoContent {
					t.Errorf("%s: %s", response.Status, response.Header.Get("Postern-Error"))
					return
				}
				l.confirmed = append(l.confirmed, l.next)
				if confirmed.Add(1) == confirms {
					s.kill()
				}
			}
		})
	}
	group.Wait()
	s.kill()
}

// drain empties the queue, and returns each publisher's numbers as they came.
// The acknowledgements reach the disk with the next confirm, and so before the
// next kill: a message that comes again after that is a fault.
func (s *server) drain(t *testing.T, body func(publisher, number int) string) (received [publishers][]int) {
	conn, err := amqp.Dial("amqp://guest:guest@" + s.AMQP[0])
	check(t, err)
	channel, err := conn.Channel()
	check(t, err)
	state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	check(t, err)
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(t, err)
	defer time.AfterFunc(patience, s.kill).Stop()
	for i := range state.Messages {
		delivery, open := <-deliveries
		if !open {
			t.Fatalf("got %d of the queue's %d messages", i, state.Messages)
		}
		var publisher, number int
		if _, err := fmt.Sscan(string(delivery.Body), &publisher, &number); err != nil || string(delivery.Body) != body(publisher, number) {
			t.Fatalf("a damaged message of %d bytes: %.80q", len(delivery.Body), delivery.Body)
		}
		received[publisher] = append(received[publisher], number)
		check(t, delivery.Ack(false))
	}
	check(t, conn.Close())
	return received
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
