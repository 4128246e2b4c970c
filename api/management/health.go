package management

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (s *Server) healthRoutes() []route {
	const checks = "/api/health/checks/"
	alone := constant(healthy(member{"reason", "single node cluster"}))
	return []route{
		{"GET", "/api/aliveness-test/{vhost}", manager, s.checkRunning},
		{"GET", "/api/healthchecks/node", manager, s.checkRunning},
		{"GET", checks + "virtual-hosts", manager, s.checkRunning},
		{"GET", checks + "is-in-service", anybody, s.checkRunning},
		{"GET", checks + "ready-to-serve-clients", anybody, s.checkRunning},
		{"GET", checks + "metadata-store/initialized", manager, s.checkRunning},
		{"GET", checks + "alarms", manager, s.checkAlarms},
		{"GET", checks + "local-alarms", manager, s.checkAlarms},
		{"GET", checks + "port-listener/{port}", manager, s.checkPort},
		{"GET", checks + "protocol-listener/{protocols}", manager, s.checkProtocols},
		{"GET", checks + "certificate-expiration/{within}/{unit}", manager, s.checkCertificate},
		{"GET", checks + "node-is-quorum-critical", manager, alone},
	}
}

func healthy(more ...member) object { return append(object{{"status", "ok"}}, more...) }

func unhealthy(reason string, more ...member) reply {
	return reply{http.StatusServiceUnavailable, append(object{{"status", "failed"}, {"reason", reason}}, more...)}
}

func (s *Server) checkRunning(*request) (any, error) {
	select {
	case <-s.broker.Failed():
		return unhealthy("The broker's disk has failed"), nil
	default:
		return healthy(), nil
	}
}

func (s *Server) checkAlarms(r *request) (any, error) {
	var resources []string
	health := s.broker.Health()
	if health.DiskAlarm {
		resources = append(resources, "disk")
	}
	if health.MemoryAlarm {
		resources = append(resources, "memory")
	}
	if resources == nil {
		return s.checkRunning(r)
	}
	alarms := describeAll(resources, func(resource string) object { return object{{"node", s.node}, {"resource", resource}} })
	return unhealthy("There are alarms in effect", member{"alarms", alarms}), nil
}

func (s *Server) checkPort(r *request) (any, error) {
	port, err := strconv.ParseUint(r.param("port"), 10, 16)
	if err != nil {
		return nil, badRequest("the port must be a number up to 65535")
	}
	ports := []uint64{}
	for _, l := range s.options.Listeners {
		if address, ok := l.tcp(); ok && !slices.Contains(ports, uint64(address.Port())) {
			ports = append(ports, uint64(address.Port()))
		}
	}
	if !slices.Contains(ports, port) {
		return unhealthy("No active listener", member{"missing", port}, member{"ports", ports}), nil
	}
	return healthy(member{"port", port}), nil
}

// protocolAliases are the other names that RabbitMQ takes in this check.
var protocolAliases = map[string]string{
	"amqp091": "amqp", "amqp0.9.1": "amqp", "amqp0-9-1": "amqp", "amqps": "amqp/ssl", "amqp091+tls": "amqp/ssl",
	"mqtts": "mqtt/ssl", "stomps": "stomp/ssl", "management": "http", "prometheus": "http/prometheus",
	"web-mqtt": "http/web-mqtt", "web-stomp": "http/web-stomp",
}

func (s *Server) checkProtocols(r *request) (any, error) {
	active := []string{}
	for _, l := range s.options.Listeners {
		active = append(active, l.Protocol)
	}
	slices.Sort(active)
	protocols := member{"protocols", slices.Compact(slices.Clone(active))}
	missing := slices.DeleteFunc(strings.Split(strings.ToLower(r.param("protocols")), ","), func(name string) bool {
		return slices.Contains(active, name) || slices.Contains(active, protocolAliases[name])
	})
	if len(missing) > 0 {
		return unhealthy("No active listener", member{"missing", missing}, protocols), nil
	}
	return healthy(protocols), nil
}

func (s *Server) checkCertificate(r *request) (any, error) {
	within, err := strconv.ParseUint(r.param("within"), 10, 16)
	days := map[string]int{"days": 1, "weeks": 7, "months": 30, "years": 365}[r.param("unit")]
	if err != nil || days == 0 {
		return nil, badRequest("write the time as a number and a unit: days, weeks, months or years, as in 4/weeks")
	}
	certificates := s.options.Certificates
	if certificates == nil || certificates.Expiry().After(time.Now().AddDate(0, 0, int(within)*days)) {
		return healthy(), nil
	}
	secure := keep(slices.Clone(s.options.Listeners), func(l Listener) bool { return l.Address.TLS })
	return unhealthy("Certificates expiring", member{"expired", describeAll(secure, func(l Listener) object {
		return append(s.describeListener(l), member{"certificate_expires_on", timestamp(certificates.Expiry())})
	})}), nil
}
