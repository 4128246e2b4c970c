//go:build integration

package differential

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"postern/broker/amqp/wire"
)

// A record is a step with all that Postern did about it.
type record struct {
	step    step
	answers []answer
	probes  []step
	census  []answer
}

// A transcript is a script as Postern played it.
type transcript struct {
	records []record
	avoided []string // why steps were left out, or the script ended early
}

func (t *transcript) script() (steps []step) {
	for _, r := range t.records {
		steps = append(steps, r.step)
	}
	return steps
}

// record plays steps on Postern. It does a step's work before it answers the
// next question on any channel, so one barrier shows all of it.
func (r *realm) record(m *model, steps iter.Seq[step]) (t transcript, err error) {
	s := newSession(r, r.postern)
	defer func() {
		s.close()
		err = cmp.Or(s.err, r.broker.DeleteVHost(r.vhost), r.addPosternVHost())
	}()
	for st := range steps {
		if reason := m.objection(st); reason != "" {
			t.avoided = append(t.avoided, reason)
			continue
		}
		s.play(st)
		s.barrier(s.scriptedPlaces()...)
		next := record{step: st, answers: s.finishStep()}
		reason, returned := m.hindsight(st, next.answers), map[*queueModel]int{}
		for _, q := range m.queues {
			returned[q] = len(q.returned)
		}
		if m.learnFromStep(st, next.answers); m.quorumOrderDiffers(returned) {
			reason = differsInQuorumTurn
		}
		if reason != "" {
			t.avoided = append(t.avoided, reason)
			break
		}
		m.learnFromAnswers(st, next.answers)
		next.probes = m.census()
		next.census = s.census(next.probes)
		m.learnFromCensus(next.probes, next.census)
		m.recountConsumers(slices.Concat(next.answers, next.census))
		if t.records = append(t.records, next); s.err != nil {
			break
		}
	}
	return t, nil
}

// A patience says how long RabbitMQ has for a step.
type patience struct {
	rounds  int           // of barriers, even if it has already said what Postern did
	timeout time.Duration // to say so
}

var (
	brisk   = patience{1, time.Second}
	patient = patience{12, 3 * time.Second}
	hurried = patience{3, 100 * time.Millisecond}
)

// A difference is where RabbitMQ first departs from a transcript.
type difference struct {
	index             int
	postern, rabbitMQ []string
}

// replay returns nil if RabbitMQ does just what the transcript says.
//
// Its channels and queues are processes that send each other messages. A round
// of barriers through all of them moves those messages one hop on, and rounds go
// on until the answers and the census are Postern's. Anything that RabbitMQ says
// later still is a difference in the next step, or in the last rounds.
func (r *realm) replay(t transcript, p patience) (_ *difference, err error) {
	s := newSession(r, r.rabbitMQ)
	defer func() { err = cmp.Or(err, s.undo(t)) }()
	for i, rec := range t.records {
		if i == len(t.records)-1 {
			p.rounds += 2
		}
		s.play(rec.step)
		want, deadline := lines(rec.answers, rec.census), time.Now().Add(p.timeout)
		for round := 1; ; round++ {
			census := s.census(rec.probes)
			s.barrier(s.scriptedPlaces()...)
			answers, _ := arrange(s.answers)
			got := lines(answers, census)
			if s.err != nil {
				return &difference{i, want, append(got, s.err.Error())}, nil
			}
			if slices.Equal(got, want) {
				if round >= p.rounds {
					break
				}
			} else if complete := len(answers) >= len(rec.answers); complete && !slices.Equal(lines(answers), lines(rec.answers)) ||
				round > p.rounds && time.Now().After(deadline) {
				return &difference{i, want, got}, nil
			}
		}
		s.finishStep()
	}
	return nil, nil
}

// undo empties RabbitMQ's vhost, which is far quicker than making a new one.
func (s *session) undo(t transcript) error {
	s.close()
	s.err = nil
	undone := map[string]bool{}
	for _, rec := range t.records {
		var inverse wire.Method
		switch m := rec.step.commands[0].method.(type) {
		case *wire.QueueDeclare:
			inverse = &wire.QueueDelete{Queue: m.Queue}
			if i := slices.IndexFunc(rec.answers, func(a answer) bool { return a.method.ID() == wire.IDQueueDeclareOK }); i >= 0 {
				inverse = &wire.QueueDelete{Queue: rec.answers[i].method.(*wire.QueueDeclareOK).Queue}
			}
		case *wire.ExchangeDeclare:
			inverse = &wire.ExchangeDelete{Exchange: m.Exchange}
		case *wire.ExchangeBind:
			inverse = &wire.ExchangeUnbind{Source: m.Source, Destination: m.Destination, RoutingKey: m.RoutingKey, Arguments: m.Arguments}
		default:
			continue
		}
		for key := describeFields(inverse); !undone[key] && s.err == nil; {
			p := place{censusConnection, firstCensusChannel}
			ch := s.ask(p, inverse)
			s.await(p)
			// An exclusive queue outlives its connection for a moment.
			refusal, _ := ch.reply.method.(*wire.ChannelClose)
			undone[key] = refusal == nil || refusal.ReplyCode != 405
		}
	}
	s.close()
	return s.err
}

// shrink returns a shorter script that still shows a difference, and that.
func (r *realm) shrink(script []step, found *difference) ([]step, *difference) {
	deadline := time.Now().Add(*shrinkTime)
	script = script[:found.index+1]
	for size := len(script) / 2; size > 0; size /= 2 {
		for end := len(script) - 1; end > 0 && time.Now().Before(deadline); end -= size {
			t, err := r.record(newModel(), slices.Values(slices.Concat(script[:max(end-size, 0)], script[end:])))
			if err != nil {
				continue
			}
			if d, _ := r.replay(t, hurried); d != nil && d.index == len(t.records)-1 {
				script, found = t.script(), d
				end = min(end, len(script)-1+size)
			}
		}
	}
	return script, found
}

func describeDifference(script []step, d *difference) string {
	var text strings.Builder
	for _, st := range script[:d.index+1] {
		fmt.Fprintf(&text, "  %v\n", st)
	}
	onlyOrder := slices.Equal(slices.Sorted(slices.Values(d.postern)), slices.Sorted(slices.Values(d.rabbitMQ)))
	show := func(server string, own, others []string) {
		for _, line := range own {
			if onlyOrder || !slices.Contains(others, line) {
				fmt.Fprintf(&text, "%s: %s\n", server, line)
			}
		}
	}
	show("Postern ", d.postern, d.rabbitMQ)
	show("RabbitMQ", d.rabbitMQ, d.postern)
	return text.String()
}
