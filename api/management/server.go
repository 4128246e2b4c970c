// Package management serves RabbitMQ's management HTTP API for the bundled
// broker, with three additions: peek, replay and explain.
//
// It opens no socket, keeps no statistics of its own and invents no figure. It
// checks users' tags; what they may do to a queue or an exchange is left to the
// broker, through a channel that is opened in their name.
package management

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"go.uber.org/zap"

	"postern/broker"
	"postern/internal/listen"
	"postern/internal/webserver"
	"postern/shovel"
)

// workTimeout is how long a request may take, from its headers to its answer.
const workTimeout = 2 * time.Minute

// Options configure a [Server].
type Options struct {
	Broker  *broker.Broker
	Shovels *shovel.Manager
	// Dashboard gets every path outside /api/, with no login. Nil answers 404.
	Dashboard http.Handler
	// Listeners are all those of the process, to show and to check.
	Listeners []Listener
	// Certificates are nil if no listener has TLS.
	Certificates *listen.Certificates
	// MaxMessageSize is the broker's. It sizes the largest request to publish.
	MaxMessageSize int
	// ConfirmTimeout is how long a publish waits for the disk.
	ConfirmTimeout time.Duration
	// StallTimeout is how long a caller may make no progress.
	StallTimeout time.Duration
	// Logger gets a line for each change. It may be nil.
	Logger *zap.Logger
}

// A Listener is an address, and RabbitMQ's name for what is spoken on it.
type Listener struct {
	Protocol string
	Address  listen.Address
}

// A Server serves the API on any number of listeners.
type Server struct {
	options     Options
	broker      *broker.Broker
	node        string
	started     time.Time
	router      *chi.Mux
	http        *http.Server
	crossOrigin http.CrossOriginProtection
	logins      *logins
	memory      requestMemory
}

// NewServer returns a server that is ready for [Server.Serve].
func NewServer(options Options) *Server {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	options.StallTimeout = cmp.Or(options.StallTimeout, webserver.DefaultStallTimeout)
	s := &Server{
		options: options, broker: options.Broker, node: nodeName(), started: time.Now(),
		router: chi.NewRouter(), logins: newLogins(options.Broker),
	}
	for _, each := range s.routes() {
		s.router.MethodFunc(each.method, each.pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(each, w, r) })
	}
	s.router.NotFound(func(w http.ResponseWriter, r *http.Request) { s.refuse(w, r, notFoundAt(r.URL.Path)) })
	s.http = webserver.New(http.HandlerFunc(s.dispatch), options.StallTimeout, workTimeout, options.Logger)
	s.http.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, peerKey{}, webserver.PeerOf(connection))
	}
	return s
}

// A route is one method on one path. If the path has {vhost}, that vhost exists
// and is open to the caller by the time that serve is called.
type route struct {
	method, pattern string
	needs           role
	serve           handler
}

// A handler returns what to answer: nil for 204, a [reply], or a body for 200.
type handler func(*request) (any, error)

// routes is the whole API. Each must be in openapi.yaml too.
func (s *Server) routes() []route {
	return slices.Concat(
		s.loginRoutes(), s.nodeRoutes(), s.nodeControlRoutes(), s.healthRoutes(),
		s.vhostRoutes(), s.userRoutes(), s.permissionRoutes(), s.limitRoutes(),
		s.exchangeRoutes(), s.queueRoutes(), s.bindingRoutes(), s.messageRoutes(), s.inspectionRoutes(),
		s.connectionRoutes(), s.policyRoutes(), s.parameterRoutes(), s.shovelRoutes(), s.definitionRoutes(),
	)
}

type (
	peerKey    struct{}
	trustedKey struct{}
)

// Trusted returns the API for a socket that only the server's owner can open. On
// it every request is an administrator's, with all permissions and no login.
func (s *Server) Trusted() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.dispatch(w, r.WithContext(context.WithValue(r.Context(), trustedKey{}, true)))
	})
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		cmp.Or(s.options.Dashboard, http.NotFoundHandler()).ServeHTTP(w, r)
		return
	}
	if s.crossOrigin.Check(r) != nil {
		s.refuse(w, r, errCrossSite)
		return
	}
	// Left alone, chi decodes a name or not depending on the rest of the path.
	// EscapedPath forgets a %2F if the path also has a character to be escaped.
	routing := chi.NewRouteContext()
	routing.RoutePath = strings.TrimSuffix(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), "/")
	if r.Method == http.MethodHead {
		routing.RouteMethod = http.MethodGet
	}
	s.router.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, routing)))
}

// Serve answers on the listener until Shutdown or Close, and then returns [http.ErrServerClosed].
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(listener) }

// Shutdown closes the listeners, and waits for the requests in flight or the end of ctx.
func (s *Server) Shutdown(ctx context.Context) error { return s.http.Shutdown(ctx) }

// Close closes the listeners and every connection at once.
func (s *Server) Close() error { return s.http.Close() }
