// Package servertest starts a whole Postern inside a test. It fakes nothing.
package servertest

import (
	"cmp"
	"net/url"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"postern"
)

// A Server is closed when its test ends.
type Server struct {
	*postern.Server
	// Config is what it was started with. Pass it to [StartWith] after Close for
	// a restart on the same data.
	Config postern.Config
	// HTTPURL is http://HOST:PORT of the first HTTP address.
	HTTPURL string
	// ManagementURL is http://HOST:PORT of the first management address.
	ManagementURL string
	// AMQPURL is amqp://USER:PASSWORD@HOST:PORT/ of the first AMQP address.
	AMQPURL string
}

// Start starts a server with the user guest, on free loopback ports and a
// temporary directory.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, postern.Config{})
}

// StartWith is like Start, for the fields that config leaves zero. The URLs
// hold only if the first address of each kind is a plain HOST:PORT.
func StartWith(t testing.TB, config postern.Config) *Server {
	t.Helper()
	for _, addresses := range []*[]string{&config.HTTP, &config.Management, &config.AMQP} {
		if *addresses == nil {
			*addresses = []string{"127.0.0.1:0"}
		}
	}
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	if config.Logger == nil {
		config.Logger = zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))
	}
	server, err := postern.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Errorf("closing the server: %v", err)
		}
	})
	s := &Server{Server: server, Config: config}
	if addresses := server.HTTPAddresses(); len(addresses) > 0 {
		s.HTTPURL = "http://" + addresses[0]
	}
	if addresses := server.ManagementAddresses(); len(addresses) > 0 {
		s.ManagementURL = "http://" + addresses[0]
	}
	if addresses := server.AMQPAddresses(); len(addresses) > 0 {
		login := url.UserPassword(cmp.Or(config.User, "guest"), cmp.Or(config.Password, "guest"))
		s.AMQPURL = "amqp://" + login.String() + "@" + addresses[0] + "/"
	}
	return s
}
