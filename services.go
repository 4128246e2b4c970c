package postern

import (
	"net"

	"postern/broker/websocket"
)

// A service is what is spoken on the addresses of one flag.
type service struct {
	flag      string
	addresses func(*Config) []string
	// plain and secure are RabbitMQ's names for it.
	plain, secure string
	http2         bool
	// One of these is set. What the broker serves, stops with it.
	byGateway func(*Server, net.Listener) error
	byBroker  func(*node, net.Listener) error
}

var services = []service{
	{
		flag: "http", plain: "http/gateway", secure: "https/gateway", http2: true,
		addresses: func(c *Config) []string { return c.HTTP },
		byGateway: func(s *Server, l net.Listener) error { return s.http.Serve(l) },
	}, {
		flag: "amqp", plain: "amqp", secure: "amqp/ssl",
		addresses: func(c *Config) []string { return c.AMQP },
		byBroker:  func(n *node, l net.Listener) error { return n.amqp.Serve(l) },
	}, {
		flag: "mqtt", plain: "mqtt", secure: "mqtt/ssl",
		addresses: func(c *Config) []string { return c.MQTT },
		byBroker:  func(n *node, l net.Listener) error { return n.mqtt.Serve(l) },
	}, {
		flag: "stomp", plain: "stomp", secure: "stomp/ssl",
		addresses: func(c *Config) []string { return c.STOMP },
		byBroker:  func(n *node, l net.Listener) error { return n.stomp.Serve(l) },
	}, {
		flag: "web-mqtt", plain: "http/web-mqtt", secure: "https/web-mqtt",
		addresses: func(c *Config) []string { return c.WebMQTT },
		byBroker:  func(n *node, l net.Listener) error { return n.mqtt.Serve(websocket.Listen(l, websocket.MQTT, n.log)) },
	}, {
		flag: "web-stomp", plain: "http/web-stomp", secure: "https/web-stomp",
		addresses: func(c *Config) []string { return c.WebSTOMP },
		byBroker:  func(n *node, l net.Listener) error { return n.stomp.Serve(websocket.Listen(l, websocket.STOMP, n.log)) },
	}, {
		flag: "management", plain: "http", secure: "https", http2: true,
		addresses: func(c *Config) []string { return c.Management },
		byBroker:  func(n *node, l net.Listener) error { return n.management.Serve(l) },
	}, {
		flag: "metrics", plain: "http/prometheus", secure: "https/prometheus", http2: true,
		addresses: func(c *Config) []string { return c.Metrics },
		byGateway: func(s *Server, l net.Listener) error { return s.monitoring.Serve(l) },
	},
}

// HTTPAddresses returns the gateway's addresses as they were bound, in the order
// and the notation of [Config.HTTP].
func (s *Server) HTTPAddresses() []string { return s.listeners.addresses("http") }

// AMQPAddresses is like HTTPAddresses, for the broker.
func (s *Server) AMQPAddresses() []string { return s.listeners.addresses("amqp") }

// MQTTAddresses is like HTTPAddresses, for MQTT.
func (s *Server) MQTTAddresses() []string { return s.listeners.addresses("mqtt") }

// STOMPAddresses is like HTTPAddresses, for STOMP.
func (s *Server) STOMPAddresses() []string { return s.listeners.addresses("stomp") }

// WebMQTTAddresses is like HTTPAddresses, for MQTT over WebSocket.
func (s *Server) WebMQTTAddresses() []string { return s.listeners.addresses("web-mqtt") }

// WebSTOMPAddresses is like HTTPAddresses, for STOMP over WebSocket.
func (s *Server) WebSTOMPAddresses() []string { return s.listeners.addresses("web-stomp") }

// ManagementAddresses is like HTTPAddresses, for the management API.
func (s *Server) ManagementAddresses() []string { return s.listeners.addresses("management") }

// MetricsAddresses is like HTTPAddresses, for [Config.Metrics].
func (s *Server) MetricsAddresses() []string { return s.listeners.addresses("metrics") }
