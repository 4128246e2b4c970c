// Package postern runs the HTTP gateway and the bundled broker in this process.
// It only wires the parts together: it reads no flags or environment, handles no
// signals and never exits the process.
package postern

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/api"
	"postern/api/management"
	"postern/broker"
	"postern/broker/amqp"
	"postern/broker/definitions"
	"postern/broker/frontend"
	"postern/broker/mqtt"
	"postern/broker/stomp"
	"postern/broker/websocket"
	"postern/gateway"
	"postern/internal/listen"
	"postern/pool"
	"postern/pool/local"
	"postern/pool/upstream"
	"postern/shovel"
)

//go:embed openapi.yaml
var openAPI []byte

// A Server is a running Postern.
type Server struct {
	config    Config
	listeners listeners
	broker    *broker.Broker
	shovels   *shovel.Manager
	upstream  *upstream.Dialer
	pools     *pool.Set
	http      *api.Server
	amqp      *amqp.Server

	management *management.Server
	mqtt       *frontend.Server
	stomp      *frontend.Server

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
	if config.stateless() {
		config.STOMP, config.WebSTOMP, config.WebMQTT = nil, nil, nil
		config.Management = nil
		config.AMQP, config.MQTT, config.DataDir = nil, nil, ""
	}
	s := &Server{config: config}
	if err := s.open(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	s.running, s.stop = context.WithCancelCause(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	s.serve(s.listeners.http, s.http.Serve)
	if s.broker != nil {
		s.serveBroker()
	}
	config.Logger.Info("listening", zap.Strings("http", s.HTTPAddresses()), zap.Strings("amqp", s.AMQPAddresses()),
		zap.Strings("mqtt", s.MQTTAddresses()), zap.Strings("management", s.ManagementAddresses()),
		zap.String("data_dir", config.DataDir))
	return s, nil
}

func (s *Server) serveBroker() {
	s.shovels = shovel.Start(s.broker, shovel.Config{Outbox: s.config.Upstream.URLs, Logger: s.config.Logger})
	s.serve(s.listeners.amqp, s.amqp.Serve)
	s.serveManagement()
	s.serve(s.listeners.mqtt, s.mqtt.Serve)
	s.serve(s.listeners.stomp, s.stomp.Serve)
	s.serve(s.listeners.webMQTT, func(l net.Listener) error { return s.mqtt.Serve(websocket.Listen(l, websocket.MQTT, s.config.Logger)) })
	s.serve(s.listeners.webSTOMP, func(l net.Listener) error {
		return s.stomp.Serve(websocket.Listen(l, websocket.STOMP, s.config.Logger))
	})
	s.background.Go(func() {
		select {
		case <-s.broker.Failed():
			s.stop(s.broker.Err())
		case <-s.running.Done():
		}
	})
}

// open leaves what it has opened for release, even on an error.
func (s *Server) open() (err error) {
	c := s.config
	switch {
	case c.DataDir == "" && !c.stateless():
		return errors.New("--data-dir is empty; name the directory for the broker's data")
	case (c.User == "") != (c.Password == "") && !c.stateless():
		return errors.New("--user and --password go together; set both or neither")
	case c.ShutdownDelay < 0 || c.ShutdownTimeout < 0 || c.ConsumerTimeout < 0:
		return errors.New("--shutdown-delay, --shutdown-timeout and --consumer-timeout must not be negative")
	}
	if err := c.Upstream.checkOutbox(); err != nil {
		return err
	}
	var initial *broker.Definitions
	if c.Definitions != "" {
		if initial, err = definitions.ReadFile(c.Definitions); err != nil {
			return err
		}
	}
	// Sockets come first, so that a taken port leaves no data directory behind.
	if err := s.listeners.open(c); err != nil {
		return err
	}
	if c.stateless() {
		err = s.openUpstream()
	} else {
		err = s.openBroker(initial)
	}
	if err != nil {
		return err
	}
	g, err := gateway.New(s.pools, c.Gateway)
	if err != nil {
		return err
	}
	s.http, err = api.NewServer(api.Options{
		Gateway: g, OpenAPI: openAPI, Logger: c.Logger, AccessLog: c.AccessLog,
		Origins: c.AllowedOrigins, StallTimeout: c.StallTimeout,
	})
	return err
}

func (s *Server) openBroker(initial *broker.Definitions) (err error) {
	c := s.config
	s.broker, err = broker.Open(broker.Config{
		DataDir: c.DataDir, User: c.User, Password: c.Password, AllowGuest: s.listeners.local(),
		Components:  map[string]broker.ParameterCheck{shovel.Component: shovel.Check},
		Definitions: initial, ConsumerTimeout: c.ConsumerTimeout, Idempotency: c.Gateway.Idempotency,
		MaxMessageSize: cmp.Or(c.Gateway.MaxBody, gateway.DefaultMaxBody), Logger: c.Logger,
	})
	if err != nil {
		return err
	}
	backend := local.New(s.broker)
	if c.Upstream.Outbox {
		backend = local.NewOutbox(s.broker)
	}
	s.pools = pool.NewSet(backend, pool.Limits{})
	s.amqp = amqp.NewServer(s.broker, amqp.Config{Logger: c.Logger})
	s.stomp = stomp.NewServer(s.broker, stomp.Config{Logger: c.Logger})
	c.MQTTLimits.Logger = c.Logger
	s.mqtt = mqtt.NewServer(s.broker, c.MQTTLimits)
	return nil
}

func (s *Server) serve(listeners []listen.Listener, serve func(net.Listener) error) {
	for _, each := range listeners {
		s.background.Go(func() {
			err := serve(each.Listener)
			s.stop(fmt.Errorf("stopped serving %s: %w", each.Address, err)) // no effect during Close
		})
	}
}

// HTTPAddresses returns the gateway's addresses as they were bound, in the order
// and the notation of [Config.HTTP].
func (s *Server) HTTPAddresses() []string { return addressesOf(s.listeners.http) }

// AMQPAddresses is like HTTPAddresses, for the broker.
func (s *Server) AMQPAddresses() []string { return addressesOf(s.listeners.amqp) }

// MQTTAddresses is like HTTPAddresses, for MQTT.
func (s *Server) MQTTAddresses() []string { return addressesOf(s.listeners.mqtt) }

// STOMPAddresses is like HTTPAddresses, for STOMP.
func (s *Server) STOMPAddresses() []string { return addressesOf(s.listeners.stomp) }

// WebSTOMPAddresses is like HTTPAddresses, for STOMP over WebSocket.
func (s *Server) WebSTOMPAddresses() []string { return addressesOf(s.listeners.webSTOMP) }

// WebMQTTAddresses is like HTTPAddresses, for MQTT over WebSocket.
func (s *Server) WebMQTTAddresses() []string { return addressesOf(s.listeners.webMQTT) }

// Broker returns the bundled broker, or nil if an upstream replaces it. It is the server's to close.
func (s *Server) Broker() *broker.Broker { return s.broker }

// Shovels returns the bundled broker's shovels, or nil if there is no such broker.
func (s *Server) Shovels() *shovel.Manager { return s.shovels }

// Done is closed when the server stops serving: in Close, or because it cannot
// go on, as after a failed sync. Close must still be called, and says why.
func (s *Server) Done() <-chan struct{} { return s.running.Done() }

// Close fails readiness, finishes the requests in flight, disconnects AMQP
// clients and closes the data directory. Later calls return the same result.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	logger := s.config.Logger
	s.http.Drain()
	logger.Info("shutting down")
	select {
	case <-time.After(s.config.ShutdownDelay):
	case <-s.running.Done():
	}
	s.stop(nil)

	ctx, cancel := context.WithTimeout(context.Background(), s.config.ShutdownTimeout)
	defer cancel()
	// Clients that are cut off were promised nothing, so that is no failure.
	remaining := s.http.Shutdown(ctx)
	if s.broker != nil {
		remaining = errors.Join(remaining, s.management.Shutdown(ctx), s.mqtt.Shutdown(ctx), s.stomp.Shutdown(ctx), s.amqp.Shutdown(ctx))
	}
	if remaining != nil {
		logger.Warn("cutting off the clients that remain", zap.Error(remaining))
		s.http.Close()
	}
	err := s.release()
	s.background.Wait()
	if failure := context.Cause(s.running); !errors.Is(failure, context.Canceled) {
		return failure
	}
	if s.broker != nil {
		return cmp.Or(s.broker.Err(), err)
	}
	return err
}

func (s *Server) release() error {
	s.listeners.close()
	if s.management != nil {
		s.management.Close()
	}
	if s.pools != nil {
		s.pools.Close()
	}
	if s.shovels != nil {
		s.shovels.Close()
	}
	if s.upstream != nil {
		s.upstream.Close()
	}
	if s.broker != nil {
		return s.broker.Close()
	}
	return nil
}
