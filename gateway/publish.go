package gateway

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"postern/message"
	"postern/pool"
)

// A Request asks for one message to be published.
type Request struct {
	Exchange   string // decoded; empty for the default exchange
	RoutingKey string // decoded
	Query      string // as sent

	ContentType     string
	ContentEncoding string
	TraceParent     string
	TraceState      string
	IdempotencyKey  string

	// Length is the size of Content, or -1 if it is not known beforehand.
	Length int64
	// Content is read only if all else is in order. It reports a stall as
	// [os.ErrDeadlineExceeded].
	Content io.Reader
}

// A Receipt is for a message that the broker confirmed.
type Receipt struct {
	MessageID string
	// Deferred says that the message is on disk here, and will be routed later.
	Deferred bool
}

// A workspace is the memory that a request needs besides its message.
type workspace struct {
	draft      draft
	content    []byte
	query      []byte
	properties []byte
	batch      [1]pool.Publishing
	charged    int // bytes taken from the budget
}

const (
	firstBuffer = 4 << 10
	keptBuffer  = 128 << 10 // a larger buffer is left to the garbage collector
)

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Publish returns when the broker has confirmed the message, or it is clear that it will not in time.
func (s *Session) Publish(request *Request) (Receipt, *Problem) {
	w := workspaces.Get().(*workspace)
	receipt, problem := s.publish(w, request)
	s.gateway.budget.giveBack(s.held, w.charged)
	*w = workspace{content: recycle(w.content), query: recycle(w.query), properties: recycle(w.properties)}
	workspaces.Put(w)
	return receipt, problem
}

func recycle(buffer []byte) []byte {
	if cap(buffer) > keptBuffer {
		return nil
	}
	return buffer[:0]
}

func (s *Session) publish(w *workspace, request *Request) (Receipt, *Problem) {
	options, d := &s.gateway.options, &w.draft
	w.query = append(w.query, request.Query...)
	if problem := d.start(options, request, w.query); problem != nil {
		return Receipt{}, problem
	}
	format := d.formatOf(request.ContentType)
	if problem := s.receive(w, request, format.limit(options)); problem != nil {
		return Receipt{}, problem
	}
	if problem := d.readContent(format, request, w.content); problem != nil {
		return Receipt{}, problem
	}
	now := time.Now()
	if problem := d.finish(request, now); problem != nil {
		return Receipt{}, problem
	}
	if problem := d.checkSupport(s.gateway.destination); problem != nil {
		return Receipt{}, problem
	}
	properties, problem := d.appendProperties(w.properties)
	if problem != nil {
		return Receipt{}, problem
	}
	w.properties = properties
	w.batch[0] = pool.Publishing{
		Message:   message.New(message.Parts{Exchange: d.exchange, RoutingKey: d.routingKey, Properties: properties, Body: d.body}),
		Mandatory: d.mandatory,
	}
	// A large request is not held twice while it waits.
	w.content, d.body = recycle(w.content), nil
	return Receipt{d.properties.MessageID, s.gateway.destination == pool.Outbox}, s.send(w.batch[:], d.declare, now.Add(options.ConfirmTimeout))
}

func (s *Session) send(batch []pool.Publishing, declare bool, deadline time.Time) *Problem {
	return s.withLease(deadline, func(lease pool.Lease) error {
		if declare {
			if err := lease.Declare(deadline, strings.Clone(batch[0].Message.RoutingKey())); err != nil {
				return err
			}
		}
		lease.Publish(deadline, batch)
		return batch[0].Outcome
	})
}

var (
	errOverBudget = &Problem{Unavailable, "too many bytes of requests are in memory; nothing was sent, so try again shortly"}
	errStalled    = &Problem{Stalled, "the upload stalled; nothing was sent, so try again"}
)

// receive reads the content into w. Both the buffer and the charge to the budget
// follow the bytes that arrive, not the length that the caller claims.
func (s *Session) receive(w *workspace, request *Request, limit int) *Problem {
	if request.Length > int64(limit) {
		return bodyTooLarge(&s.gateway.options)
	}
	expected := limit
	if request.Length >= 0 {
		expected = int(request.Length)
	}
	for {
		size := len(w.content)
		if size == cap(w.content) {
			// The spare byte shows that there is more than expected.
			w.content = append(make([]byte, 0, max(firstBuffer, min(2*size, expected+1), size+1)), w.content...)
		}
		n, err := request.Content.Read(w.content[size:cap(w.content)])
		w.content = w.content[:size+n]
		w.charged += n
		fits := s.gateway.budget.take(s.held, n)
		switch {
		case size+n > limit:
			return bodyTooLarge(&s.gateway.options)
		case !fits:
			return errOverBudget
		case err == nil:
		case err == io.EOF:
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return errStalled
		default:
			return malformed("the request broke off after %d bytes of content (%v); check its Content-Length or chunks", size+n, err)
		}
	}
}
