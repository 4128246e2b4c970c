package loadtest

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/amqp/wire"
	"postern/message"
)

const (
	// theChannel is the one channel that a client opens.
	theChannel  = 1
	maxFrame    = 128 << 10
	dialTimeout = 10 * time.Second
)

// A client is a bare AMQP connection with no heartbeats and no goroutine.
type client struct {
	conn     net.Conn
	frames   *wire.Reader
	frameMax int
}

func dial(network, address string, useTLS bool) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAlive: -1}
	if useTLS {
		return (&tls.Dialer{NetDialer: dialer}).Dial(network, address)
	}
	return dialer.Dial(network, address)
}

func parseAMQP(url string) (amqp.URI, error) {
	uri, err := amqp.ParseURI(url)
	if err != nil { // It may quote the password.
		return uri, errors.New("the broker's URL must look like amqp://user:password@host:5672/vhost")
	}
	return uri, within("the length of the vhost", len(uri.Vhost), 0, message.MaxName)
}

// connect logs in, and opens no channel.
func connect(uri amqp.URI) (*client, error) {
	address := net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))
	conn, err := dial("tcp", address, uri.Scheme == "amqps")
	if err != nil {
		return nil, err
	}
	c := &client{conn: conn, frames: wire.NewReader(conn)}
	c.frames.SetMaxFrame(maxFrame)
	if err := c.handshake(uri); err != nil {
		c.drop()
		return nil, fmt.Errorf("logging in to %s: %w", address, err)
	}
	return c, nil
}

// open connects, opens theChannel, and makes the calls on it.
func open(uri amqp.URI, calls ...wire.Method) (*client, error) {
	c, err := connect(uri)
	if err != nil {
		return nil, err
	}
	if err := c.callAll(append([]wire.Method{&wire.ChannelOpen{}}, calls...)...); err != nil {
		c.drop()
		return nil, err
	}
	return c, nil
}

func (c *client) handshake(uri amqp.URI) error {
	if _, err := c.ask([]byte(wire.ProtocolHeader)); err != nil {
		return err
	}
	tune, err := call[*wire.ConnectionTune](c, &wire.ConnectionStartOK{
		ClientProperties: message.Table{
			{Name: "product", Value: "postern bench"},
			{Name: "capabilities", Value: message.Table{{Name: "authentication_failure_close", Value: true}}},
		},
		Mechanism: "PLAIN", Response: "\x00" + uri.Username + "\x00" + uri.Password, Locale: "en_US",
	})
	if err != nil {
		return err
	}
	c.frameMax = int(min(max(cmp.Or(tune.FrameMax, maxFrame), wire.MinFrameMax), maxFrame))
	tuned := &wire.ConnectionTuneOK{ChannelMax: theChannel, FrameMax: uint32(c.frameMax)}
	_, err = c.ask(encode(tuned, &wire.ConnectionOpen{VirtualHost: uri.Vhost}))
	return err
}

func encode(methods ...wire.Method) (frames []byte) {
	for _, m := range methods {
		channel := uint16(theChannel)
		if m.ID().Class() == wire.IDConnectionOpen.Class() {
			channel = 0
		}
		frames = wire.AppendMethod(frames, channel, m)
	}
	return frames
}

func (c *client) appendPublish(frames []byte, exchange, key string, m message.Message) []byte {
	frames = wire.AppendMethod(frames, theChannel, &wire.BasicPublish{Exchange: exchange, RoutingKey: key})
	return wire.AppendContent(frames, theChannel, m, c.frameMax)
}

// ask writes a request, and returns the next method from the broker.
func (c *client) ask(request []byte) (wire.Method, error) {
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	return c.next()
}

// next returns the next method from the broker, and passes over content.
func (c *client) next() (wire.Method, error) {
	for {
		frame, ok, err := c.frames.Next()
		if ok && frame.Type == wire.FrameMethod {
			return decode(frame.Payload)
		}
		if !ok && err == nil {
			err = c.frames.Fill()
		}
		if err != nil {
			return nil, err
		}
	}
}

// decode turns the methods by which a broker gives up into errors.
func decode(payload []byte) (wire.Method, error) {
	m, err := wire.Decode(payload)
	switch m := m.(type) {
	case *wire.ConnectionClose:
		err = fmt.Errorf("the broker closed the connection: %d %q", m.ReplyCode, m.ReplyText)
	case *wire.ChannelClose:
		err = fmt.Errorf("the broker closed the channel: %d %q", m.ReplyCode, m.ReplyText)
	case *wire.BasicNack:
		err = errNacked
	}
	return m, err
}

var errNacked = errors.New("the broker nacked a message")

func call[Reply wire.Method](c *client, request wire.Method) (Reply, error) {
	return callAfter[Reply](c, nil, request)
}

// callAfter sends frames that have no answer in the same write as the request.
func callAfter[Reply wire.Method](c *client, frames []byte, request wire.Method) (Reply, error) {
	m, err := c.ask(append(frames, encode(request)...))
	reply, ok := m.(Reply)
	if err == nil && !ok {
		err = fmt.Errorf("the broker answered with %v", m.ID())
	}
	if err != nil {
		return reply, fmt.Errorf("%v: %w", request.ID(), err)
	}
	return reply, nil
}

func (c *client) callAll(requests ...wire.Method) error {
	for _, request := range requests {
		if _, err := call[wire.Method](c, request); err != nil {
			return err
		}
	}
	return nil
}

// close ends the connection in good order.
func (c *client) close() error {
	defer c.drop()
	_, err := call[*wire.ConnectionCloseOK](c, &wire.ConnectionClose{ReplyCode: 200})
	return err
}

// drop ends the connection at once. Any goroutine may call it.
func (c *client) drop() { c.conn.Close() }

// reopen replaces theChannel, and ignores what was on its way to the old one.
func (c *client) reopen() error {
	m, err := c.ask(encode(&wire.ChannelClose{ReplyCode: 200}))
	for err == nil && m.ID() != wire.IDChannelCloseOK {
		m, err = c.next()
	}
	if err != nil {
		return err
	}
	return c.callAll(&wire.ChannelOpen{})
}
