package stomp_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"postern/broker"
	"postern/broker/stomp"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
)

// What clients see is tested in test/stomp. These tests need the disk or the clock.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const connect = "CONNECT\naccept-version:1.2\nlogin:app\npasscode:secret\n\n\x00"

// A client's frames arrive on a channel, which is closed with the connection.
type client struct {
	net.Conn
	frames chan string
}

func withServer(t *testing.T, test func(t *testing.T, disk *lossy.Disk, dial func(stream string) client)) {
	withBroker(t, func(t *testing.T, _ *broker.Broker, disk *lossy.Disk, dial func(string) client) { test(t, disk, dial) })
}

func withBroker(t *testing.T, test func(t *testing.T, b *broker.Broker, disk *lossy.Disk, dial func(stream string) client)) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		b, err := broker.Open(broker.Config{FS: disk, User: "app", Password: "secret", Store: store.Options{LogSize: 64 << 10}})
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		server := stomp.NewServer(b, stomp.Config{})
		defer server.Shutdown(context.Background()) //nolint:errcheck // It has no failures.
		test(t, b, disk, func(stream string) client {
			near, far := net.Pipe()
			server.ServeConn(far)
			c := client{near, make(chan string, 1<<12)}
			go func() {
				defer close(c.frames)
				for r := bufio.NewReader(near); ; {
					frame, err := r.ReadString(0)
					if err != nil {
						return
					}
					select {
					case c.frames <- strings.TrimLeft(frame, "\n"):
					default:
					}
				}
			}()
			c.send(stream)
			return c
		})
	})
}

func (c client) send(stream string) {
	_, _ = io.WriteString(c, stream)
	synctest.Wait()
}

func (c client) expect(t *testing.T, prefixes ...string) {
	t.Helper()
	for _, prefix := range prefixes {
		if frame := <-c.frames; !strings.HasPrefix(frame, prefix) {
			t.Fatalf("got %q, want %q", frame, prefix)
		}
	}
}

func TestReceiptsWaitForTheSync(t *testing.T) {
	withServer(t, func(t *testing.T, disk *lossy.Disk, dial func(string) client) {
		c, syncing := dial(connect+"SEND\ndestination:/queue/q\n\n\x00"), make(chan struct{})
		c.expect(t, "CONNECTED")
		disk.Inject(func(op, _ string) error {
			if op == "sync" {
				<-syncing
			}
			return nil
		})
		c.send("SEND\ndestination:/amq/queue/q\npersistent:true\n\nwith no receipt of its own\x00")
		c.send("DISCONNECT\nreceipt:all\n\n\x00")
		early := len(c.frames)
		close(syncing)
		if c.expect(t, "RECEIPT\nreceipt-id:all"); early > 0 {
			t.Error("the receipt came before the sync")
		}
	})
}

func TestAlarmHoldsASenderBack(t *testing.T) {
	withServer(t, func(t *testing.T, disk *lossy.Disk, dial func(string) client) {
		disk.SetCapacity(1 << 20)
		time.Sleep(2 * time.Second)
		c := dial(connect + "SEND\ndestination:/queue/q\nreceipt:held\n\n\x00")
		if c.expect(t, "CONNECTED"); len(c.frames) > 0 {
			t.Error("a message was taken during the alarm")
		}
		disk.SetCapacity(1 << 40)
		c.expect(t, "RECEIPT")
	})
}

func TestLimits(t *testing.T) {
	withServer(t, func(t *testing.T, _ *lossy.Disk, dial func(string) client) {
		dial("CONNECT\n\n\x00").expect(t, "ERROR\nmessage:Bad CONNECT") // There is no guest.

		start := time.Now()
		if <-dial("CONN").frames; time.Since(start) != 10*time.Second {
			t.Errorf("a client that did not log in stayed for %v", time.Since(start))
		}

		c := dial(connect + "BEGIN\ntransaction:t\n\n\x00")
		for range 65 {
			c.send("SEND\ndestination:/queue/q\ntransaction:t\n\n" + strings.Repeat("x", 1<<20) + "\x00")
		}
		c.expect(t, "CONNECTED", "ERROR\nmessage:Bad transaction")
	})
}

// FuzzSession sends anything after logging in. The server must come to no harm:
// another client is served, and all goroutines end.
func FuzzSession(f *testing.F) {
	f.Add("SUBSCRIBE\ndestination:/topic/#\nid:1\nack:client\ndurable:true\nprefetch-count:1\nx-max-length:2\n\n\x00BEGIN\ntransaction:t\n\n\x00" +
		"SEND\ndestination:/exchange/amq.topic/a\ntransaction:t\nreply-to:/temp-queue/r\npriority:1\nexpiration:5\nreceipt:1\n\nhi\x00" +
		"COMMIT\ntransaction:t\n\n\x00NACK\nid:T_1@@x@@1\n\n\x00UNSUBSCRIBE\nid:1\n\n\x00DISCONNECT\n\n\x00")
	f.Fuzz(func(t *testing.T, stream string) {
		withServer(t, func(t *testing.T, _ *lossy.Disk, dial func(string) client) {
			_ = dial(connect + stream).Close()
			dial(connect+"SEND\ndestination:/topic/t\nreceipt:1\n\n\x00").expect(t, "CONNECTED", "RECEIPT")
		})
	})
}
