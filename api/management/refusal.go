package management

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"postern/broker"
	"postern/pool"
)

// A refusal is an answer in RabbitMQ's form for errors.
type refusal struct {
	status       int
	kind, reason string
}

func (r *refusal) Error() string { return r.reason }

func (r *refusal) reply() reply {
	return reply{r.status, object{{"error", r.kind}, {"reason", r.reason}}}
}

var (
	errNotFound  = &refusal{http.StatusNotFound, "Object Not Found", "Not Found"}
	errCrossSite = &refusal{http.StatusForbidden, "cross_site", "a page of another site may change nothing here"}
)

func badRequest(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func notFound(reason string) error { return &refusal{http.StatusNotFound, "not_found", reason} }

// unauthorised is for a caller who has logged in. RabbitMQ spells it with an s
// then, and with a z for a login that fails.
func unauthorised(reason string) error {
	return &refusal{http.StatusUnauthorized, "not_authorised", reason}
}

// noVHost has RabbitMQ's three ways of saying that a path's vhost does not exist.
func noVHost(r route) error {
	switch {
	case r.method == http.MethodGet || r.method == http.MethodDelete:
		return errNotFound
	case strings.Contains(r.pattern, "permissions/"):
		return errNoGrantee
	}
	return notFound("vhost_not_found")
}

// lacking names what RabbitMQ has under a path, and Postern has not.
var lacking = []struct{ prefix, feature string }{
	{"/api/federation-links", "federation; use a shovel"},
	{"/api/stream/", "streams; use a durable queue"},
	{"/api/traces", "tracing; use peek and explain"},
	{"/api/trace-files", "tracing; use peek and explain"},
	{"/api/rebalance/", "cluster, so no queues to rebalance"},
	{"/api/queues/quorum/", "replicas of quorum queues"},
	{"/api/feature-flags/", "feature flags"},
	{"/api/auth/attempts/", "counts of logins"},
}

// notFoundAt keeps the 404 by which tools learn that a plugin is off.
func notFoundAt(path string) error {
	for _, each := range lacking {
		if strings.HasPrefix(path, each.prefix) {
			return &refusal{http.StatusNotFound, "not_implemented", "Postern has no " + each.feature}
		}
	}
	return errNotFound
}

// refusalOf is where errors become statuses.
func refusalOf(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	code, reason := broker.InternalError, err.Error()
	if fromBroker, ok := errors.AsType[*broker.Error](err); ok {
		code, reason = fromBroker.Code, fromBroker.Text
	}
	switch {
	case errors.Is(err, broker.ErrNoVHost), errors.Is(err, pool.ErrNoExchange), code == broker.NotFound:
		return &refusal{http.StatusNotFound, "not_found", reason}
	case errors.Is(err, pool.ErrForbidden), code == broker.AccessRefused, code == broker.NotAllowed:
		return &refusal{http.StatusUnauthorized, "not_authorised", reason}
	case errors.Is(err, pool.ErrUnavailable), code == broker.ConnectionForced, code == broker.ResourceError:
		return &refusal{http.StatusServiceUnavailable, "unavailable", reason}
	case errors.Is(err, pool.ErrUnconfirmed):
		return &refusal{http.StatusGatewayTimeout, "unconfirmed", reason}
	case errors.Is(err, pool.ErrInvalid), code != broker.InternalError:
		return &refusal{http.StatusBadRequest, "bad_request", reason}
	}
	// The cause may name files, which is for the log.
	return &refusal{http.StatusInternalServerError, "internal_error", "the broker has failed; its log says why"}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	answer := refusalOf(err)
	switch answer.status {
	case http.StatusUnauthorized:
		if r.Header["X-Postern-Dashboard"] == nil { // or the browser would ask for a password itself
			w.Header().Set("WWW-Authenticate", `Basic realm="Postern management"`)
		}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		s.options.Logger.Error("a management request failed", zap.String("path", r.URL.EscapedPath()), zap.Error(err))
	}
	send(w, answer.reply())
}

// deleted gives the error of a DELETE the words that RabbitMQ has for a 404.
func deleted(err error) error {
	if err != nil && refusalOf(err).status == http.StatusNotFound {
		return errNotFound
	}
	return err
}
