package bare

import (
	"cmp"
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
	// Channel is the one channel that an [AMQP] opens.
	Channel = 1
	// MaxFrame is the largest frame that it agrees to.
	MaxFrame = 128 << 10
)

// ErrNacked is the error for a basic.nack.
var ErrNacked = errors.New("the broker nacked a message")

// An AMQP is a connection that has logged in. Each request sets its deadline, and leaves it set.
type AMQP struct {
	socket
	Frames   *wire.Reader
	FrameMax int
}

// ConnectAMQP logs in with these client properties, and opens no channel.
func ConnectAMQP(uri amqp.URI, properties message.Table) (*AMQP, error) {
	address := net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))
	conn, err := Dial("tcp", address, uri.Scheme == "amqps")
	if err != nil {
		return nil, err
	}
	c := &AMQP{socket: socket{conn}, Frames: wire.NewReader(conn)}
	c.Frames.SetMaxFrame(MaxFrame)
	if err := c.handshake(uri, properties); err != nil {
		c.Drop()
		return nil, fmt.Errorf("logging in to %s: %w", address, err)
	}
	return c, nil
}

// OpenAMQP connects, opens the channel, and makes the calls on it.
func OpenAMQP(uri amqp.URI, properties message.Table, calls ...wire.Method) (*AMQP, error) {
	c, err := ConnectAMQP(uri, properties)
	if err != nil {
		return nil, err
	}
	if err := c.CallAll(append([]wire.Method{&wire.ChannelOpen{}}, calls...)...); err != nil {
		c.Drop()
		return nil, err
	}
	return c, nil
}

func (c *AMQP) handshake(uri amqp.URI, properties message.Table) error {
	if _, err := c.Ask([]byte(wire.ProtocolHeader)); err != nil {
		return err
	}
	tune, err := c.Call[*wire.ConnectionTune](&wire.ConnectionStartOK{
		ClientProperties: properties, Mechanism: "PLAIN", Response: "\x00" + uri.Username + "\x00" + uri.Password, Locale: "en_US",
	})
	if err != nil {
		return err
	}
	c.FrameMax = int(min(max(cmp.Or(tune.FrameMax, MaxFrame), wire.MinFrameMax), MaxFrame))
	tuned := &wire.ConnectionTuneOK{ChannelMax: Channel, FrameMax: uint32(c.FrameMax)}
	_, err = c.Ask(Encode(tuned, &wire.ConnectionOpen{VirtualHost: uri.Vhost}))
	return err
}

// Encode returns the methods' frames, each on the channel that it belongs on.
func Encode(methods ...wire.Method) (frames []byte) {
	for _, m := range methods {
		channel := uint16(Channel)
		if m.ID().Class() == wire.IDConnectionOpen.Class() {
			channel = 0
		}
		frames = wire.AppendMethod(frames, channel, m)
	}
	return frames
}

// AppendPublish appends all the frames of a message.
func (c *AMQP) AppendPublish(frames []byte, exchange, key string, m message.Message) []byte {
	frames = wire.AppendMethod(frames, Channel, &wire.BasicPublish{Exchange: exchange, RoutingKey: key})
	return wire.AppendContent(frames, Channel, m, c.FrameMax)
}

// Ask writes a request, and returns the next method from the broker.
func (c *AMQP) Ask(request []byte) (wire.Method, error) {
	if err := c.SetDeadline(time.Now().Add(Patience)); err != nil {
		return nil, err
	}
	if err := c.Send(request); err != nil {
		return nil, err
	}
	return c.Next()
}

// Next returns the next method from the broker, and passes over content.
func (c *AMQP) Next() (wire.Method, error) {
	for {
		frame, ok, err := c.Frames.Next()
		if ok && frame.Type == wire.FrameMethod {
			return Decode(frame.Payload)
		}
		if !ok && err == nil {
			err = c.Frames.Fill()
		}
		if err != nil {
			return nil, err
		}
	}
}

// Decode turns the methods by which a broker gives up into errors.
func Decode(payload []byte) (wire.Method, error) {
	m, err := wire.Decode(payload)
	switch m := m.(type) {
	case *wire.ConnectionClose:
		err = fmt.Errorf("the broker closed the connection: %d %q", m.ReplyCode, m.ReplyText)
	case *wire.ChannelClose:
		err = fmt.Errorf("the broker closed the channel: %d %q", m.ReplyCode, m.ReplyText)
	case *wire.BasicNack:
		err = ErrNacked
	}
	return m, err
}

// Call fails unless the next method is a Reply.
func (c *AMQP) Call[Reply wire.Method](request wire.Method) (Reply, error) {
	return c.CallAfter[Reply](nil, request)
}

// CallAfter sends frames that have no answer in the same write as the request.
func (c *AMQP) CallAfter[Reply wire.Method](frames []byte, request wire.Method) (Reply, error) {
	m, err := c.Ask(append(frames, Encode(request)...))
	reply, ok := m.(Reply)
	if err == nil && !ok {
		err = fmt.Errorf("the broker answered with %v", m.ID())
	}
	if err != nil {
		return reply, fmt.Errorf("%v: %w", request.ID(), err)
	}
	return reply, nil
}

// CallAll awaits an answer to each request in turn.
func (c *AMQP) CallAll(requests ...wire.Method) error {
	for _, request := range requests {
		if _, err := c.Call[wire.Method](request); err != nil {
			return err
		}
	}
	return nil
}

// Leave ends the connection in good order.
func (c *AMQP) Leave() error {
	defer c.Drop()
	_, err := c.Call[*wire.ConnectionCloseOK](&wire.ConnectionClose{ReplyCode: 200})
	return err
}

// Reopen replaces the channel, and ignores what was on its way to the old one.
func (c *AMQP) Reopen() error {
	m, err := c.Ask(Encode(&wire.ChannelClose{ReplyCode: 200}))
	for err == nil && m.ID() != wire.IDChannelCloseOK {
		m, err = c.Next()
	}
	if err != nil {
		return err
	}
	return c.CallAll(&wire.ChannelOpen{})
}
