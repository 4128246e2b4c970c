// Package postern runs the HTTP gateway and the bundled broker in this process.
// It only wires the parts together: it reads no flags or environment, handles no
// signals and never exits the process.
package postern

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/api"
	"postern/api/metrics"
	"postern/broker"
	"postern/gateway"
	"postern/internal/webserver"
	"postern/pool"
	"postern/pool/upstream"
	"postern/shovel"
)

//go:embed openapi.yaml
var openAPI []byte

// scrapeTimeout is how long an answer on [Config.Metrics] may take.
const scrapeTimeout = time.Minute

// A Server is a running Postern.
type Server struct {
	config    Config
	listeners listeners
	// The pools lead to one of these two, and the other is nil.
	bundled    *bundled
	upstream   *upstream.Dialer
	pools      *pool.Set
	http       *api.Server
	monitoring *http.Server

	// running ends when Close stops listening or, with the cause, at a failure.
	running    context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	close      func() error
}

// Start returns once the data is recovered and every address accepts clients.
func Start(config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	config.ShutdownTimeout = cmp.Or(config.ShutdownTimeout, DefaultShutdownTimeout)
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{config: config}
	s.running, s.stop = context.WithCancelCause(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	if err := s.open(); err != nil {
		s.stop(nil)
		return nil, errors.Join(err, s.release(s.running))
	}
	for _, l := range s.listeners {
		if serve := l.service.byGateway; serve != nil {
			s.background.Go(func() { s.stop(l.stoppedBy(serve(s, l.Listener.Listener))) }) // no effect during Close
		}
	}
	s.announce()
	return s, nil
}

// open leaves what it has opened for release, even on an error. The data directory
// comes last, so that a taken port or a bad setting leaves none behind.
func (s *Server) open() (err error) {
	c := &s.config
	if s.listeners, err = openListeners(c); err != nil {
		return err
	}
	if c.stateless() {
		if err := s.openUpstream(); err != nil {
			return err
		}
		return s.openGateway(nil)
	}
	s.bundled = &bundled{config: c, listeners: s.listeners, fail: s.stop}
	s.pools = pool.NewSet(s.bundled, pool.Limits{})
	if err := s.openGateway(s.bundled.observe); err != nil {
		return err
	}
	return s.bundled.open()
}

func (s *Server) openGateway(node func() *metrics.Node) error {
	c := &s.config
	g, err := gateway.New(s.pools, c.Gateway)
	if err != nil {
		return err
	}
	s.http, err = api.NewServer(api.Options{
		Gateway: g, OpenAPI: openAPI, Logger: c.Logger, AccessLog: c.AccessLog, Origins: c.AllowedOrigins, StallTimeout: c.StallTimeout,
		Metrics: metrics.Handler(metrics.Sources{Publishes: func() api.Publishes { return s.http.Publishes() }, Pools: s.pools, Node: node}),
	})
	if err != nil {
		return err
	}
	s.monitoring = webserver.New(s.http.Monitoring(), cmp.Or(c.StallTimeout, api.DefaultStallTimeout), scrapeTimeout, c.Logger)
	return nil
}

func (s *Server) announce() {
	var fields []zap.Field
	for _, each := range services {
		if addresses := s.listeners.addresses(each.flag); addresses != nil {
			fields = append(fields, zap.Strings(strings.ReplaceAll(each.flag, "-", "_"), addresses))
		}
	}
	if s.bundled != nil {
		fields = append(fields, zap.String("data_dir", s.config.DataDir))
	}
	s.config.Logger.Info("listening", fields...)
}

// Broker returns the bundled broker, which is the server's to close. It is nil if
// an upstream replaces it, and between "postern ctl stop_app" and "start_app",
// after which it is a new one.
func (s *Server) Broker() *broker.Broker {
	if n := s.bundled.running(); n != nil {
		return n.broker
	}
	return nil
}

// Shovels returns the bundled broker's shovels, or nil if Broker does.
func (s *Server) Shovels() *shovel.Manager {
	if n := s.bundled.running(); n != nil {
		return n.shovels
	}
	return nil
}

// Done is closed when the server stops serving: in Close, or because it cannot
// go on, as after a failed sync. Close must still be called, and says why.
func (s *Server) Done() <-chan struct{} { return s.running.Done() }

// Close fails readiness, finishes the requests in flight, disconnects the
// broker's clients and closes the data directory. Later calls return the same result.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	s.http.Drain()
	s.config.Logger.Info("shutting down")
	select {
	case <-time.After(s.config.ShutdownDelay):
	case <-s.running.Done():
	}
	s.stop(nil)

	ctx, cancel := context.WithTimeout(context.Background(), s.config.ShutdownTimeout)
	defer cancel()
	warnOfCutOff(s.config.Logger, s.http.Shutdown(ctx))
	s.http.Close()
	s.monitoring.Close()
	err := s.release(ctx)
	s.background.Wait()
	if failure := context.Cause(s.running); !errors.Is(failure, context.Canceled) {
		return failure
	}
	return err
}

// release gives the broker's clients until ctx ends.
func (s *Server) release(ctx context.Context) error {
	defer s.listeners.close()
	if s.pools != nil {
		s.pools.Close()
	}
	if s.upstream != nil {
		s.upstream.Close()
	}
	if s.bundled != nil {
		return s.bundled.close(ctx)
	}
	return nil
}

// warnOfCutOff takes the error of a Shutdown. Clients that are cut off were
// promised nothing, so that is no failure.
func warnOfCutOff(logger *zap.Logger, remaining error) {
	if remaining != nil {
		logger.Warn("cutting off the clients that remain", zap.Error(remaining))
	}
}
