package management

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/cobra"

	"postern"
	"postern/internal/ctl"
	"postern/internal/servertest"
)

const backupPublishers = 8

// A progress is how many messages there are of each publisher.
type progress [backupPublishers]int64

func numbered(publisher int, number int64) string {
	return fmt.Sprintf("%d %d %s", publisher, number, strings.Repeat("x", 1000+int(number%100)))
}

func TestABackupUnderLoadIsOfOneMoment(t *testing.T) {
	c := start(t)
	for _, queue := range []string{"left", "right", "consumed"} {
		c.want(201, "PUT queues/$V/"+queue, `{"durable":true}`)
		c.want(201, "POST bindings/$V/e/amq.fanout/q/"+queue, "")
	}
	_, channel := c.dial("")
	deliveries := must(channel.Consume("consumed", "", false, false, false, false, nil))
	go func() {
		for d := range deliveries {
			_ = d.Ack(false) // It fails once the test is over.
		}
	}()

	var confirmed [backupPublishers]atomic.Int64
	var stopping atomic.Bool
	var publishers sync.WaitGroup
	stop := func() { stopping.Store(true); publishers.Wait() }
	defer stop()
	for i := range confirmed {
		publishers.Go(func() {
			for n := int64(0); !stopping.Load(); n = confirmed[i].Add(1) {
				if status := c.post("amq.fanout/key", numbered(i, n)); status != 204 {
					t.Errorf("a publish got %d", status)
					return
				}
			}
		})
	}
	now := func() (p progress) {
		for i := range p {
			p[i] = confirmed[i].Load()
		}
		return p
	}

	type backup struct {
		directory     string
		before, after progress
	}
	backups := make([]backup, 3)
	for i := range backups {
		b, from := &backups[i], now()
		eventually(t, "more publishing", func() bool { return now()[0] > from[0]+30 })
		b.directory, b.before = filepath.Join(t.TempDir(), "copy"), now()
		command := new(cobra.Command)
		command.SetOut(io.Discard)
		check(ctl.Backup(t.Context(), ctl.Server{DataDir: c.server.Config.DataDir}, ctl.NewConsole(command), b.directory))
		b.after = now()
	}
	stop()

	for _, b := range backups {
		restored := c
		restored.amqpURL = servertest.StartWith(t, postern.Config{DataDir: b.directory}).AMQPURL
		_, channel := restored.dial("")
		copied := drain(t, channel, "left")
		if right := drain(t, channel, "right"); right != copied {
			t.Errorf("one fan-out's queues have %v and %v", copied, right)
		}
		for i := range copied {
			if copied[i] < b.before[i] || copied[i] > b.after[i]+1 {
				t.Errorf("the copy has %v; %v were confirmed before it and %v after", copied, b.before, b.after)
			}
		}
	}
	expect(t, drain(t, channel, "left"), now())
}

// drain wants each publisher's messages whole, in order, and with no gap.
func drain(t *testing.T, channel *amqp.Channel, queue string) (counts progress) {
	t.Helper()
	count := must(channel.QueueDeclarePassive(queue, true, false, false, false, nil)).Messages
	deliveries := must(channel.Consume(queue, "", true, false, false, false, nil))
	for range count {
		body := string((<-deliveries).Body)
		publisher := int(body[0] - '0')
		if body != numbered(publisher, counts[publisher]) {
			t.Fatalf("%s has %.20q after %v", queue, body, counts)
		}
		counts[publisher]++
	}
	return counts
}
