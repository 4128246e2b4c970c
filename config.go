package postern

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"postern/broker/mqtt"
	"postern/broker/store"
	"postern/gateway"
	"postern/internal/listen"
)

// The defaults of a [Config].
const (
	DefaultShutdownTimeout = 15 * time.Second
	// DefaultDiskReserve leaves room for the store's largest checkpoint.
	DefaultDiskReserve = store.DefaultDiskReserve
)

// A Config needs a data directory and an address. Any other field that is left
// zero takes its default. docs/configuration.md describes each under its flag.
type Config struct {
	// HTTP and AMQP are where the gateway and the broker listen. An address is
	// HOST:PORT or unix:PATH, perhaps after tls://, proxy:// or proxy+tls://.
	// Port 0 picks a free port, and the host localhost means both loopbacks.
	HTTP, AMQP []string
	// MQTT and STOMP are where the broker listens for those protocols, in the same
	// notation, and WebMQTT and WebSTOMP where it does so over WebSocket.
	MQTT, STOMP, WebMQTT, WebSTOMP []string
	// MQTTLimits bound its sessions and retained messages. Their logger is ignored.
	MQTTLimits mqtt.Config
	// Management is where the bundled broker's management API listens.
	Management []string
	// Metrics is where anybody may read the metrics, the statistics and the live
	// page, which the gateway shows only to local clients.
	Metrics []string
	// TLS serves the addresses with tls in their scheme.
	TLS TLS
	// TrustedProxies are the IP addresses and CIDR ranges that speak the PROXY
	// protocol to the addresses with proxy in their scheme.
	TrustedProxies []string

	// Upstream, if it has URLs, takes the place of the bundled broker. Then there
	// is no AMQP listener, data directory or user, unless it has an outbox.
	Upstream Upstream

	// DataDir holds the broker's state. It is created if need be, and locked.
	DataDir string
	// User and Password are the first administrator. Without them the first
	// start creates guest, who works only while all is on this machine.
	User, Password string
	// Definitions is the path of a RabbitMQ definitions file to load at the start.
	Definitions string
	// ConsumerTimeout is how long a delivery may stay unacknowledged.
	ConsumerTimeout time.Duration
	// MemoryLimit is how many bytes the whole process may take before publishers
	// are blocked. The default is no limit.
	MemoryLimit int64
	// DiskReserve is the free space, in bytes, below which they are blocked too.
	DiskReserve int64

	// Gateway holds the gateway's limits. Its MaxBody binds every protocol, and
	// its Idempotency the bundled broker.
	Gateway gateway.Options
	// StallTimeout is how long an HTTP request may make no progress.
	StallTimeout time.Duration
	// AllowedOrigins are the other sites whose pages may publish.
	AllowedOrigins []string

	// ShutdownDelay is how long Close goes on serving after readiness has begun
	// to fail, so that a load balancer can notice.
	ShutdownDelay time.Duration
	// ShutdownTimeout is how long Close then waits for work in flight.
	ShutdownTimeout time.Duration

	// Logger may be nil, for silence.
	Logger *zap.Logger
	// AccessLog, if set, gets a line for each HTTP request.
	AccessLog *zap.Logger
}

func (c *Config) check() error {
	switch {
	case c.DataDir == "" && !c.stateless():
		return errors.New("--data-dir is empty; name the directory for the broker's data")
	case (c.User == "") != (c.Password == "") && !c.stateless():
		return errors.New("--user and --password go together; set both or neither")
	case c.ShutdownDelay < 0 || c.ShutdownTimeout < 0 || c.ConsumerTimeout < 0:
		return errors.New("--shutdown-delay, --shutdown-timeout and --consumer-timeout must not be negative")
	case c.MemoryLimit < 0 || c.DiskReserve < 0:
		return errors.New("--memory-limit and --disk-reserve must not be negative")
	}
	return c.Upstream.checkOutbox()
}

// TLS names the server's certificate and key, and the authorities for client
// certificates. The files are read again when they change.
type TLS = listen.TLS
