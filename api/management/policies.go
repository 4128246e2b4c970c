package management

import (
	"cmp"

	"postern/broker"
)

// policies serves either policies or operator policies.
type policies struct {
	all    func(vhost string) []broker.Policy
	store  func(broker.Policy) error
	remove func(vhost, name string) error
}

func (s *Server) operatorPolicies() policies {
	return policies{s.broker.OperatorPolicies, s.broker.PutOperatorPolicy, s.broker.DeleteOperatorPolicy}
}

func (s *Server) policyRoutes() []route {
	ordinary, operator := policies{s.broker.Policies, s.broker.PutPolicy, s.broker.DeletePolicy}, s.operatorPolicies()
	return []route{
		{"GET", "/api/policies", manager, ordinary.list},
		{"GET", "/api/policies/{vhost}", manager, ordinary.list},
		{"GET", "/api/policies/{vhost}/{name}", policymaker, ordinary.get},
		{"PUT", "/api/policies/{vhost}/{name}", policymaker, ordinary.put},
		{"DELETE", "/api/policies/{vhost}/{name}", policymaker, ordinary.delete},
		{"GET", "/api/operator-policies", manager, operator.list},
		{"GET", "/api/operator-policies/{vhost}", manager, operator.list},
		{"GET", "/api/operator-policies/{vhost}/{name}", administrator, operator.get},
		{"PUT", "/api/operator-policies/{vhost}/{name}", administrator, operator.put},
		{"DELETE", "/api/operator-policies/{vhost}/{name}", administrator, operator.delete},
	}
}

func describePolicy(p broker.Policy) object {
	return object{
		{"vhost", p.VHost}, {"name", p.Name}, {"pattern", p.Pattern}, {"apply-to", cmp.Or(p.ApplyTo, "all")},
		{"definition", p.Definition}, {"priority", p.Priority},
	}
}

func (p policies) list(r *request) (any, error) {
	return listAll(r, inView(r, manager, p.all(r.vhost), func(each broker.Policy) string { return each.VHost }), describePolicy)
}

func (p policies) get(r *request) (any, error) {
	found, err := one(p.all(r.vhost), func(each broker.Policy) bool { return each.Name == r.param("name") })
	return describePolicy(found), err
}

func (p policies) put(r *request) (any, error) {
	content, err := r.read(maxBodySize)
	if err != nil {
		return nil, err
	}
	_, absent := p.get(r)
	return stored(absent == nil, p.putJSON(r, content))
}

func (p policies) putJSON(r *request, content []byte) error {
	var body struct {
		Pattern    *string        `json:"pattern"`
		ApplyTo    string         `json:"apply-to"`
		Priority   number         `json:"priority"`
		Definition map[string]any `json:"definition"`
	}
	if err := unmarshal(content, &body); err != nil {
		return err
	}
	if err := required(object{{"pattern", body.Pattern}, {"definition", body.Definition}}); err != nil {
		return err
	}
	if len(*body.Pattern) > maxFilterSize {
		return badRequest("pattern may be %d bytes at most", maxFilterSize)
	}
	return p.store(broker.Policy{
		VHost: r.vhost, Name: r.param("name"), Pattern: *body.Pattern, ApplyTo: body.ApplyTo,
		Priority: int(body.Priority), Definition: body.Definition,
	})
}

func (p policies) delete(r *request) (any, error) {
	return nil, deleted(p.remove(r.vhost, r.param("name")))
}
