//go:build integration

package differential

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"postern/broker/amqp/wire"
	"postern/message"
)

// coverage counts what the sequences that matched have reached, by topic.
type coverage struct {
	mu     sync.Mutex // guards counts
	counts map[string]map[string]int
}

func loadCoverage(t *testing.T, path string) *coverage {
	c := &coverage{counts: map[string]map[string]int{}}
	if saved, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
		must(t, json.Unmarshal(saved, &c.counts))
	}
	return c
}

func (c *coverage) save(t *testing.T, path string) {
	if path != "" {
		encoded, err := json.Marshal(c.counts)
		must(t, err)
		must(t, os.WriteFile(path, encoded, 0o600))
	}
}

func (c *coverage) count(topic, item string) {
	if c.counts[topic] == nil {
		c.counts[topic] = map[string]int{}
	}
	c.counts[topic][item]++
}

func (c *coverage) add(t transcript, replayed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count("totals", "sequences")
	// Every sequence begins with these, and TestHandshakeAndFraming compares their fields.
	for _, name := range []string{"start", "start-ok", "tune", "tune-ok", "open", "open-ok"} {
		c.count("methods", "connection."+name)
	}
	for _, name := range []string{"open", "open-ok"} {
		c.count("methods", "channel."+name)
	}
	if replayed {
		c.count("totals", "sequences that RabbitMQ had to replay")
	}
	for _, reason := range t.avoided {
		c.count("steps avoided", reason)
	}
	for _, r := range t.records {
		c.count("totals", "steps")
		refused := false
		for _, a := range r.answers {
			c.count("methods", a.method.ID().String())
			if code := field(a.method, "ReplyCode"); code.IsValid() {
				c.count("reply codes", fmt.Sprint(code.Uint()))
				if cause := field(a.method, "Cause"); cause.IsValid() {
					c.count("refusals", fmt.Sprint(cause.Interface(), " ", code.Uint()))
					refused = true
				}
			}
			if redelivered := field(a.method, "Redelivered"); redelivered.IsValid() {
				c.addDelivery(a.properties.Headers, redelivered.Bool())
			}
		}
		if refused {
			c.count("totals", "steps refused")
		}
		for _, sent := range r.step.commands {
			c.addCommand(sent, refused)
		}
	}
}

func (c *coverage) addDelivery(headers message.Table, redelivered bool) {
	c.count("deliveries", "all")
	if redelivered {
		c.count("deliveries", "redelivered")
	}
	if reason, ok := lookUp(headers, "x-last-death-reason").(string); ok {
		c.count("deliveries", "died: "+reason)
	}
	if deaths, _ := lookUp(headers, "x-death").([]any); len(deaths) > 1 {
		c.count("deliveries", "died in several ways")
	}
	if lookUp(headers, "x-delivery-count") != nil {
		c.count("deliveries", "with x-delivery-count")
	}
}

func (c *coverage) addCommand(sent command, refused bool) {
	name, outcome := sent.method.ID().String(), "accepted"
	if c.count("methods", name); refused {
		outcome = "refused"
	}
	for fieldName, value := range setFields(sent.method) {
		switch v := value.Interface().(type) {
		case bool:
			c.count("flags", name+" "+fieldName)
		case message.Table:
			for _, argument := range v {
				c.count("arguments "+outcome, argument.Name)
			}
		}
	}
	if declare, ok := sent.method.(*wire.ExchangeDeclare); ok && !refused && !declare.Passive {
		c.count("exchange types", declare.Type)
	}
	for property := range setFields(&sent.properties) {
		c.count("properties", property)
	}
	for _, header := range sent.properties.Headers {
		c.count("header types", fmt.Sprintf("%T", header.Value))
	}
}

// missedMethods returns those of the codec that were neither sent nor received.
func (c *coverage) missedMethods() (missed []wire.ID) {
	for class := range uint32(100) {
		for method := range uint32(130) {
			id := wire.ID(class<<16 | method)
			_, err := wire.Decode(binary.BigEndian.AppendUint32(nil, uint32(id)))
			if !errors.Is(err, wire.ErrUnknownMethod) && c.counts["methods"][id.String()] == 0 {
				missed = append(missed, id)
			}
		}
	}
	return missed
}

func (c *coverage) String() string {
	var text strings.Builder
	for _, topic := range sortedKeys(c.counts) {
		var items []string
		for _, item := range sortedKeys(c.counts[topic]) {
			items = append(items, fmt.Sprintf("%s (%d)", item, c.counts[topic][item]))
		}
		fmt.Fprintf(&text, "\n%s, %d kinds: %s", topic, len(items), strings.Join(items, ", "))
	}
	return text.String()
}
