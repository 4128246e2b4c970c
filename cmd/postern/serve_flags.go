package main

import (
	"github.com/spf13/pflag"

	"postern"
	"postern/api"
	"postern/broker"
	"postern/broker/mqtt"
	"postern/gateway"
	"postern/internal/idempotency"
	"postern/internal/settings"
)

type serveOptions struct {
	postern.Config
	mandatory, accessLog bool
	logLevel, logFormat  string
	memoryLimit          string
	diskReserve          int
}

func (o *serveOptions) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SortFlags = false
	f.StringSliceVar(&o.HTTP, "http", []string{"localhost:8000"}, "`address` of the HTTP gateway; may be repeated")
	f.StringSliceVar(&o.AMQP, "amqp", []string{"localhost:5672"}, "`address` for AMQP 0-9-1; may be repeated")
	f.StringSliceVar(&o.MQTT, "mqtt", nil, "`address` for MQTT, usually on port 1883; may be repeated")
	f.StringSliceVar(&o.STOMP, "stomp", nil, "`address` for STOMP, usually on port 61613; may be repeated")
	f.StringSliceVar(&o.WebSTOMP, "web-stomp", nil, "`address` for STOMP over WebSocket, usually on port 15674; may be repeated")
	f.StringSliceVar(&o.WebMQTT, "web-mqtt", nil, "`address` for MQTT over WebSocket, usually on port 15675; may be repeated")
	f.StringSliceVar(&o.Management, "management", []string{"localhost:15672"}, "`address` of the management API; may be repeated")
	f.StringSliceVar(&o.Metrics, "metrics", nil, "`address` on which anybody may read metrics, usually on port 15692; may be repeated")
	f.StringVar(&o.DataDir, "data-dir", defaultDataDir, "`directory` for the broker's data")
	f.StringVar(&o.User, "user", "", "`name` of the first administrator, created instead of guest")
	f.StringVar(&o.Password, "password", "", "that user's password; POSTERN_PASSWORD keeps it out of ps")
	f.StringVar(&o.Definitions, "definitions", "", "JSON `file` of definitions, as RabbitMQ exports them, to load at every start")

	f.Var(settings.Secrets(&o.Upstream.URLs), "upstream", "amqp:// or amqps:// `URL` of a RabbitMQ node to use instead of the bundled broker; may be repeated")
	f.BoolVar(&o.Upstream.Outbox, "outbox", false, "keep the bundled broker, answer a POST once it is on disk here, and forward it to the upstream")
	f.IntVar(&o.Upstream.Logins, "upstream-logins", postern.DefaultUpstreamLogins, "most connections to the upstream; each vhost and login has one")
	f.IntVar(&o.Upstream.Channels, "upstream-channels", postern.DefaultUpstreamChannels, "most channels, and so unconfirmed requests, on each of them")
	f.Var(settings.Timeout(&o.Upstream.Recheck, postern.DefaultUpstreamRecheck), "upstream-recheck", "how soon a password or permission changed upstream takes effect")

	f.StringVar(&o.TLS.CertFile, "tls-cert", "", "PEM `file` with the certificate chain for tls:// addresses")
	f.StringVar(&o.TLS.KeyFile, "tls-key", "", "PEM `file` with its private key")
	f.StringVar(&o.TLS.ClientCAFile, "tls-client-ca", "", "PEM `file` with the authorities for client certificates")
	f.BoolVar(&o.TLS.RequireClientCert, "tls-require-client-cert", false, "refuse TLS clients that show no certificate")
	f.StringSliceVar(&o.TrustedProxies, "trusted-proxy", nil, "IP address or CIDR `range` of proxies for proxy:// addresses; may be repeated")

	f.BoolVar(&o.mandatory, "mandatory", true, "whether a message that reaches no queue is an error, unless its request says")
	f.StringSliceVar(&o.AllowedOrigins, "allow-origin", nil, "`origin` of another site whose pages may publish; may be repeated")
	f.Float64Var(&o.Gateway.RateLimit.PerSecond, "rate-limit", 0, "most `messages` a second that each user may publish over HTTP; 0 is no limit")
	f.IntVar(&o.Gateway.RateLimit.Burst, "rate-burst", 0, "how many of those `messages` may come at once; 0 is a second's worth")
	f.Var(settings.Size(&o.Gateway.MaxBody, gateway.DefaultMaxBody), "max-message-size", "largest message body, on every protocol")
	f.Var(settings.Size(&o.Gateway.MaxProperties, gateway.DefaultMaxProperties), "max-properties-size", "most that a request's properties and headers may take")
	f.Var(settings.Size(&o.Gateway.MaxBatch, gateway.DefaultMaxBatch), "max-batch-size", "most bytes of one batch")
	f.IntVar(&o.Gateway.MaxBatchMessages, "max-batch-messages", gateway.DefaultMaxBatchMessages, "most messages of one batch")
	f.Var(settings.Timeout(&o.Gateway.Idempotency.Window, idempotency.DefaultWindow), "idempotency-window", "least time for which an Idempotency-Key is remembered")
	f.IntVar(&o.Gateway.Idempotency.Quota, "idempotency-quota", idempotency.DefaultQuota, "most keys that one user may have in that window")
	f.Var(settings.Size(&o.Gateway.MaxInFlight, gateway.DefaultMaxInFlight), "max-request-memory", "memory for all HTTP requests in progress")
	f.Var(settings.Timeout(&o.Gateway.ConfirmTimeout, gateway.DefaultConfirmTimeout), "confirm-timeout", "how long a request waits for the broker's confirm")
	f.Var(settings.Timeout(&o.Gateway.MaxReplyWait, gateway.DefaultMaxReplyWait), "max-reply-wait", "longest that a request may ask to wait for its reply")
	f.Var(settings.Timeout(&o.StallTimeout, api.DefaultStallTimeout), "stall-timeout", "how long an upload may make no progress")
	f.StringVar(&o.memoryLimit, "memory-limit", "60%", "`amount` of memory above which publishers are blocked: a size, a share of the container's or machine's, or off")
	f.Var(settings.Size(&o.diskReserve, postern.DefaultDiskReserve), "disk-reserve", "free disk space below which publishers are blocked")
	f.Var(settings.Timeout(&o.ConsumerTimeout, broker.DefaultConsumerTimeout), "consumer-timeout", "how long a delivery may stay unacknowledged before its channel is closed")

	f.Var(settings.Timeout(&o.MQTTLimits.MaxSessionExpiry, mqtt.DefaultMaxSessionExpiry), "mqtt-max-session-expiry", "longest that an MQTT session waits for its client")
	f.IntVar(&o.MQTTLimits.MaxSessions, "mqtt-max-sessions", mqtt.DefaultMaxSessions, "most MQTT sessions in a vhost, connected or not")
	f.IntVar(&o.MQTTLimits.MaxRetained, "mqtt-max-retained", mqtt.DefaultMaxRetained, "most retained MQTT messages in a vhost")
	f.Var(settings.Size(&o.MQTTLimits.MaxRetainedSize, mqtt.DefaultMaxRetainedSize), "mqtt-max-retained-size", "memory for them")

	f.DurationVar(&o.ShutdownDelay, "shutdown-delay", 0, "how long to go on serving after SIGTERM, with /readyz failing")
	f.Var(settings.Timeout(&o.ShutdownTimeout, postern.DefaultShutdownTimeout), "shutdown-timeout", "how long to wait then for work in flight")
	f.StringVar(&o.logLevel, "log-level", "info", "least `level` to log: debug, info, warn or error")
	f.StringVar(&o.logFormat, "log-format", "console", "`format` of the log: console or json")
	f.BoolVar(&o.accessLog, "access-log", false, "log each HTTP request to standard output")
	return f
}
