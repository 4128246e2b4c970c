package gateway

import (
	"errors"
	"fmt"
	"slices"

	"postern/pool"
)

// A batchFormat says how a body holds messages.
type batchFormat uint8

const (
	single batchFormat = iota
	linesBatch
	jsonBatch
)

func (d *draft) setBatch(name, value string) *Problem {
	switch {
	case equalFold(value, "lines"):
		d.batch = linesBatch
	case equalFold(value, "json"):
		d.batch = jsonBatch
	default:
		return malformed("%s is %.64q; use lines or json", name, value)
	}
	return nil
}

// A Failure is a message of a batch that was not confirmed.
type Failure struct {
	// Index counts the batch's messages from 0, and Line the lines of its text from 1.
	Index, Line int
	*Problem
}

// A parcel is the messages of one request, on their way.
type parcel struct {
	messages []pool.Publishing
	lines    []int    // where each message of a batch began
	queues   []string // to declare first
	size     int      // what the messages of a batch take in memory
}

const (
	keptMessages = 1024
	// messageOverhead is about what is noted of a message here and in a broker's channel.
	messageOverhead = 256
	// chargeStep is how far a batch may run ahead of its charge to the budget.
	chargeStep = 16 << 10
)

func (p *parcel) recycled() parcel {
	if cap(p.messages) > keptMessages {
		return parcel{}
	}
	clear(p.messages)
	return parcel{messages: p.messages[:0], lines: p.lines[:0]}
}

func (s *Session) publishBatch(w *workspace) (Receipt, *Problem) {
	read := readLines
	if w.draft.batch == jsonBatch {
		read = readJSON
	}
	add := func(d *draft, line int) *Problem { return s.addToBatch(w, d, line) }
	if problem := read(&w.draft, add); problem != nil {
		return Receipt{}, problem
	}
	if problem := s.chargeForBatch(w); problem != nil {
		return Receipt{}, problem
	}
	if problem := s.admit(len(w.messages)); problem != nil {
		return Receipt{}, problem
	}
	receipt := Receipt{Batch: true, Deferred: s.defers(w.messages)}
	if len(w.messages) == 0 {
		return receipt, nil
	}
	s.dispatch(w)
	receipt.Failures = failuresOf(&w.parcel)
	receipt.Confirmed = len(w.messages) - len(receipt.Failures)
	return receipt, summarize(&receipt)
}

func (s *Session) addToBatch(w *workspace, d *draft, line int) *Problem {
	if limit := d.options.MaxBatchMessages; len(w.messages) == limit {
		return problemf(TooLarge, "the batch has more than %d messages; split it", limit)
	}
	if problem := w.add(d); problem != nil {
		return problem
	}
	w.lines = append(w.lines, line)
	if w.size += len(w.messages[len(w.messages)-1].Message.Wire()) + messageOverhead; w.size > w.charged+chargeStep {
		return s.chargeForBatch(w)
	}
	return nil
}

// chargeForBatch counts the messages in place of the content, once they are the
// larger. They can be far larger, since each has its own copy of the properties.
func (s *Session) chargeForBatch(w *workspace) *Problem {
	if limit := s.gateway.options.MaxInFlight / 2; w.size > limit {
		return problemf(TooLarge, "with the properties and headers that each one carries, the batch's messages are over "+
			"the limit of %d bytes; split the batch, or shorten those", limit)
	}
	if w.size > w.charged && !s.charge(w, w.size-w.charged) {
		return errOverBudget
	}
	return nil
}

// at says where in a batch a problem lies.
func (p *Problem) at(line, index int) *Problem {
	return problemf(p.Kind, "line %d (index %d): %s", line, index, p.Detail)
}

// An exchangeError keeps a whole batch from being sent.
type exchangeError struct {
	exchange string
	error
}

func (e *exchangeError) Unwrap() error { return e.error }

func failuresOf(p *parcel) (failures []Failure) {
	var lastText string
	var last *Problem
	for i := range p.messages {
		err := p.messages[i].Outcome
		if err == nil {
			continue
		}
		// Neighbours mostly fail alike, and then share one explanation.
		if text := err.Error(); last == nil || text != lastText {
			lastText, last = text, explain(err)
			if e, ok := errors.AsType[*exchangeError](err); ok {
				culprit := slices.IndexFunc(p.messages, func(m pool.Publishing) bool { return m.Message.Exchange() == e.exchange })
				last = problemf(last.Kind, "nothing was sent, because of %s", last.at(p.lines[culprit], culprit).Detail)
			}
		}
		failures = append(failures, Failure{i, p.lines[i], last})
	}
	return failures
}

// summarize returns the problem of a batch as a whole, or nil if it has none.
func summarize(r *Receipt) *Problem {
	if len(r.Failures) == 0 {
		return nil
	}
	outcomes := map[Outcome]int{}
	for _, failure := range r.Failures {
		outcomes[failure.Kind.Outcome()]++
	}
	first := r.Failures[0]
	kind := first.Kind
	if r.Confirmed > 0 || outcomes[Unknown] > 0 {
		kind = Partial
	}
	counts := fmt.Sprintf("%d confirmed, %d refused, %d not sent, %d unknown", r.Confirmed, outcomes[Refused], outcomes[NotSent], outcomes[Unknown])
	return problemf(kind, "%s; the first failure is %s", counts, first.at(first.Line, first.Index).Detail)
}
