package api

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"postern/api/dashboard"
	"postern/gateway"
)

func (s *Server) servePublish(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost && r.Method != http.MethodPut {
		s.serveOtherMethod(w, r)
		return
	}
	started := uptime()
	var status int
	switch receipt, problem := s.publish(w, r); {
	case receipt.Failures != nil:
		status = writeFailures(w, &receipt, problem)
	case problem != nil:
		status = writeProblem(w, problem)
	case receipt.Call != nil:
		status = s.writeReply(w, r, &receipt)
	default:
		status = writeReceipt(w, &receipt)
	}
	s.requests.countPublish(r.Method, status, uptime()-started)
}

func writeReceipt(w http.ResponseWriter, receipt *gateway.Receipt) int {
	if receipt.Batch {
		w.Header()["Postern-Message-Count"] = []string{strconv.Itoa(receipt.Confirmed)}
	} else {
		w.Header()["Postern-Message-Id"] = []string{headerSafe(receipt.MessageID)}
	}
	status := http.StatusNoContent
	if receipt.Deferred {
		status = http.StatusAccepted
	}
	w.WriteHeader(status)
	return status
}

func (s *Server) serveOtherMethod(w http.ResponseWriter, r *http.Request) {
	// The live page's files have no routes, so a POST to the same path still publishes.
	if (r.Method == http.MethodGet || r.Method == http.MethodHead) && dashboard.Gateway.Has(r.URL.Path) {
		if admitLocal(w, r) {
			dashboard.Gateway.ServeHTTP(w, r)
		}
		return
	}
	if _, problem := parseTarget(r.URL); problem != nil {
		writeProblem(w, &gateway.Problem{Kind: noRoute, Detail: "nothing is at this path; " + pathAdvice + ", or see /openapi.yaml"})
		return
	}
	s.requests.count(r.Method, refuseMethod(w, r, "POST, PUT"))
}

var errCrossSite = &gateway.Problem{
	Kind:   crossSite,
	Detail: "a page of another site may not publish; add its origin to the server's settings, or publish from its back end",
}

var errManyKeys = &gateway.Problem{Kind: gateway.Malformed, Detail: "Idempotency-Key is given more than once; give it once"}

func (s *Server) publish(w http.ResponseWriter, r *http.Request) (gateway.Receipt, *gateway.Problem) {
	var headers requestHeaders
	headers.read(r.Header)
	if headers.fromBrowser && s.crossOrigin.Check(r) != nil {
		return gateway.Receipt{}, errCrossSite
	}
	if headers.manyKeys {
		return gateway.Receipt{}, errManyKeys
	}
	target, problem := parseTarget(r.URL)
	if problem != nil {
		return gateway.Receipt{}, problem
	}
	peer := peerOf(r)
	claim := claim{headers.authorization, target.vhost, peer.isLocalClient(r.Host, &headers)}
	session := peer.recall(claim)
	if session == nil {
		if session, problem = peer.logIn(s.gateway, claim); problem != nil {
			return gateway.Receipt{}, problem
		}
		s.allowAnswer(w, 0) // the time that the broker took is no stall
		if r.ContentLength != 0 {
			s.allowContent(w)
		}
	}
	noteLogin(w, session)
	var content io.Reader = r.Body
	if r.ContentLength < 0 || r.ContentLength > uploadStep {
		content = &upload{server: s, response: w, content: r.Body}
	}
	return session.Publish(&gateway.Request{
		Exchange:        target.exchange,
		RoutingKey:      target.routingKey,
		Query:           r.URL.RawQuery,
		ContentType:     headers.contentType,
		ContentEncoding: headers.contentEncoding,
		TraceParent:     headers.traceParent,
		TraceState:      headers.traceState,
		IdempotencyKey:  headers.idempotencyKey,
		Length:          r.ContentLength,
		Content:         content,
	})
}

// uploadStep is how much content must arrive to earn more time. Were any byte
// enough, a trickle could hold its part of the budget for ever.
const uploadStep = 16 << 10

// An upload moves the connection's deadlines on for as long as content arrives.
type upload struct {
	server   *Server
	response http.ResponseWriter
	content  io.Reader
	progress int // bytes since the deadlines last moved
}

func (u *upload) Read(buffer []byte) (int, error) {
	if u.progress >= uploadStep {
		u.progress = 0
		u.server.allowContent(u.response)
		u.server.allowAnswer(u.response, 0)
	}
	n, err := u.content.Read(buffer)
	u.progress += n
	return n, err
}

// allowContent starts the read timeout afresh. Some content must be left to read:
// after the last, net/http takes a timeout for a hang-up, and ends the context of
// every later request on the connection.
func (s *Server) allowContent(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.http.ReadTimeout)) // if it is closed, the read says so
}

// allowAnswer starts the write timeout afresh, after a pause.
func (s *Server) allowAnswer(w http.ResponseWriter, pause time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pause + s.http.WriteTimeout)) // if it is closed, the write says so
}
