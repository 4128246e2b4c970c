package management

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"postern/broker"
	"postern/broker/definitions"
	"postern/shovel"
)

// Only administrators change parameters: a shovel can reach every vhost and any
// address, and the other components are caps on what users may do.
func (s *Server) parameterRoutes() []route {
	return []route{
		{"GET", "/api/parameters", policymaker, s.listParameters},
		{"GET", "/api/parameters/{component}", policymaker, s.listParameters},
		{"GET", "/api/parameters/{component}/{vhost}", policymaker, s.listParameters},
		{"GET", "/api/parameters/{component}/{vhost}/{name}", policymaker, s.getParameter},
		{"PUT", "/api/parameters/{component}/{vhost}/{name}", administrator, s.putParameter},
		{"DELETE", "/api/parameters/{component}/{vhost}/{name}", administrator, s.deleteParameter},

		{"GET", "/api/global-parameters", policymaker, s.listGlobalParameters},
		{"GET", "/api/global-parameters/{name}", policymaker, s.getGlobalParameter},
		{"PUT", "/api/global-parameters/{name}", policymaker, s.putGlobalParameter},
		{"DELETE", "/api/global-parameters/{name}", policymaker, s.deleteGlobalParameter},
	}
}

// parameters returns those that the path names, with their passwords redacted.
func (s *Server) parameters(r *request) []broker.Parameter {
	all := definitions.Parameters(&broker.Definitions{
		Parameters: s.options.Shovels.List(), VHosts: s.broker.VHostSpecs(r.vhost), OperatorPolicies: s.broker.OperatorPolicies(r.vhost),
	})
	return keep(inView(r, policymaker, all, func(p broker.Parameter) string { return p.VHost }), func(p broker.Parameter) bool {
		return cmp.Or(r.param("component"), p.Component) == p.Component && cmp.Or(r.param("name"), p.Name) == p.Name
	})
}

func describeParameter(p broker.Parameter) object {
	return object{{"vhost", p.VHost}, {"component", p.Component}, {"name", p.Name}, {"value", encodedJSON(p.Value)}}
}

func (s *Server) listParameters(r *request) (any, error) {
	return listAll(r, s.parameters(r), describeParameter)
}

func (s *Server) getParameter(r *request) (any, error) {
	for _, p := range s.parameters(r) {
		return describeParameter(p), nil
	}
	return nil, errNotFound
}

// value reads the body of a parameter's PUT.
func (r *request) value() (json.RawMessage, error) {
	var body struct{ Value json.RawMessage }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	return body.Value, required(object{{"value", body.Value}})
}

func (s *Server) putParameter(r *request) (any, error) {
	value, err := r.value()
	if err != nil {
		return nil, err
	}
	existed := len(s.parameters(r)) > 0
	switch component := r.param("component"); component {
	case shovel.Component:
		err = s.options.Shovels.Put(r.vhost, r.param("name"), value)
	case definitions.OperatorPolicyComponent:
		err = s.operatorPolicies().putJSON(r, value)
	case definitions.VHostLimitsComponent:
		var given map[string]number
		if err = unmarshal(value, &given); err == nil {
			err = s.editVHostLimits(r, func(limits map[string]int) {
				clear(limits)
				for name, limit := range given {
					limits[name] = int(limit)
				}
			})
		}
	default:
		err = badRequest("there is no component %.64q in Postern; it has shovel, operator_policy and vhost-limits", component)
	}
	return stored(existed, err)
}

func (s *Server) deleteParameter(r *request) (any, error) {
	if len(s.parameters(r)) == 0 {
		return nil, errNotFound
	}
	switch r.param("component") {
	case definitions.OperatorPolicyComponent:
		return s.operatorPolicies().delete(r)
	case definitions.VHostLimitsComponent:
		return nil, s.editVHostLimits(r, func(limits map[string]int) { clear(limits) })
	}
	return s.deleteShovel(r)
}

func describeGlobalParameter(name string, value []byte) object {
	return object{{"name", name}, {"value", encodedJSON(value)}}
}

func (s *Server) listGlobalParameters(r *request) (any, error) {
	values := s.broker.GlobalParameters()
	return listAll(r, slices.Sorted(maps.Keys(values)), func(name string) object { return describeGlobalParameter(name, values[name]) })
}

func (s *Server) getGlobalParameter(r *request) (any, error) {
	value, exists := s.broker.GlobalParameter(r.param("name"))
	if !exists {
		return nil, errNotFound
	}
	return describeGlobalParameter(r.param("name"), []byte(value)), nil
}

func (s *Server) putGlobalParameter(r *request) (any, error) {
	value, err := r.value()
	if err != nil {
		return nil, err
	}
	_, existed := s.broker.GlobalParameter(r.param("name"))
	return stored(existed, s.broker.PutGlobalParameter(r.param("name"), value))
}

func (s *Server) deleteGlobalParameter(r *request) (any, error) {
	return nil, deleted(s.broker.DeleteGlobalParameter(r.param("name")))
}
