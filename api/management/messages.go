package management

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"strings"
	"time"

	"postern/broker"
	"postern/message"
	"postern/pool"
	"postern/pool/local"
)

const (
	// maxPropertiesSize leaves them room in the frame that a consumer gets them in.
	maxPropertiesSize = 64 << 10

	// A get ends early at either of these.
	maxGetMessages = 10_000
	maxGetBytes    = 16 << 20
)

func (s *Server) messageRoutes() []route {
	return []route{
		{"POST", "/api/exchanges/{vhost}/{name}/publish", manager, s.publish},
		{"POST", "/api/queues/{vhost}/{name}/get", manager, s.getMessages},
	}
}

// An envelope is all that routing looks at.
type envelope struct {
	RoutingKey string     `json:"routing_key"`
	Properties properties `json:"properties"`
}

func (e *envelope) message(r *request, body []byte) (m message.Message, err error) {
	x, err := r.exchange()
	if err != nil {
		return m, notFound("exchange_not_found")
	}
	if err := checkRoutingKey(e.RoutingKey); err != nil {
		return m, err
	}
	raw, err := e.Properties.Append(nil)
	if err != nil {
		return m, badRequest("%v", err)
	}
	if len(raw) > maxPropertiesSize {
		return m, badRequest("the properties and headers may take %d bytes at most", maxPropertiesSize)
	}
	return message.New(message.Parts{Exchange: x.Name, RoutingKey: e.RoutingKey, Properties: raw, Body: body}), nil
}

func (s *Server) publish(r *request) (any, error) {
	var body struct {
		envelope
		Payload  *string `json:"payload"`
		Encoding string  `json:"payload_encoding"`
	}
	// Twice the size holds any body as base64, and most as escaped text.
	if err := r.decodeUpTo(2*s.options.MaxMessageSize+maxBodySize, &body); err != nil {
		return nil, err
	}
	if err := required(object{{"payload", body.Payload}}); err != nil {
		return nil, err
	}
	payload, err := decodePayload(*body.Payload, body.Encoding)
	if err != nil {
		return nil, err
	}
	m, err := body.message(r, payload)
	if err != nil {
		return nil, err
	}
	err = r.do(func(channel *broker.Channel) error {
		publisher, batch := local.Adopt(s.broker, channel), []pool.Publishing{{Message: m, Mandatory: true}}
		defer publisher.Close()
		publisher.Publish(time.Now().Add(s.options.ConfirmTimeout), batch)
		return batch[0].Outcome
	})
	switch {
	case errors.Is(err, pool.ErrUnroutable):
		return object{{"routed", false}}, nil
	case errors.Is(err, pool.ErrNacked):
		return nil, badRequest("Unable to publish message. Check queue limits.")
	}
	return object{{"routed", true}}, err
}

func decodePayload(text, encoding string) ([]byte, error) {
	switch encoding {
	case "", "string":
		return []byte(text), nil
	case "base64":
		payload, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, badRequest("payload is not base64: %v", err)
		}
		return payload, nil
	}
	return nil, badRequest(`payload_encoding is %.40q; use "string" or "base64"`, encoding)
}

// settlements are what a get may do with all that it took, by ackmode.
var settlements = map[string]func(channel *broker.Channel, lastTag uint64) error{
	"ack_requeue_true":     func(c *broker.Channel, tag uint64) error { return c.Reject(tag, true, true) },
	"reject_requeue_true":  func(c *broker.Channel, tag uint64) error { return c.Reject(tag, true, true) },
	"reject_requeue_false": func(c *broker.Channel, tag uint64) error { return c.Reject(tag, true, false) },
	"ack_requeue_false": func(c *broker.Channel, tag uint64) error {
		c.Ack(tag, true)
		_, err := c.Flush()
		return err
	},
}

func (s *Server) getMessages(r *request) (any, error) {
	body := struct {
		Count    number `json:"count"`
		AckMode  string `json:"ackmode"`
		Encoding string `json:"encoding"`
		Truncate number `json:"truncate"`
	}{Count: 1, Encoding: "auto", Truncate: math.MaxInt32}
	q, err := r.queue()
	if err := cmp.Or(err, r.decode(&body), r.reserve(maxGetBytes)); err != nil {
		return nil, err
	}
	settle := settlements[body.AckMode]
	switch {
	case settle == nil:
		return nil, badRequest("ackmode must be ack_requeue_true, ack_requeue_false, reject_requeue_true or reject_requeue_false")
	case body.Encoding != "auto" && body.Encoding != "base64":
		return nil, badRequest(`encoding is %.40q; use "auto" or "base64"`, body.Encoding)
	case body.Count < 0 || body.Truncate < 0:
		return nil, badRequest("count and truncate must not be negative")
	}
	var got []broker.Event
	// After an error, closing the connection puts back what was taken.
	err = r.onChannel(func(connection *broker.Connection, channel *broker.Channel) (err error) {
		if got, err = take(connection, channel, q.Name, int(min(body.Count, maxGetMessages))); err != nil || got == nil {
			return err
		}
		if strings.HasSuffix(body.AckMode, "_false") {
			r.logChange()
		}
		return settle(channel, got[len(got)-1].Tag)
	})
	return describeAll(got, func(e broker.Event) object {
		return append(describeMessage(e.Message, int(min(body.Truncate, math.MaxInt32)), body.Encoding == "auto"),
			member{"redelivered", e.Redelivered}, member{"message_count", int(e.Remaining)})
	}), err
}

func take(connection *broker.Connection, channel *broker.Channel, queue string, count int) (got []broker.Event, err error) {
	for size := 0; len(got) < count && size < maxGetBytes; {
		if found, err := channel.Get(queue, false); err != nil || !found {
			return got, err
		}
		for _, event := range connection.Receive(nil) {
			if event.Kind == broker.Got {
				got, size = append(got, event), size+len(event.Message.Wire())
			}
		}
	}
	return got, nil
}
