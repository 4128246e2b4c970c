package amqp_test

import (
	"context"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"postern/broker"
	"postern/broker/amqp"
	"postern/broker/amqp/wire"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
	"postern/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*amqp.Server
	t    *testing.T
	disk *lossy.Disk
}

// withServer runs a test in a bubble with a fake clock. Clients are on pipes,
// which buffer nothing, so one that does not read blocks the server at once.
func withServer(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		disk := lossy.New()
		b, err := broker.Open(broker.Config{FS: disk, User: "app", Password: "secret", MaxMessageSize: 1 << 20, Store: store.Options{LogSize: 64 << 10}})
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		f := &fixture{amqp.NewServer(b, amqp.Config{}), t, disk}
		defer f.Shutdown(context.Background()) //nolint:errcheck // It has no failures.
		test(f)
	})
}

type client struct {
	net.Conn
	t      *testing.T
	reader *wire.Reader
}

func (f *fixture) dial() *client {
	near, far := net.Pipe()
	f.ServeConn(far)
	c := &client{near, f.t, wire.NewReader(near)}
	c.reader.SetMaxFrame(wire.MinFrameMax)
	return c
}

func login(password string) *wire.ConnectionStartOK {
	return &wire.ConnectionStartOK{Mechanism: "PLAIN", Response: "\x00app\x00" + password, ClientProperties: message.Table{
		{Name: "capabilities", Value: message.Table{
			{Name: "connection.blocked", Value: true}, {Name: "consumer_cancel_notify", Value: true}, {Name: "authentication_failure_close", Value: true},
		}},
	}}
}

// connect returns a client with the smallest frames, and channel 1 open.
func (f *fixture) connect(heartbeat uint16) *client {
	f.t.Helper()
	c := f.dial()
	c.write([]byte(wire.ProtocolHeader))
	expect[*wire.ConnectionStart](c)
	c.send(0, login("secret"))
	expect[*wire.ConnectionTune](c)
	c.send(0, &wire.ConnectionTuneOK{FrameMax: wire.MinFrameMax, Heartbeat: heartbeat}, &wire.ConnectionOpen{VirtualHost: "/"})
	expect[*wire.ConnectionOpenOK](c)
	c.send(1, &wire.ChannelOpen{})
	expect[*wire.ChannelOpenOK](c)
	return c
}

func (c *client) write(data []byte) {
	c.t.Helper()
	if _, err := c.Write(data); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) send(channel uint16, methods ...wire.Method) {
	c.t.Helper()
	var data []byte
	for _, m := range methods {
		data = wire.AppendMethod(data, channel, m)
	}
	c.write(data)
}

// call sends a method on channel 1, and expects its -ok.
func (c *client) call(m wire.Method) {
	c.t.Helper()
	c.send(1, m)
	if answer := expect[wire.Method](c); answer.ID() != m.ID()+1 {
		c.t.Fatalf("%v was answered with %+v", m.ID(), answer)
	}
}

// publishing returns the frames of persistent, mandatory messages on channel 1.
func publishing(key string, bodies ...string) (data []byte) {
	properties, _ := (&message.Properties{DeliveryMode: message.Persistent}).Append(nil)
	for _, body := range bodies {
		data = wire.AppendMethod(data, 1, &wire.BasicPublish{RoutingKey: key, Mandatory: true})
		data = wire.AppendContent(data, 1, message.New(message.Parts{Properties: properties, Body: []byte(body)}), wire.MinFrameMax)
	}
	return data
}

func (c *client) frame() (wire.Frame, error) {
	for {
		frame, ok, err := c.reader.Next()
		if err == nil && !ok {
			err = c.reader.Fill()
		}
		if ok || err != nil {
			return frame, err
		}
	}
}

func expect[M wire.Method](c *client) M {
	c.t.Helper()
	frame, err := c.frame()
	if err != nil {
		c.t.Fatal(err)
	}
	method, err := wire.Decode(frame.Payload)
	wanted, ok := method.(M)
	if !ok {
		c.t.Fatalf("got %T%+v (%v), want %T", method, method, err, wanted)
	}
	return wanted
}

func (c *client) expectExactly(methods ...wire.Method) {
	c.t.Helper()
	for _, want := range methods {
		if got := expect[wire.Method](c); !reflect.DeepEqual(got, want) {
			c.t.Fatalf("got %T%+v, want %T%+v", got, got, want, want)
		}
	}
}

func (c *client) expectBody(want string) {
	c.t.Helper()
	var got strings.Builder
	header, _ := c.frame()
	size, _, err := wire.ParseContentHeader(header.Payload)
	for err == nil && got.Len() < int(size) {
		var frame wire.Frame
		frame, err = c.frame()
		got.Write(frame.Payload)
	}
	if err != nil || got.String() != want {
		c.t.Fatalf("got the body %.40q (%v), want %.40q", got.String(), err, want)
	}
}

func (c *client) expectHangUp() {
	c.t.Helper()
	if frame, err := c.frame(); err == nil {
		c.t.Fatalf("got %+v, want the connection closed", frame)
	}
}
