package management

import (
	"encoding/json"
	"strings"
	"time"

	"postern/broker"
	"postern/shovel"
)

func (s *Server) shovelRoutes() []route {
	return []route{
		{"GET", "/api/shovels", monitor, s.listShovels},
		{"GET", "/api/shovels/{vhost}", monitor, s.listShovels},
		{"GET", "/api/shovels/vhost/{vhost}/{name}", monitor, s.getShovel},
		{"DELETE", "/api/shovels/vhost/{vhost}/{name}", administrator, s.deleteShovel},
		{"DELETE", "/api/shovels/vhost/{vhost}/{name}/restart", administrator, s.restartShovel},
	}
}

func (r *request) findShovel(among []broker.Parameter) (broker.Parameter, error) {
	return one(among, func(p broker.Parameter) bool { return p.VHost == r.vhost && p.Name == r.param("name") })
}

func (s *Server) listShovels(r *request) (any, error) {
	values := map[[2]string]json.RawMessage{}
	for _, p := range s.options.Shovels.List() {
		values[[2]string{p.VHost, p.Name}] = p.Value
	}
	statuses := inView(r, monitor, s.options.Shovels.Statuses(), func(status shovel.Status) string { return status.VHost })
	return listAll(r, statuses, func(status shovel.Status) object {
		return append(s.describeShovel(status), describeEnds(values[[2]string{status.VHost, status.Name}])...)
	})
}

func (s *Server) describeShovel(status shovel.Status) object {
	name, kind := status.Name, "dynamic"
	if name == "" {
		name, kind = broker.OutboxQueue, "static"
	}
	o := object{
		{"name", name}, {"vhost", status.VHost}, {"node", s.node}, {"type", kind}, {"state", string(status.State)},
		{"timestamp", status.Since.UTC().Format(time.DateTime)},
		{"forwarded", status.Forwarded}, {"pending", status.Pending}, {"parked", status.Parked},
	}
	if status.State == shovel.Retrying || status.State == shovel.Terminated {
		o = o.with("reason", status.LastError)
	}
	if status.LastError != "" {
		o = o.with("last_error", status.LastError).with("last_error_at", timestamp(status.LastErrorTime))
	}
	return o
}

// describeEnds picks from a redacted definition what RabbitMQ shows in a status.
func describeEnds(value json.RawMessage) (o object) {
	var definition map[string]any
	_ = json.Unmarshal(value, &definition) // An outbox has none.
	for _, end := range []string{"src-", "dest-"} {
		for _, key := range []string{"uri", "protocol", "queue", "exchange", "exchange-key"} {
			given := definition[end+key]
			if uris, ok := given.([]any); ok && len(uris) > 0 {
				given = uris[0]
			}
			text, _ := given.(string)
			o = o.with(strings.ReplaceAll(end+key, "-", "_"), text)
		}
	}
	return o
}

func (s *Server) getShovel(r *request) (any, error) {
	p, err := r.findShovel(s.options.Shovels.List())
	return describeParameter(p), err
}

func (s *Server) deleteShovel(r *request) (any, error) {
	return nil, deleted(s.options.Shovels.Delete(r.vhost, r.param("name")))
}

func (s *Server) restartShovel(r *request) (any, error) {
	p, err := r.findShovel(s.broker.Parameters(shovel.Component))
	if err != nil {
		return nil, err
	}
	return nil, s.options.Shovels.Put(p.VHost, p.Name, p.Value)
}
