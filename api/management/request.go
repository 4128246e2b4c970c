package management

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"
	"go.uber.org/zap"

	"postern/broker"
)

// A request has passed its route's checks.
type request struct {
	*http.Request
	server *Server
	writer http.ResponseWriter
	caller caller
	query  url.Values
	// vhost is that of the path, or [broker.AllVHosts].
	vhost string
	// reserved is what it holds of its caller's share of memory.
	reserved int
}

// A reply is an answer with a status of its own. Its body may be nil.
type reply struct {
	status int
	body   any
}

// stored answers a PUT.
func stored(existed bool, err error) (any, error) {
	if existed {
		return nil, err
	}
	return reply{status: http.StatusCreated}, err
}

// param returns a part of the path, decoded.
func (r *request) param(name string) string {
	value, _ := url.PathUnescape(chi.URLParam(r.Request, name)) // net/url has refused a bad escape.
	return value
}

// exchangeParam is param for the name of an exchange.
func (r *request) exchangeParam(name string) string {
	if name = r.param(name); name == "amq.default" {
		return ""
	}
	return name
}

func (s *Server) serve(route route, w http.ResponseWriter, httpRequest *http.Request) {
	r := &request{Request: httpRequest, server: s, writer: w, query: httpRequest.URL.Query()}
	defer r.release()
	var answer any
	err := s.admit(route, r)
	if err == nil {
		answer, err = route.serve(r)
	}
	if err != nil {
		s.refuse(w, httpRequest, err)
		return
	}
	result, ok := answer.(reply)
	switch {
	case answer == nil:
		result.status = http.StatusNoContent
	case !ok:
		result = reply{http.StatusOK, answer}
	}
	if result.body == nil && route.needs != anybody {
		r.logChange()
	}
	if o, ok := result.body.(object); ok && r.Method == http.MethodGet && !o.has("items") {
		result.body = r.columns().of(o)
	}
	send(w, result)
}

func (r *request) logChange() {
	r.server.options.Logger.Info("changed through the management API", zap.String("user", r.caller.name),
		zap.String("method", r.Method), zap.String("path", r.URL.EscapedPath()))
}

func (s *Server) admit(route route, r *request) (err error) {
	if route.needs == anybody {
		return nil
	}
	if r.caller, err = s.logins.identify(r.Request); err != nil {
		return err
	}
	peerOf(r.Request).Welcome()
	if err := r.caller.require(route.needs); err != nil {
		return err
	}
	// To the broker an empty name means any vhost, or the last queue.
	params := chi.RouteContext(r.Context()).URLParams
	for i, value := range params.Values {
		if value == "" && (params.Keys[i] == "vhost" || !strings.HasPrefix(route.pattern, "/api/exchanges/")) {
			return errNotFound
		}
	}
	if r.vhost = r.param("vhost"); r.vhost != broker.AllVHosts {
		if s.broker.VHostSpecs(r.vhost) == nil {
			return noVHost(route)
		}
		if !r.visibleAs(route.needs)(r.vhost) {
			return unauthorised("User not authorised to access virtual host")
		}
	}
	return r.reserve(leastRequestMemory)
}

// onChannel calls use with a channel that has the caller's permissions.
func (r *request) onChannel(use func(*broker.Connection, *broker.Channel) error) error {
	connection, err := r.server.broker.Connect(broker.Client{
		User: r.caller.name, VHost: r.vhost, Internal: r.caller.trusted, Unlisted: true,
	})
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.OpenChannel(1)
	if err != nil {
		return err
	}
	return use(connection, channel)
}

// do is onChannel for what receives no message.
func (r *request) do(use func(*broker.Channel) error) error {
	return r.onChannel(func(_ *broker.Connection, channel *broker.Channel) error { return use(channel) })
}

// option reports whether a query parameter is true.
func (r *request) option(name string) bool { return r.query.Get(name) == "true" }

// condition is option for a safeguard, which must not be passed over for its spelling.
func (r *request) condition(name string) (bool, error) {
	if !r.query.Has(name) {
		return false, nil
	}
	wanted, err := strconv.ParseBool(r.query.Get(name))
	if err != nil {
		return false, badRequest("%s is %.40q; use true or false", name, r.query.Get(name))
	}
	return wanted, nil
}

// integer returns a query parameter that is from least to most, or absent.
func (r *request) integer(name string, absent, least, most int) (int, error) {
	text := r.query.Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, badRequest("%s is %.40q; use a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

func send(w http.ResponseWriter, answer reply) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	if write, ok := answer.body.(stream); ok {
		write(w)
		return
	}
	body, encoded := answer.body.(encodedJSON)
	if !encoded {
		body = appendJSON(nil, answer.body)
	}
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(answer.status)
	_, _ = w.Write(body) // The caller has gone.
}
