//go:build integration

package outbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/rabbittest"
	"postern/internal/servertest"
)

const (
	node       = rabbittest.Node(6)
	publishers = 64
	messages   = 100_000
)

func TestWithRabbitMQ(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "postern")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "postern/cmd/postern").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	check(t, node.Claim())
	t.Cleanup(func() { run(t, "stop") })
	run(t, "start")
	url := "amqp://guest:guest@" + node.Address()
	t.Run("an outage and SIGKILL", func(t *testing.T) { testOutageAndSIGKILL(t, binary, url) })
	t.Run("refusals", func(t *testing.T) { testRefusals(t, url) })
}

func run(t *testing.T, action string, arguments ...string) {
	t.Helper()
	_, err := node.Run(action, arguments...)
	check(t, err)
}

func testOutageAndSIGKILL(t *testing.T, binary, url string) {
	declare(t, open(t, url), "orders", amqp.Table{"x-queue-type": "quorum"})
	run(t, "ctl", "shutdown") // RabbitMQ 4.2 cannot recover a new quorum queue from SIGKILL.
	dataDir := t.TempDir()
	start := func() *process { return startProcess(t, binary, "--data-dir", dataDir, "--outbox", "--upstream", url) }
	accepted := start().postUntilKilled(t)

	// A second kill, in mid-drain, leaves messages whose outcome is unknown.
	front := start()
	run(t, "start")
	upstream := open(t, url)
	eventually(t, "the drain to begin", func() bool { return length(t, upstream, "orders") > messages/10 })
	front.kill()
	before, began := length(t, upstream, "orders"), time.Now()
	front = start()
	declare(t, upstream, "last", nil)
	_, _, err := post(front.url+"last", "last")
	check(t, err)
	eventually(t, "the drain's end", func() bool { time.Sleep(20 * time.Millisecond); return length(t, upstream, "last") > 0 })
	eventually(t, "every message", func() bool { return length(t, upstream, "orders") >= messages })
	drained, took := length(t, upstream, "orders")-before, time.Since(began)
	check(t, front.terminate())

	arrivals, repeats := firstArrivals(t, upstream, "orders")
	var arrived [publishers][]string
	for _, d := range arrivals {
		var publisher int
		_, err := fmt.Sscan(string(d.Body), &publisher)
		check(t, err)
		arrived[publisher] = append(arrived[publisher], d.MessageId)
	}
	for publisher, ids := range accepted {
		// The request that the kill cut off may have been kept too.
		if got := arrived[publisher]; len(got) < len(ids) || len(got) > len(ids)+1 || !slices.Equal(got[:len(ids)], ids) {
			t.Errorf("publisher %d: the %d messages that arrived are not the %d accepted, in order", publisher, len(got), len(ids))
		}
	}
	t.Logf("%d arrived, with %d repeats; the last %d drained in %v", len(arrivals), repeats, drained, took)
}

func testRefusals(t *testing.T, url string) {
	var m mixture
	m.prepare(t, open(t, url))
	check(t, node.Manage(http.MethodPut, "topic-permissions/%2f/guest", map[string]string{"exchange": "amq.topic", "write": "^good", "read": ".*"}, nil))

	// A vhost that takes no connections lets them gather into one batch.
	run(t, "ctl", "set_vhost_limits", `{"max-connections": 0}`)
	front := servertest.StartWith(t, postern.Config{Upstream: postern.Upstream{URLs: []string{url}, Outbox: true}})
	m.post(t, front)
	config := stop(t, front)
	run(t, "ctl", "clear_vhost_limits")
	m.verify(t, servertest.StartWith(t, config), open(t, url))
}

// A process is the real program.
type process struct {
	command *exec.Cmd
	url     string // of the default exchange, up to the key
	kill    func()
}

func startProcess(t *testing.T, binary string, flags ...string) *process {
	command := exec.Command(binary, append([]string{"serve", "--management", "off", "--http", "127.0.0.1:0", "--amqp", "off", "--log-format", "json"}, flags...)...)
	command.Env = []string{} // no POSTERN_ variable of the developer's
	log, err := command.StderrPipe()
	check(t, err)
	check(t, command.Start())
	p := &process{command: command, kill: sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})}
	t.Cleanup(p.kill)
	defer time.AfterFunc(patience, p.kill).Stop()
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		var listening struct{ HTTP []string }
		if json.Unmarshal(lines.Bytes(), &listening) == nil && len(listening.HTTP) > 0 {
			go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stop the server
			p.url = "http://guest:guest@" + listening.HTTP[0] + "/-/-/"
			return p
		}
	}
	t.Fatal("the server did not start")
	return nil
}

// terminate returns after a clean stop, which waits for the confirms in flight.
func (p *process) terminate() error {
	defer time.AfterFunc(patience, func() { _ = p.command.Process.Kill() }).Stop()
	if err := p.command.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	return p.command.Wait()
}

// postUntilKilled kills the process at the last 202, in mid-flight for the other
// publishers. It returns the ids that each was given.
func (p *process) postUntilKilled(t *testing.T) (accepted [publishers][]string) {
	var count atomic.Int64
	var group sync.WaitGroup
	for publisher := range publishers {
		group.Go(func() {
			for {
				status, id, err := post(p.url+"orders", fmt.Sprintf("%-128d%128d", publisher, len(accepted[publisher])))
				if err != nil || status != http.StatusAccepted {
					if count.Load() < messages {
						t.Errorf("before the kill: %d, %v", status, err)
					}
					return
				}
				accepted[publisher] = append(accepted[publisher], id)
				if count.Add(1) == messages {
					p.kill()
				}
			}
		})
	}
	group.Wait()
	return accepted
}
