package management

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"math"
	"net/http"
	"strings"
	"time"

	"postern/broker"
	"postern/message"
)

const (
	defaultPeekLimit = 20
	// peekTime is how long a search goes on before it answers with where it got to.
	peekTime = time.Second
)

// inspectionRoutes are those that RabbitMQ does not have.
func (s *Server) inspectionRoutes() []route {
	return []route{
		{"GET", "/api/queues/{vhost}/{name}/peek", manager, s.peek},
		{"POST", "/api/queues/{vhost}/{name}/replay", manager, s.replay},
		{"POST", "/api/exchanges/{vhost}/{name}/explain", manager, s.explain},
		{"GET", "/api/vhosts/{vhost}/unroutable", manager, s.listUnroutable},
	}
}

func (s *Server) peek(r *request) (any, error) {
	limit, limitErr := r.integer("limit", defaultPeekLimit, 1, maxPageSize)
	truncate, truncateErr := r.integer("truncate", math.MaxInt32, 0, math.MaxInt32)
	if err := cmp.Or(limitErr, truncateErr, r.reserve(maxGetBytes)); err != nil {
		return nil, err
	}
	peek := broker.Peek{Queue: r.param("name"), Limit: limit}
	if from := r.query.Get("from"); from != "" {
		id, err := broker.ParseMessageID(from)
		if err != nil {
			return nil, err
		}
		peek.From = &id
	}
	if search := r.query.Get("search"); search != "" {
		peek.Match = containing(search)
	}
	var page broker.Page
	err := r.onQueue(func(channel *broker.Channel, _ string) (err error) {
		ctx, cancel := context.WithTimeout(r.Context(), peekTime)
		defer cancel()
		page, err = channel.Peek(ctx, peek)
		return err
	})
	answer := object{{"scanned", page.Scanned}, {"messages", describeAll(page.Messages, func(p broker.Peeked) object {
		return append(object{{"id", p.ID.String()}, {"enqueued_at", timestamp(p.Enqueued)}}, describeMessage(p.Message, truncate, true)...)
	})}}
	if page.Next != nil {
		answer = answer.with("next", page.Next.String())
	}
	return answer, err
}

// containing searches the properties in wire form, where text stands as it is.
// Only a search for digits pays for decoding them, to see the numbers.
func containing(text string) func(message.Message) bool {
	wanted, numeric := []byte(text), strings.Trim(text, "-.0123456789") == ""
	var scratch []byte
	return func(m message.Message) bool {
		if bytes.Contains(m.Body(), wanted) || strings.Contains(m.RoutingKey(), text) || bytes.Contains(m.Properties(), wanted) {
			return true
		}
		if !numeric || !m.Properties().Has(message.HasHeaders|message.HasTimestamp) {
			return false
		}
		scratch = describeProperties(m.Properties()).appendTo(scratch[:0])
		return bytes.Contains(scratch, wanted)
	}
}

func (s *Server) replay(r *request) (any, error) {
	var body struct {
		IDs     []string `json:"ids"`
		Preview flag     `json:"preview"`
	}
	// A misspelt "preview" must not move the messages.
	if err := cmp.Or(r.decode(&body, json.RejectUnknownMembers(true)), r.reserve(maxGetBytes)); err != nil {
		return nil, err
	}
	if len(body.IDs) == 0 {
		return nil, badRequest(`"ids" is missing or empty; take them from a peek`)
	}
	ids := make([]broker.MessageID, len(body.IDs))
	for i, text := range body.IDs {
		var err error
		if ids[i], err = broker.ParseMessageID(text); err != nil {
			return nil, err
		}
	}
	var steps []broker.ReplayStep
	var moved bool
	err := r.onQueue(func(channel *broker.Channel, name string) (err error) {
		steps, moved, err = channel.Replay(name, ids, bool(body.Preview))
		return err
	})
	answer := object{{"moved", moved}, {"steps", describeAll(steps, func(step broker.ReplayStep) object {
		return object{
			{"id", step.ID.String()}, {"queue", step.Queue}, {"exchange", step.Exchange}, {"routing_key", step.RoutingKey},
			{"problem", step.Problem},
		}
	})}}
	if moved {
		r.logChange()
	} else if !body.Preview {
		return reply{http.StatusConflict, answer}, err
	}
	return answer, err
}

func (s *Server) explain(r *request) (any, error) {
	var body envelope
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	m, err := body.message(r, nil)
	if err != nil {
		return nil, err
	}
	var e broker.Explanation
	err = r.do(func(channel *broker.Channel) (err error) {
		e, err = channel.Explain(m)
		return err
	})
	describe := func(spec broker.BindingSpec) object { return describeBinding(binding{VHost: r.vhost, Spec: spec}) }
	return object{
		{"routed", len(e.Queues) > 0}, {"queues", append([]string{}, e.Queues...)}, {"full", append([]string{}, e.Full...)},
		{"hops", describeAll(e.Hops, func(hop broker.Hop) object {
			return object{
				{"exchange", hop.Exchange}, {"type", hop.Kind}, {"bindings", hop.Bindings},
				{"matched", describeAll(hop.Matched, describe)}, {"missed", describeAll(hop.Missed, describe)},
				{"alternate", hop.Alternate}, {"delay_ms", hop.Delay.Milliseconds()}, {"reason", hop.Reason},
			}
		})},
	}, err
}

func (s *Server) listUnroutable(r *request) (any, error) {
	return listAll(r, s.broker.UnroutableKeys(r.vhost), func(key broker.UnroutableKey) object {
		return object{{"exchange", key.Exchange}, {"routing_key", key.RoutingKey}, {"count", key.Count}, {"last", timestamp(key.Last)}}
	})
}
