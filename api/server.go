// Package api is Postern's HTTP surface. It turns requests into calls of the
// gateway and problems into statuses; what a publish means is not decided here.
// It opens no socket of its own.
package api

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"go.uber.org/zap"

	"postern/api/dashboard"
	"postern/gateway"
	"postern/internal/webserver"
)

// DefaultStallTimeout is the default of [Options.StallTimeout].
const DefaultStallTimeout = webserver.DefaultStallTimeout

// Options configure a [Server].
type Options struct {
	Gateway *gateway.Gateway
	// OpenAPI is the document that /openapi.yaml serves.
	OpenAPI []byte
	// Metrics serves /metrics and /metrics/per-object. Nil answers 404.
	Metrics http.Handler
	// Logger gets what net/http has to complain of. Nil discards it.
	Logger *zap.Logger
	// AccessLog, if set, gets a line for each request.
	AccessLog *zap.Logger
	// Origins are the other sites whose pages may publish, as scheme://host[:port].
	Origins []string
	// StallTimeout is how long a caller may take over its headers, and over each
	// further 16 KiB of content.
	StallTimeout time.Duration
}

// A Server serves the gateway's routes on any number of listeners.
type Server struct {
	http         *http.Server
	gateway      *gateway.Gateway
	openAPI      []byte
	metrics      http.Handler
	crossOrigin  http.CrossOriginProtection
	stallTimeout time.Duration
	draining     atomic.Bool
	requests     requestCounters
}

// NewServer returns a server that is ready for [Server.Serve].
func NewServer(options Options) (*Server, error) {
	if options.StallTimeout < 0 {
		return nil, fmt.Errorf("the stall timeout is %v; it must be positive", options.StallTimeout)
	}
	s := &Server{
		gateway:      options.Gateway,
		openAPI:      options.OpenAPI,
		metrics:      cmp.Or(options.Metrics, http.NotFoundHandler()),
		stallTimeout: cmp.Or(options.StallTimeout, DefaultStallTimeout),
	}
	handler, err := s.handler(options)
	if err != nil {
		return nil, err
	}
	s.http = webserver.New(handler, s.stallTimeout, 2*s.gateway.Options().ConfirmTimeout, options.Logger)
	s.http.ConnContext = withPeer
	return s, nil
}

// handler leaves out each feature that is off, so that it costs a request nothing.
func (s *Server) handler(options Options) (http.Handler, error) {
	var origins []string
	for _, text := range options.Origins {
		origin, err := parseOrigin(text)
		if err == nil {
			err = s.crossOrigin.AddTrustedOrigin(origin)
		}
		if err != nil {
			return nil, err
		}
		origins = append(origins, origin)
	}
	publish := s.servePublish
	if origins != nil {
		publish = s.shareWith(origins, publish)
	}
	if options.AccessLog != nil {
		return logAccess(options.AccessLog, s.routes(publish)), nil
	}
	return s.routes(publish), nil
}

func (s *Server) routes(publish http.HandlerFunc) http.Handler {
	router := chi.NewRouter()
	// Publishing takes every path but those below. It has no pattern, because chi
	// decodes a parameter or not depending on the rest of the path, and allocates
	// a map for even a wildcard.
	router.NotFound(publish)
	router.MethodNotAllowed(publish) // a method that chi does not know
	for path, handler := range map[string]http.HandlerFunc{
		"/healthz":      serveHealth,
		"/readyz":       s.serveReadiness,
		"/stats":        onlyLocal(s.serveStats),
		"/metrics":      onlyLocal(s.metrics.ServeHTTP),
		"/openapi.yaml": s.serveOpenAPI,
	} {
		router.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { refuseMethod(w, r, "GET, HEAD") })
		router.Get(path, handler)
		router.Head(path, handler)
	}
	router.Get("/metrics/per-object", onlyLocal(s.metrics.ServeHTTP)) // A POST there publishes.
	return router
}

// Monitoring returns the pages that the gateway shows only to local clients, for
// a listener that shows them to anybody. Nothing can be published through it.
func (s *Server) Monitoring() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics)
	mux.Handle("GET /metrics/per-object", s.metrics)
	mux.HandleFunc("GET /stats", s.serveStats)
	mux.HandleFunc("GET /healthz", serveHealth)
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	mux.Handle("GET /", dashboard.Gateway)
	return mux
}

// Serve answers on the listener until Shutdown or Close, and then returns [http.ErrServerClosed].
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(lazyListener{listener}) }

// Drain makes /readyz fail from now on. Publishing goes on.
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown drains, closes the listeners, and waits for the requests in flight or the end of ctx.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	return s.http.Shutdown(ctx)
}

// Close closes the listeners and every connection at once.
func (s *Server) Close() error { return s.http.Close() }

func serveHealth(w http.ResponseWriter, _ *http.Request) {
	respond(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
}

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		writeProblem(w, &gateway.Problem{Kind: gateway.Unavailable, Detail: "the server is shutting down; use another, or try again shortly"})
	} else if problem := s.gateway.Ready(); problem != nil {
		writeProblem(w, problem)
	} else {
		serveHealth(w, r)
	}
}

func (s *Server) serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	respond(w, http.StatusOK, "application/yaml", s.openAPI)
}
