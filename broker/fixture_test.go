package broker_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"postern/broker"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a broker on a lossy disk, in a bubble with a fake clock. Its
// store is small, so that a few hundred messages make a backlog on disk.
type fixture struct {
	*broker.Broker
	t      *testing.T
	config broker.Config
	disk   *lossy.Disk
}

// withBroker runs a test with a broker and a client logged in as guest.
func withBroker(t *testing.T, test func(f *fixture, c *client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, disk: lossy.New(), config: broker.Config{
			AllowGuest: true,
			Store:      store.Options{LogSize: 64 << 10, MemoryBudget: 32 << 10, BlockSize: 2 << 10},
		}}
		f.open()
		defer func() { _ = f.Close() }()
		test(f, f.connect("guest", "/"))
	})
}

func (f *fixture) open() {
	f.t.Helper()
	var err error
	f.config.FS = f.disk
	f.Broker, err = broker.Open(f.config)
	f.must(err)
}

// restart stops the broker cleanly, and returns a client of the next one.
func (f *fixture) restart() *client {
	f.t.Helper()
	f.must(f.Close())
	f.open()
	return f.connect("guest", "/")
}

// cutPower is restart after a power cut.
func (f *fixture) cutPower() *client {
	f.t.Helper()
	f.disk = f.disk.CutPower(rand.New(rand.NewPCG(1, 1)))
	_ = f.Close()
	f.open()
	return f.connect("guest", "/")
}

// pass lets time go by, and background work finish.
func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// refused checks an error's code, and that its text has this part.
func (f *fixture) refused(err error, code broker.Code, part string) {
	f.t.Helper()
	if err == nil || broker.AsError(err).Code != code || !strings.Contains(err.Error(), part) {
		f.t.Fatalf("got %v, want %v with %q", err, code, part)
	}
}

// A client is a connection with one channel.
type client struct {
	*broker.Channel
	connection *broker.Connection
	f          *fixture
}

func (f *fixture) connect(user, vhost string) *client {
	f.t.Helper()
	connection, err := f.Connect(broker.Client{User: user, VHost: vhost})
	f.must(err)
	channel, err := connection.OpenChannel(1)
	f.must(err)
	return &client{channel, connection, f}
}

// table takes names and values in turn. An int becomes an int64.
func table(pairs ...any) (t message.Table) {
	for pair := range slices.Chunk(pairs, 2) {
		if n, ok := pair[1].(int); ok {
			pair[1] = int64(n)
		}
		t = append(t, message.Field{Name: pair[0].(string), Value: pair[1]})
	}
	return t
}

// queue declares a durable queue.
func (c *client) queue(name string, arguments ...any) {
	c.f.t.Helper()
	_, err := c.DeclareQueue(broker.QueueSpec{Name: name, Durable: true, Arguments: table(arguments...)})
	c.f.must(err)
}

// exchange declares a durable exchange.
func (c *client) exchange(name, kind string, arguments ...any) {
	c.f.t.Helper()
	c.f.must(c.DeclareExchange(broker.ExchangeSpec{Name: name, Kind: kind, Durable: true, Arguments: table(arguments...)}))
}

func (c *client) bind(exchange, key, queue string) {
	c.f.t.Helper()
	c.f.must(c.Bind(broker.BindingSpec{Source: exchange, Key: key, Destination: queue}))
}

func newMessage(exchange, key, body string, properties message.Properties) message.Message {
	raw, err := properties.Append(nil)
	if err != nil {
		panic(err)
	}
	return message.New(message.Parts{Exchange: exchange, RoutingKey: key, Properties: raw, Body: []byte(body)})
}

var persistent = message.Properties{DeliveryMode: message.Persistent}

// send publishes mandatory messages as one batch, and waits until they are safe.
func (c *client) send(messages ...message.Message) []broker.Failure {
	c.f.t.Helper()
	for _, m := range messages {
		c.f.must(c.Publish(m, true))
	}
	receipt, err := c.Flush()
	c.f.must(err)
	c.f.must(receipt.Commit.Wait())
	return receipt.Failures
}

// put sends persistent messages straight to a queue, and expects no failure.
func (c *client) put(queue string, bodies ...string) {
	c.f.t.Helper()
	for _, body := range bodies {
		if failures := c.send(newMessage("", queue, body, persistent)); len(failures) > 0 {
			c.f.t.Fatalf("%q did not reach %s: %+v", body, queue, failures)
		}
	}
}

func (c *client) consume(spec broker.ConsumerSpec) {
	c.f.t.Helper()
	_, err := c.Consume(spec)
	c.f.must(err)
}

func (c *client) ack(tag uint64, multiple bool) {
	c.f.t.Helper()
	c.Ack(tag, multiple)
	_, err := c.Flush()
	c.f.must(err)
}

// events returns all that the broker has for the client, once it is idle.
func (c *client) events() (events []broker.Event) {
	for {
		synctest.Wait()
		more := c.connection.Receive(nil)
		if len(more) == 0 {
			return events
		}
		events = append(events, more...)
	}
}

// drain gets, and so removes, all of a queue's ready messages.
func (c *client) drain(queue string) []broker.Event {
	c.f.t.Helper()
	for {
		found, err := c.Get(queue, true)
		c.f.must(err)
		if !found {
			return c.events()
		}
	}
}

func (c *client) length(queue string) int {
	c.f.t.Helper()
	status, err := c.DeclareQueue(broker.QueueSpec{Name: queue, Passive: true})
	c.f.must(err)
	return status.Messages
}

// expect checks the bodies of the events, and returns the events.
func (f *fixture) expect(events []broker.Event, want ...string) []broker.Event {
	f.t.Helper()
	var got []string
	for _, e := range events {
		if e.Kind != broker.Delivered && e.Kind != broker.Got {
			f.t.Fatalf("got an event of kind %d, want only messages", e.Kind)
		}
		got = append(got, string(e.Message.Body()))
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("got %.200q, want %.200q", got, want)
	}
	return events
}

// header returns a header of an event's message, or nil.
func header(e broker.Event, name string) any {
	properties, _ := e.Message.Properties().Decode()
	value, _ := properties.Headers.Get(name)
	return value
}
