package shovel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"postern/broker"
	"postern/message"
)

// Component is the component of the broker's parameters that are shovels.
const Component = "shovel"

const (
	defaultPrefetch       = 1000
	maxPrefetch           = 1<<16 - 1
	defaultReconnectDelay = 5 * time.Second
	defaultTries          = 5
	defaultTimeout        = 30 * time.Second
)

// Values of spec.deleteAfter that are no count.
const (
	never       = -1
	queueLength = -2
)

// A spec is a shovel's definition, checked.
type spec struct {
	vhost, name  string
	source, sink end

	consumerArguments message.Table
	prefetch          int
	deleteAfter       int

	mandatory       bool
	forwardHeaders  bool
	timestampHeader bool
	properties      overrides
	timeout         time.Duration // for one batch, or one POST

	reconnectDelay time.Duration // 0 ends the shovel at its first outage
	tries          int
}

// An end is the source or the sink of a spec.
type end struct {
	location
	queue          string
	queueArguments message.Table
	predeclared    bool
	exchange, key  *string // nil if not given, as the empty name is one too
}

// Check is the [broker.ParameterCheck] of [Component].
func Check(p broker.Parameter, hasVHost func(name string) bool) error {
	s, err := parse(p)
	if err != nil {
		return err
	}
	if err := s.source.check(hasVHost); err != nil {
		return fmt.Errorf(`"src-uri" %w`, err)
	}
	if err := s.sink.check(hasVHost); err != nil {
		return fmt.Errorf(`"dest-uri" %w`, err)
	}
	return nil
}

// oldKeys are the names from before RabbitMQ 3.7.
var oldKeys = map[string]string{
	"prefetch-count":       "src-prefetch-count",
	"delete-after":         "src-delete-after",
	"add-forward-headers":  "dest-add-forward-headers",
	"add-timestamp-header": "dest-add-timestamp-header",
	"publish-properties":   "dest-publish-properties",
}

// amqp10Keys mean something only in AMQP 1.0.
var amqp10Keys = []string{"src-address", "dest-address", "dest-properties", "dest-application-properties", "dest-message-annotations"}

func (s *spec) readers() map[string]reader {
	readers := map[string]reader{
		"src-consumer-args":         arguments(&s.consumerArguments),
		"src-prefetch-count":        integer(&s.prefetch, 0, maxPrefetch),
		"src-delete-after":          s.readDeleteAfter,
		"dest-add-forward-headers":  flag(&s.forwardHeaders),
		"dest-add-timestamp-header": flag(&s.timestampHeader),
		"dest-publish-properties":   s.properties.read,
		"reconnect-delay":           seconds(&s.reconnectDelay, 0),
		"ack-mode":                  oneOf("on-confirm", "on-publish", "no-ack"),
		// RabbitMQ lacks these.
		"dest-mandatory": flag(&s.mandatory),
		"dest-timeout":   seconds(&s.timeout, time.Millisecond),
		"max-tries":      integer(&s.tries, 1, 1000),
	}
	for prefix, e := range map[string]*end{"src-": &s.source, "dest-": &s.sink} {
		readers[prefix+"protocol"] = protocol
		readers[prefix+"uri"] = e.read
		readers[prefix+"queue"] = name(&e.queue)
		readers[prefix+"queue-args"] = arguments(&e.queueArguments)
		readers[prefix+"predeclared"] = flag(&e.predeclared)
		readers[prefix+"exchange"] = optionalName(&e.exchange)
		readers[prefix+"exchange-key"] = optionalName(&e.key)
	}
	return readers
}

func defaultSpec(vhost, name string) *spec {
	return &spec{
		vhost: vhost, name: name, prefetch: defaultPrefetch, deleteAfter: never, mandatory: true,
		timeout: defaultTimeout, reconnectDelay: defaultReconnectDelay, tries: defaultTries,
	}
}

// parse never quotes a value in its errors, as any may be a misplaced password.
func parse(p broker.Parameter) (*spec, error) {
	s := defaultSpec(p.VHost, p.Name)
	values, err := object(p.Value)
	if err != nil {
		return nil, fmt.Errorf("the value %w", err)
	}
	for _, key := range amqp10Keys {
		if values[key] != nil {
			return nil, fmt.Errorf("%q %w", key, errAMQP10)
		}
	}
	readers := s.readers()
	for old, current := range oldKeys {
		if readers[old] = readers[current]; values[current] != nil {
			delete(values, old)
		}
	}
	if err := readAll(values, readers); err != nil {
		return nil, err
	}
	s.prefetch = cmp.Or(s.prefetch, maxPrefetch)
	return s, s.checkEnds()
}

func (s *spec) checkEnds() error {
	from, to := s.source, s.sink
	switch {
	case from.uris == nil || to.uris == nil:
		return errors.New(`"src-uri" and "dest-uri" are both needed; amqp:// is this broker`)
	case from.kind == webhook:
		return errors.New(`"src-uri" must be amqp:// or amqps://; only a destination can be a webhook`)
	case (from.queue == "") == (from.exchange == nil):
		return errors.New(`give either "src-queue" or "src-exchange"`)
	case from.exchange != nil && *from.exchange == "":
		return errors.New(`"src-exchange" is empty, but the default exchange takes no bindings; give "src-queue"`)
	case to.queue != "" && to.exchange != nil:
		return errors.New(`give "dest-queue" or "dest-exchange", not both`)
	case to.kind == webhook && (to.queue != "" || to.exchange != nil || to.key != nil):
		return errors.New(`a webhook has no queue, exchange or key; remove those, or make "dest-uri" amqp://`)
	case from.queue == broker.OutboxQueue || to.queue == broker.OutboxQueue:
		return errors.New(broker.OutboxQueue + " is reserved for --outbox; name another queue")
	case from.kind == here && to.kind == here && from.vhost == to.vhost && s.leadsBack():
		return errors.New(`the messages would go back to where they came from, for ever; change "dest-uri", "dest-queue" or "dest-exchange"`)
	}
	return nil
}

// leadsBack reports whether, within one vhost, each message would return to the source.
func (s *spec) leadsBack() bool {
	from, to := s.source, s.sink
	if to.queue != "" {
		return to.queue == from.queue
	}
	// Parked messages are the exception: their exchange and key lead elsewhere.
	return to.exchange == nil && to.key == nil && from.queue != broker.ParkedQueue
}

func (s *spec) readDeleteAfter(value json.RawMessage) error {
	var word string
	switch _ = json.Unmarshal(value, &word); {
	case word == "never":
		s.deleteAfter = never
	case word == "queue-length":
		s.deleteAfter = queueLength
	case json.Unmarshal(value, &s.deleteAfter) != nil || s.deleteAfter < 0:
		return errors.New(`must be "never", "queue-length" or a number of messages`)
	}
	return nil
}
