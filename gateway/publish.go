package gateway

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"postern/internal/idempotency"
	"postern/pool"
)

// A Request asks for a message, or a batch of them, to be published.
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

// A Receipt says what was published. Beside a problem, it has only a batch's part.
type Receipt struct {
	MessageID string // of a single message
	// Deferred says that a message is on disk here, and will be routed later.
	Deferred bool
	// Call is set if the request asks for a reply.
	Call *Call

	Batch     bool
	Confirmed int
	// Failures count against the budget, in place of their messages, until Release.
	Failures []Failure

	session *Session
	charged int
}

// Release must be called once on a receipt that has Failures.
func (r *Receipt) Release() { r.session.gateway.budget.giveBack(r.session.held, r.charged) }

// A workspace is the memory that a request needs besides its messages.
type workspace struct {
	draft draft
	sealer
	parcel
	content []byte
	query   []byte
	charged int // bytes taken from the budget
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Publish returns when the broker has confirmed every message, or it is clear that it will not in time.
func (s *Session) Publish(request *Request) (Receipt, *Problem) {
	w := workspaces.Get().(*workspace)
	receipt, problem := s.publish(w, request)
	if receipt.Failures == nil {
		s.gateway.budget.giveBack(s.held, w.charged)
	} else {
		receipt.session, receipt.charged = s, w.charged
	}
	w.draft, w.sealer, w.parcel = draft{}, w.sealer.recycled(), w.parcel.recycled()
	w.content, w.query, w.charged = recycle(w.content), recycle(w.query), 0
	workspaces.Put(w)
	return receipt, problem
}

func (s *Session) publish(w *workspace, request *Request) (Receipt, *Problem) {
	if problem := s.read(w, request); problem != nil {
		return Receipt{}, problem
	}
	w.now = time.Now()
	if w.draft.batch != single {
		return s.publishBatch(w)
	}
	if problem := s.admit(1); problem != nil {
		return Receipt{}, problem
	}
	if problem := w.add(&w.draft); problem != nil {
		return Receipt{}, problem
	}
	if w.draft.reply != 0 {
		return s.request(w)
	}
	if s.dispatch(w); w.messages[0].Outcome != nil {
		return Receipt{}, explain(w.messages[0].Outcome)
	}
	return Receipt{MessageID: string(w.id), Deferred: s.defers(w.messages)}, nil
}

// read fills in the draft and the key. It reads the content only if all else is in order.
func (s *Session) read(w *workspace, request *Request) (problem *Problem) {
	if request.IdempotencyKey != "" {
		if w.key, problem = parseKey(request.IdempotencyKey); problem != nil {
			return problem
		}
		w.scope = idempotency.KeyOf(s.login.User, s.login.VHost, w.key)
	}
	d := &w.draft
	w.query = append(w.query, request.Query...)
	if problem := d.start(s.gateway, request, w.query); problem != nil {
		return problem
	}
	format := d.formatOf(request.ContentType)
	if problem := s.receive(w, request, d.contentLimit(format)); problem != nil {
		return problem
	}
	if problem := d.readContent(format, request, w.content); problem != nil {
		return problem
	}
	return d.check(w.key != "")
}

// add makes the next message of the request.
func (w *workspace) add(d *draft) *Problem {
	index := len(w.messages)
	w.messages = append(w.messages, pool.Publishing{})
	if problem := w.seal(d, index, &w.messages[index]); problem != nil {
		return problem
	}
	if d.declare && (len(w.queues) == 0 || w.queues[len(w.queues)-1] != d.routingKey) {
		w.queues = append(w.queues, strings.Clone(d.routingKey))
	}
	return nil
}

// dropContent keeps a large request from being held twice while it waits.
func (w *workspace) dropContent() {
	if cap(w.content) > keptBuffer {
		w.content, w.draft, w.headers = recycle(w.content), draft{}, nil
	}
}

func (s *Session) defers(messages []pool.Publishing) bool {
	for i := range messages {
		if !messages[i].Due.IsZero() {
			return true
		}
	}
	return s.gateway.destination == pool.Outbox
}

// charge counts n more bytes against the budget, and reports whether they fit.
func (s *Session) charge(w *workspace, n int) bool {
	w.charged += n
	return s.gateway.budget.take(s.held, n)
}

var (
	errOverBudget = &Problem{Kind: Unavailable, Detail: "too many bytes of requests are in memory; nothing was sent, so try again shortly"}
	errStalled    = &Problem{Kind: Stalled, Detail: "the upload stalled; nothing was sent, so try again"}
)

// receive reads the content into w. Both the buffer and the charge to the budget
// follow the bytes that arrive, not the length that the caller claims.
func (s *Session) receive(w *workspace, request *Request, limit int) *Problem {
	if request.Length > int64(limit) {
		return w.draft.contentTooLarge()
	}
	expected := limit
	if request.Length >= 0 {
		expected = int(request.Length)
	}
	for {
		size := len(w.content)
		if size == cap(w.content) {
			// The spare byte shows that there is more than expected.
			w.content = enlarge(w.content, expected+1)
		}
		n, err := request.Content.Read(w.content[size:cap(w.content)])
		w.content = w.content[:size+n]
		fits := s.charge(w, n)
		switch {
		case size+n > limit:
			return w.draft.contentTooLarge()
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
