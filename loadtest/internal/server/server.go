//go:build linux

// Package server builds, starts, watches and kills the real program, on free
// loopback ports. It puts no load on it.
package server

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// FreePort is the address of a listener that picks its own loopback port.
const FreePort = "127.0.0.1:0"

// Build compiles the program into a directory, as "make build" does, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	return Compile(ctx, dir, "cmd/postern", "CGO_ENABLED=0")
}

// A Server is one data directory and the process that serves it. The login is guest/guest.
type Server struct {
	Process
	Binary, DataDir string
	// Listeners has the addresses of those that are on, as in their variables, under
	// their names in the log. If it is nil, each has a [FreePort].
	Listeners map[string]string
	Flags     []string // of "postern serve", besides the listeners
	Variables []string // its whole environment, besides the listeners
	Wrapper   []string // a command that execs the program, such as prlimit and its flags

	// Each is a listener's first address, which changes with every start.
	HTTP, AMQP, MQTT, STOMP, WebMQTT, WebSTOMP, Management, Metrics string
}

// Start returns once the server listens. Cancelling the context kills it.
func (s *Server) Start(ctx context.Context) error {
	listeners := map[string]*string{
		"http": &s.HTTP, "amqp": &s.AMQP, "mqtt": &s.MQTT, "stomp": &s.STOMP,
		"web_mqtt": &s.WebMQTT, "web_stomp": &s.WebSTOMP, "management": &s.Management, "metrics": &s.Metrics,
	}
	words := slices.Concat(s.Wrapper, []string{s.Binary, "serve", "--data-dir", s.DataDir, "--log-format", "json", "--log-level", "info"}, s.Flags)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Env = slices.Clone(s.Variables)
	for name := range listeners {
		addresses := FreePort
		if s.Listeners != nil {
			addresses = cmp.Or(s.Listeners[name], "off")
		}
		command.Env = append(command.Env, "POSTERN_"+strings.ToUpper(name)+"="+addresses)
	}
	if err := s.Launch(command); err != nil {
		return err
	}
	for name, address := range listeners {
		*address = s.Address(name, 0)
	}
	return nil
}

// AMQPURL returns the broker's URL, with the login.
func (s *Server) AMQPURL() string { return "amqp://guest:guest@" + s.AMQP }

// HTTPURL returns the gateway's URL, with the login.
func (s *Server) HTTPURL() string { return "http://guest:guest@" + s.HTTP }

// WithChannel lends a channel on a connection of its own.
func (s *Server) WithChannel(use func(*amqp.Channel) error) error {
	return WithChannel(s.AMQPURL(), use)
}

// WithChannel is like [Server.WithChannel], for any broker.
func WithChannel(url string, use func(*amqp.Channel) error) error {
	connection, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}
