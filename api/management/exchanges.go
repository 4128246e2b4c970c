package management

import (
	"cmp"

	"postern/broker"
	"postern/broker/definitions"
	"postern/broker/routing"
)

func (s *Server) exchangeRoutes() []route {
	return []route{
		{"GET", "/api/exchanges", manager, s.listExchanges},
		{"GET", "/api/exchanges/{vhost}", manager, s.listExchanges},
		{"GET", "/api/exchanges/{vhost}/{name}", manager, s.getExchange},
		{"PUT", "/api/exchanges/{vhost}/{name}", manager, s.declareExchange},
		{"DELETE", "/api/exchanges/{vhost}/{name}", manager, s.deleteExchange},
	}
}

// exchange returns the exchange that the path names.
func (r *request) exchange() (*broker.ExchangeInfo, error) {
	if x := r.server.broker.Exchange(r.vhost, r.exchangeParam("name")); x != nil {
		return x, nil
	}
	return nil, errNotFound
}

func (s *Server) listExchanges(r *request) (any, error) {
	exchanges := inView(r, manager, s.broker.Exchanges(r.vhost), func(x *broker.ExchangeInfo) string { return x.VHost })
	return list(r, exchanges, func(x *broker.ExchangeInfo) string { return x.Name }, describeExchange)
}

func describeExchange(x *broker.ExchangeInfo) object {
	return object{
		{"name", x.Name}, {"vhost", x.VHost}, {"type", x.Kind},
		{"durable", x.Durable}, {"auto_delete", x.AutoDelete}, {"internal", x.Internal},
		{"arguments", definitions.PlainTable(x.Arguments)}, {"warnings", describeAll(x.Warnings, describeWarning)},
	}.withPolicies(x.AppliedPolicies).withTraffic(&x.Traffic, exchangeStatistics)
}

func (s *Server) getExchange(r *request) (any, error) {
	x, err := r.exchange()
	if err != nil {
		return nil, err
	}
	return describeExchange(x), nil
}

func (s *Server) declareExchange(r *request) (any, error) {
	var body declaration
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	spec := broker.ExchangeSpec{
		Name: r.exchangeParam("name"), Kind: cmp.Or(body.Type, routing.Direct), Arguments: body.Arguments.Table,
		Durable: bool(body.Durable), AutoDelete: bool(body.AutoDelete), Internal: bool(body.Internal),
	}
	if err := broker.CheckName(r.param("name")); err != nil {
		return nil, badRequest("%v", err)
	}
	existed := s.broker.Exchange(r.vhost, spec.Name) != nil
	return stored(existed, r.do(func(channel *broker.Channel) error { return channel.DeclareExchange(spec) }))
}

func (s *Server) deleteExchange(r *request) (any, error) {
	x, err := r.exchange()
	ifUnused, unusedErr := r.condition("if-unused")
	if err := cmp.Or(err, unusedErr); err != nil {
		return nil, err
	}
	return nil, r.do(func(channel *broker.Channel) error { return channel.DeleteExchange(x.Name, ifUnused) })
}
