//go:build integration

package differential

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"postern/broker/amqp/wire"
	"postern/message"
)

// This file, with session.confirm, is all that is done to answers before they
// are compared.

var madeUpName = regexp.MustCompile(`(amq\.(?:gen|ctag)-)[\w-]{22}|(amq\.rabbitmq\.reply-to\.)[\w+/=.]{20,}`)

// erlangLineBreak is how RabbitMQ wraps a long term in a reply text.
var erlangLineBreak = regexp.MustCompile(`,\n +`)

// aliases number the names that a server makes up, in the order it shows them.
type aliases struct {
	short, full map[string]string
}

func (a *aliases) abbreviate(c *command) {
	shorten := func(text string) string {
		if !strings.Contains(text, "amq.") {
			return text
		}
		return madeUpName.ReplaceAllStringFunc(text, a.aliasOf)
	}
	mapStrings(c.method, shorten)
	if text := field(c.method, "ReplyText"); text.IsValid() {
		text.SetString(erlangLineBreak.ReplaceAllString(text.String(), ","))
	}
	// RabbitMQ sorts the headers, and Postern leaves them as they came.
	c.properties.Headers = c.properties.Headers.Sorted()
	mapStrings(&c.properties, shorten)
	forgetDeathTimes(c.properties.Headers)
}

func (a *aliases) aliasOf(name string) string {
	if a.short == nil {
		a.short, a.full = map[string]string{}, map[string]string{}
	}
	if a.short[name] == "" {
		prefix := madeUpName.ReplaceAllString(name, "$1$2")
		alias := fmt.Sprint(prefix, len(a.short))
		a.short[name], a.full[alias] = alias, name
	}
	return a.short[name]
}

// expand returns a copy of the command with the server's own names in it.
func (a *aliases) expand(c command) command {
	lengthen := func(text string) string { return cmp.Or(a.full[text], text) }
	c.method = clone(c.method)
	mapStrings(c.method, lengthen)
	c.properties.Headers = mapValue(c.properties.Headers, lengthen).(message.Table)
	return c
}

func mapStrings(pointer any, change func(string) string) {
	for _, value := range setFields(pointer) {
		value.Set(reflect.ValueOf(mapValue(value.Interface(), change)))
	}
}

func mapValue(value any, change func(string) string) any {
	switch v := value.(type) {
	case string:
		return change(v)
	case []any:
		v = slices.Clone(v)
		for i := range v {
			v[i] = mapValue(v[i], change)
		}
		return v
	case message.Table:
		v = slices.Clone(v)
		for i := range v {
			v[i].Value = mapValue(v[i].Value, change)
		}
		return v
	}
	return value
}

// forgetDeathTimes clears each time in x-death that is about now.
func forgetDeathTimes(headers message.Table) {
	deaths, _ := lookUp(headers, "x-death").([]any)
	for _, death := range deaths {
		fields, _ := death.(message.Table)
		for i, f := range fields {
			if at, ok := f.Value.(message.Timestamp); ok && time.Since(time.Unix(int64(at), 0)).Abs() < time.Minute {
				fields[i].Value = message.Timestamp(0)
			}
		}
	}
}

// arrange puts a step's answers in an order that no scheduler decides. Order is
// kept among a channel's replies, returns and confirms, among all that concerns
// one consumer, and around recover-ok, which tells stale deliveries from new ones.
// Delivery tags must count up as they arrive, and are dealt out again in the new
// order; tags gives the server's own for each.
func arrange(answers []answer) (arranged []answer, tags map[place][]uint64) {
	arrived, recovered := map[place][]uint64{}, map[place]int{}
	epoch := map[wire.Method]int{}
	for _, a := range answers {
		if tag, ok := deliveryTag(a.method); ok {
			arrived[a.place] = append(arrived[a.place], tag)
		}
		if a.method.ID() == wire.IDBasicRecoverOK {
			recovered[a.place]++
		}
		epoch[a.method] = recovered[a.place]
	}
	arranged, tags = slices.Clone(answers), map[place][]uint64{}
	slices.SortStableFunc(arranged, func(a, b answer) int {
		return cmp.Or(cmp.Compare(a.connection, b.connection), cmp.Compare(a.channel, b.channel),
			cmp.Compare(epoch[a.method], epoch[b.method]), cmp.Compare(streamOf(a.method), streamOf(b.method)))
	})
	sortConfirms(arranged)
	for i, a := range arranged {
		if tag, ok := deliveryTag(a.method); ok {
			arranged[i].method = clone(a.method)
			field(arranged[i].method, "DeliveryTag").SetUint(arrived[a.place][len(tags[a.place])])
			tags[a.place] = append(tags[a.place], tag)
		}
	}
	return arranged, tags
}

// sortConfirms orders the confirms of several messages by tag, after any returns.
// A lone confirm stays where it is, so it must follow its return.
func sortConfirms(answers []answer) {
	confirmed := func(a answer) uint64 {
		if id := a.method.ID(); id == wire.IDBasicAck || id == wire.IDBasicNack {
			return field(a.method, "DeliveryTag").Uint()
		}
		return 0
	}
	first, last := -1, -1
	for i, a := range answers {
		if confirmed(a) > 0 {
			if last = i; first < 0 {
				first = i
			}
		}
	}
	if first >= 0 {
		slices.SortStableFunc(answers[first:last+1], func(a, b answer) int { return cmp.Compare(confirmed(a), confirmed(b)) })
	}
}

func streamOf(m wire.Method) string {
	if tag := field(m, "ConsumerTag"); tag.IsValid() {
		return tag.String()
	}
	return ""
}

func deliveryTag(m wire.Method) (tag uint64, ok bool) {
	if id := m.ID(); id == wire.IDBasicDeliver || id == wire.IDBasicGetOK {
		return field(m, "DeliveryTag").Uint(), true
	}
	return 0, false
}

// finishStep returns the step's answers, arranged, and lets scripts use their tags.
func (s *session) finishStep() []answer {
	arranged, tags := arrange(s.answers)
	for p, added := range tags {
		if ch := s.channels[p]; ch != nil {
			ch.tags = append(ch.tags, added...)
		}
	}
	return arranged
}

func lines(answers ...[]answer) (text []string) {
	for _, a := range slices.Concat(answers...) {
		text = append(text, a.String())
	}
	return text
}
