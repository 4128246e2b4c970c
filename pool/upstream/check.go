package upstream

import (
	"fmt"
	"math"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/message"
	"postern/pool"
)

// RabbitMQ's own limits, as far as they are fixed or its defaults.
const (
	usualMaxBody  = 16 << 20
	maxExpiration = 315_360_000_000 // ten years, in milliseconds
	// headerMargin is what a header frame takes besides the properties, with room
	// for what the broker may add to a message that it returns.
	headerMargin = 512
)

// prepare converts a message, and refuses one that would cost the whole
// connection, which others share.
func (c *Conn) prepare(m message.Message) (amqp.Publishing, error) {
	if size, limit := len(m.Properties()), c.connection.Config.FrameSize-headerMargin; size > limit {
		return amqp.Publishing{}, fmt.Errorf("%w: the properties and headers take %d bytes, and its frame_max leaves room for %d",
			pool.ErrInvalid, size, limit)
	}
	publishing, err := toPublishing(m)
	if err != nil {
		return publishing, fmt.Errorf("%w: %w", pool.ErrInvalid, err)
	}
	for name, value := range publishing.Headers {
		if !isFinite(value) {
			return publishing, fmt.Errorf("%w: the header %q holds an infinity or NaN", pool.ErrInvalid, name)
		}
	}
	return publishing, nil
}

func isFinite(value any) bool {
	switch v := value.(type) {
	case float32:
		return isFinite(float64(v))
	case float64:
		return !math.IsNaN(v) && !math.IsInf(v, 0)
	case []any:
		for _, element := range v {
			if !isFinite(element) {
				return false
			}
		}
	case amqp.Table:
		for _, element := range v {
			if !isFinite(element) {
				return false
			}
		}
	}
	return true
}

// isDoubtful reports whether RabbitMQ is likely to close the channel over a
// message's content. Whether it does can depend on its settings, so it decides.
func isDoubtful(p *amqp.Publishing, user string) bool {
	for _, name := range [...]string{"CC", "BCC"} {
		if value, present := p.Headers[name]; present {
			if _, isArray := value.([]any); !isArray {
				return true
			}
		}
	}
	if p.Expiration != "" {
		if milliseconds, err := strconv.ParseUint(p.Expiration, 10, 64); err != nil || milliseconds > maxExpiration {
			return true
		}
	}
	return len(p.Body) > usualMaxBody || (p.UserId != "" && p.UserId != user) || p.ReplyTo == "amq.rabbitmq.reply-to"
}
