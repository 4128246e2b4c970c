package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

// RabbitMQ cuts the text of a refusal to 255 characters where AMQP allows 255
// bytes, and crashes the whole connection if the result does not fit. Long names
// outside ASCII are legal, so what bears them goes on a connection of its own.
//
// These are the most that its wording adds to the names.
const (
	publishWording = 100
	commandWording = 220
)

// ErrUnworded is in the error of what the broker answered with such a crash. For
// a message that is no proof of a refusal, so its outcome is unknown.
var ErrUnworded = errors.New("it could not say why, as happens with a long name outside ASCII")

var (
	errGarbled        = fmt.Errorf("%w: %w", pool.ErrInvalid, ErrUnworded)
	errGarbledPublish = fmt.Errorf("%w: the broker closed the connection, and %w", pool.ErrUnconfirmed, ErrUnworded)
)

// garbled reports whether an error is the crash that a connection was set aside for.
func (c *Conn) garbled(err error) bool { return c.disposable && hasCode(err, amqp.InternalError) }

// mayGarble reports whether a refusal that quotes these names could cost the connection.
func (c *Conn) mayGarble(wording int, names ...string) bool {
	size, ascii := wording, true
	for _, group := range [...][]string{names, {c.login.vhost, c.login.user}} {
		for _, name := range group {
			size += len(name)
			if !utf8.ValidString(name) {
				size, ascii = size+len(name), false // it is read as Latin-1
			}
			ascii = ascii && utf8.RuneCountInString(name) == len(name)
		}
	}
	return !ascii && size > message.MaxName && !c.disposable
}

func (c *Conn) mayGarbleAny(batch []pool.Publishing) bool {
	for i := range batch {
		m := batch[i].Message
		var summary message.Summary
		_ = m.Properties().Summarize(&summary) // what does not parse is refused later
		if c.mayGarble(publishWording, m.Exchange(), m.RoutingKey(), summary.UserID, summary.Expiration) {
			return true
		}
	}
	return false
}

// aside calls use with a channel on a new connection of the same login, and then closes that.
func (c *Conn) aside(deadline time.Time, use func(*Channel)) error {
	if err := c.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	conn, err := c.node.dialer.dial(ctx, func(*node) login { return c.login })
	if err != nil {
		return withoutAddress(err)
	}
	defer conn.Close()
	conn.disposable = true
	channel, err := conn.openChannel(ctx)
	if err != nil {
		return err
	}
	use(channel)
	channel.forsake()
	return nil
}
