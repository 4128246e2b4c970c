package shovel

import (
	"errors"

	"postern/broker"
	"postern/pool/upstream"
)

// CheckOutbox says what is wrong with the URLs for [Config.Outbox].
func CheckOutbox(urls []string) error {
	dialer, err := upstream.NewDialer(urls, nil)
	if err != nil {
		return err
	}
	defer dialer.Close()
	if !dialer.HasLogin() {
		return errors.New("the outbox forwards with a login of its own; write each URL as amqp://USER:PASSWORD@HOST")
	}
	return nil
}

// outboxSpec leads a vhost's outbox to the vhost of the same name upstream.
func outboxSpec(vhost string, urls []string) *spec {
	s := defaultSpec(vhost, "")
	s.source = end{kind: here, vhost: vhost, queue: broker.OutboxQueue}
	s.sink = end{kind: remote, vhost: vhost, uris: urls}
	s.prefetch, s.mandatory = 2*maxBatch, false
	return s
}
