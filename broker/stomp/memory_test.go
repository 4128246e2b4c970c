package stomp_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

// These stand for every protocol, as the limits are those of the link and the broker.

const memoryLimit = 8 << 30 // far above what the tests take, so there is no alarm

// fill takes all of a pot but so many bytes, as other clients might.
func fill(pot *broker.Pot, limit, left int) (empty func()) {
	const uncounted = 1 << 20
	pot.Change(0, uncounted+limit-left)
	return func() { pot.Change(uncounted+limit-left, 0) }
}

func TestOpenTransactionsShareOneLimit(t *testing.T) {
	withBroker(t, func(t *testing.T, b *broker.Broker, _ *lossy.Disk, dial func(string) client) {
		b.SetMemoryLimit(memoryLimit)
		fill(b.Uncommitted(), memoryLimit/4, 3<<20)
		hold := func(size int) string {
			return connect + "BEGIN\ntransaction:t\n\n\x00SEND\ndestination:/queue/q\ntransaction:t\n\n" + strings.Repeat("x", size) + "\x00"
		}
		const commit = "COMMIT\ntransaction:t\nreceipt:r\n\n\x00"
		first := dial(hold(3 << 20))
		dial(hold(3<<20)).expect(t, "CONNECTED", "ERROR\nmessage:Bad transaction")
		dial(hold(1000)+commit).expect(t, "CONNECTED", "RECEIPT")
		first.Close()
		synctest.Wait()
		for range 2 { // Each gives back all that it took.
			dial(hold(3<<20)+commit).expect(t, "CONNECTED", "RECEIPT")
		}
	})
}

func TestBrokersTransactionsCountToo(t *testing.T) {
	withBroker(t, func(t *testing.T, b *broker.Broker, _ *lossy.Disk, _ func(string) client) {
		b.SetMemoryLimit(memoryLimit)
		fill(b.Uncommitted(), memoryLimit/4, 3<<20)
		properties, _ := new(message.Properties).Append(nil)
		hold := func() (*broker.Connection, error) {
			connection, _ := b.Connect(broker.Client{User: "app", VHost: "/"})
			ch, _ := connection.OpenChannel(1)
			err := errors.Join(ch.EnableTransactions(), ch.Publish(message.New(message.Parts{Properties: properties, Body: make([]byte, 3<<20)}), false))
			_, refusal := ch.Flush()
			return connection, errors.Join(err, refusal)
		}
		first, taken := hold()
		second, refused := hold()
		first.Close()
		second.Close()
		if _, again := hold(); taken != nil || !errors.Is(refused, broker.ErrUncommitted) || again != nil {
			t.Errorf("got %v, then %v, then %v", taken, refused, again)
		}
	})
}

func TestLargeMessagesTakeTurnsWhenMemoryIsShort(t *testing.T) {
	withBroker(t, func(t *testing.T, b *broker.Broker, _ *lossy.Disk, dial func(string) client) {
		b.SetMemoryLimit(memoryLimit)
		empty := fill(b.Unfinished(), memoryLimit/8, 0)
		const head = "SEND\ndestination:/queue/q\nreceipt:r\n\n"
		large, start := head+strings.Repeat("x", 3<<20), time.Now()
		stalled, waiting := dial(connect+large), dial(connect)
		go func() { _, _ = io.WriteString(waiting, large+"\x00") }()
		dial(connect+head+"small\x00").expect(t, "CONNECTED", "RECEIPT")
		if time.Since(start) != 0 {
			t.Errorf("a small message waited for %v", time.Since(start))
		}
		if waiting.expect(t, "CONNECTED", "RECEIPT"); time.Since(start) < time.Minute {
			t.Errorf("a second large message was read after %v", time.Since(start))
		}
		stalled.expect(t, "CONNECTED", "ERROR\nmessage:resource_error")
		empty()
		time.Sleep(time.Minute)
		if !b.Unfinished().Change(0, 1<<20+memoryLimit/8) || !b.Unfinished().Overdraw() {
			t.Error("the pot is not empty again")
		}
	})
}
