package postern

import (
	"cmp"

	"postern/api/dashboard"
	"postern/api/management"
	"postern/gateway"
	"postern/internal/listen"
)

// ManagementAddresses is like HTTPAddresses, for the management API.
func (s *Server) ManagementAddresses() []string { return addressesOf(s.listeners.management) }

func (s *Server) serveManagement() {
	c := s.config
	s.management = management.NewServer(management.Options{
		Broker: s.broker, Shovels: s.shovels, Listeners: s.listeners.describe(), Certificates: s.listeners.certificates,
		MaxMessageSize: cmp.Or(c.Gateway.MaxBody, gateway.DefaultMaxBody),
		ConfirmTimeout: cmp.Or(c.Gateway.ConfirmTimeout, gateway.DefaultConfirmTimeout),
		StallTimeout:   c.StallTimeout, Logger: c.Logger, Dashboard: dashboard.Management,
	})
	s.serve(s.listeners.management, s.management.Serve)
}

// describe gives the listeners the names that RabbitMQ has for their protocols.
func (l *listeners) describe() (described []management.Listener) {
	for _, kind := range []struct {
		plain, secure string
		listeners     []listen.Listener
	}{
		{"amqp", "amqp/ssl", l.amqp},
		{"mqtt", "mqtt/ssl", l.mqtt},
		{"http", "https", l.management},
		{"http/gateway", "https/gateway", l.http},
	} {
		for _, each := range kind.listeners {
			protocol := kind.plain
			if each.Address.TLS {
				protocol = kind.secure
			}
			described = append(described, management.Listener{Protocol: protocol, Address: each.Address})
		}
	}
	return described
}
