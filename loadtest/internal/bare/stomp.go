package bare

import (
	"fmt"
	"net"
	"slices"

	"postern/broker/stomp/wire"
)

// A STOMP is a connection of version 1.2 that has had its CONNECTED.
type STOMP struct {
	socket
	reader *wire.Reader
}

// ConnectSTOMP takes the connection over, and logs in.
func ConnectSTOMP(conn net.Conn, vhost, user, password string) (*STOMP, error) {
	c := &STOMP{socket{conn}, wire.NewReader(conn)}
	c.reader.Version, c.reader.MaxBody = wire.V12, 16<<20
	// Nothing is escaped before a version is agreed.
	return c, c.ask(encodeFrame(wire.V10, "CONNECT", nil, "accept-version", "1.2", "host", vhost, "login", user, "passcode", password), "CONNECTED")
}

// Frame encodes a frame, whose headers are given as names and values in turn.
func Frame(command string, body []byte, headers ...string) []byte {
	return encodeFrame(wire.V12, command, body, headers...)
}

func encodeFrame(version wire.Version, command string, body []byte, headers ...string) []byte {
	frame := wire.AppendCommand(nil, command)
	for header := range slices.Chunk(headers, 2) {
		frame = version.AppendHeader(frame, header[0], header[1])
	}
	return wire.AppendBody(frame, body)
}

// Subscribe fails unless its receipt comes before any message.
func (c *STOMP) Subscribe(headers ...string) error {
	return c.ask(Frame("SUBSCRIBE", nil, append(headers, "receipt", "subscribed")...), "RECEIPT")
}

func (c *STOMP) ask(request []byte, answer string) error {
	return c.call(request, func() error {
		_, err := c.Expect(answer)
		return err
	})
}

// Expect returns the next frame, which must have this command.
func (c *STOMP) Expect(command string) (*wire.Frame, error) {
	for {
		frame, err := c.buffered()
		if frame != nil && frame.Command != command {
			return nil, fmt.Errorf("expected %s, and got %s", command, frame.Command)
		}
		if frame != nil || err != nil {
			return frame, err
		}
		if err := c.reader.Fill(); err != nil {
			return nil, err
		}
	}
}

// ReadOnce handles all that one read brings.
func (c *STOMP) ReadOnce(handle func(*wire.Frame)) error {
	if err := c.reader.Fill(); err != nil {
		return err
	}
	for {
		frame, err := c.buffered()
		if frame == nil {
			return err
		}
		handle(frame)
	}
}

// buffered returns nil if no whole frame has been read, and an ERROR as an error.
func (c *STOMP) buffered() (*wire.Frame, error) {
	frame, err := c.reader.Next()
	if frame != nil && frame.Command == "ERROR" {
		return nil, fmt.Errorf("the server said %q: %q", frame.Get("message"), frame.Body)
	}
	return frame, err
}
