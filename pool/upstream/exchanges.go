package upstream

import (
	"errors"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/pool"
)

// CheckExchanges implements [pool.Channel]. It finds only those that are
// missing: a broker tells of any other objection when it gets a message.
func (c *Channel) CheckExchanges(deadline time.Time, batch []pool.Publishing) (string, error) {
	for exchange := range pool.Exchanges(batch) {
		// The broker would drop a line break, and look for another name.
		if exchange == "" || strings.ContainsAny(exchange, "\r\n") {
			continue
		}
		err := c.Call(deadline, exchange, func(channel *amqp.Channel) error {
			return channel.ExchangeDeclarePassive(exchange, amqp.ExchangeDirect, false, false, false, false, nil)
		})
		if hasCode(err, amqp.NotFound) {
			return exchange, channelRefusal(err)
		} else if errors.Is(err, pool.ErrUnavailable) {
			return exchange, err
		}
	}
	return "", nil
}
