//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"postern/internal/listen/certtest"
	"postern/loadtest"
	"postern/loadtest/internal/server"
)

// logins is how many users Postern has besides guest.
const logins = 100

func startPostern(l *lab) (*endpoints, error) {
	socket, users := filepath.Join(l.scratch, "http"), filepath.Join(l.scratch, "users.json")
	certificate, err := certtest.Write(l.scratch, "postern")
	// The generator trusts the system's authorities, which Go finds by this variable.
	if err := errors.Join(err, os.Setenv("SSL_CERT_FILE", certificate.CertFile), writeUsers(users)); err != nil {
		return nil, err
	}
	const plainAndTLS = server.FreePort + ",tls://" + server.FreePort
	s := &server.Server{
		Listeners: map[string]string{"http": plainAndTLS + ",unix:" + socket, "amqp": plainAndTLS, "mqtt": server.FreePort, "stomp": server.FreePort},
		Flags:     []string{"--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile, "--definitions", users},
	}
	if err := l.serve("postern", s); err != nil {
		return nil, err
	}
	secure := func(listener string) string {
		return listener + "s" + strings.TrimPrefix(s.Address(listener, 1), "tls")
	}
	return &endpoints{
		http: "http://" + s.HTTP, https: secure("http"), socket: socket, amqp: "amqp://" + s.AMQP, amqps: secure("amqp"),
		mqtt: "mqtt://guest:guest@" + s.MQTT, stomp: s.STOMP, pids: []int{s.PID()},
	}, nil
}

// posternUpstream is Postern as a stateless gateway before RabbitMQ.
var posternUpstream = contender{name: "postern", server: &service{start: startPosternUpstream}, http: true}

var gatewayAlone = map[string]string{"http": server.FreePort}

func startPosternUpstream(l *lab) (*endpoints, error) {
	broker, err := l.ensure(rabbitMQServer)
	if err != nil {
		return nil, err
	}
	s := &server.Server{Listeners: gatewayAlone, Flags: []string{"--upstream", broker.amqp}}
	if err := l.serve("upstream", s); err != nil {
		return nil, err
	}
	return &endpoints{http: "http://" + s.HTTP, amqp: broker.amqp, pids: append([]int{s.PID()}, broker.pids...)}, nil
}

func writeUsers(path string) error {
	names := []string{"guest"}
	for i := range logins {
		names = append(names, loadtest.Login(i))
	}
	definitions := map[string][]map[string]string{"vhosts": {{"name": "/"}}}
	for _, name := range names {
		definitions["users"] = append(definitions["users"], map[string]string{"name": name, "password": "guest", "tags": ""})
		definitions["permissions"] = append(definitions["permissions"],
			map[string]string{"user": name, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"})
	}
	content, err := json.Marshal(definitions)
	return errors.Join(err, os.WriteFile(path, content, 0o600))
}
