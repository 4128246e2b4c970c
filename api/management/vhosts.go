package management

import (
	"cmp"

	"postern/broker"
	"postern/broker/auth"
	"postern/broker/definitions"
)

func (s *Server) vhostRoutes() []route {
	return []route{
		{"GET", "/api/vhosts", observer, s.listVHosts},
		{"GET", "/api/vhosts/{name}", administrator, s.getVHost},
		{"PUT", "/api/vhosts/{name}", administrator, s.putVHost},
		{"DELETE", "/api/vhosts/{name}", administrator, s.deleteVHost},
		{"POST", "/api/vhosts/{vhost}/deletion/protection", administrator, func(*request) (any, error) { return nil, errNoProtection }},
	}
}

var errNoProtection = badRequest("Postern has no protection of vhosts from deletion; only administrators can delete one")

// vhosts returns those that the caller may see.
func (r *request) vhosts() []broker.VHostInfo {
	return inView(r, observer, r.server.broker.VHosts(r.vhost), func(v broker.VHostInfo) string { return v.Name })
}

func (s *Server) listVHosts(r *request) (any, error) { return listAll(r, r.vhosts(), s.describeVHost) }

func (s *Server) getVHost(r *request) (any, error) {
	for _, v := range s.broker.VHosts(r.param("name")) {
		return s.describeVHost(v), nil
	}
	return nil, errNotFound
}

func (s *Server) describeVHost(v broker.VHostInfo) object {
	metadata := membersOf(definitions.Metadata(v.VHostSpec))
	o := append(object{
		{"name", v.Name}, {"metadata", metadata}, {"tracing", false}, {"cluster_state", object{{s.node, "running"}}},
	}, metadata...)
	return append(o, messageCounts(v.Ready, v.Unacked)...).withTraffic(&v.Traffic, clientStatistics)
}

func (s *Server) putVHost(r *request) (any, error) {
	var body struct {
		Description      string    `json:"description"`
		Tags             auth.Tags `json:"tags"`
		DefaultQueueType string    `json:"default_queue_type"`
		Tracing          flag      `json:"tracing"`
		Protected        flag      `json:"protected_from_deletion"`
	}
	switch err := r.decode(&body); {
	case err != nil:
		return nil, err
	case bool(body.Tracing):
		return nil, badRequest("Postern has no tracing; use peek and explain")
	case bool(body.Protected):
		return nil, errNoProtection
	case body.DefaultQueueType == "undefined": // Erlang's word for none
		body.DefaultQueueType = ""
	}
	name, existed := r.param("name"), false
	err := s.broker.UpdateVHost(name, func(spec *broker.VHostSpec, exists bool) error {
		existed, spec.Description, spec.Tags = exists, body.Description, body.Tags
		spec.DefaultQueueType = cmp.Or(body.DefaultQueueType, spec.DefaultQueueType)
		return nil
	})
	if err == nil && !existed && !r.caller.trusted {
		err = s.broker.PutPermission(auth.Permission{User: r.caller.name, VHost: name, Configure: ".*", Write: ".*", Read: ".*"})
	}
	return stored(existed, err)
}

func (s *Server) deleteVHost(r *request) (any, error) {
	return nil, deleted(s.broker.DeleteVHost(r.param("name")))
}
