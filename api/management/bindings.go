package management

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"postern/broker"
	"postern/broker/definitions"
	"postern/message"
)

type binding = broker.InVHost[broker.BindingSpec]

func (s *Server) bindingRoutes() []route {
	routes := []route{
		{"GET", "/api/bindings", manager, s.listBindings},
		{"GET", "/api/bindings/{vhost}", manager, s.listBindings},
		{"GET", "/api/queues/{vhost}/{name}/bindings", manager, s.listQueueBindings},
		{"GET", "/api/exchanges/{vhost}/{name}/bindings/source", manager, s.listBindingsFromExchange},
		{"GET", "/api/exchanges/{vhost}/{name}/bindings/destination", manager, s.listBindingsToExchange},
	}
	for letter, between := range map[string]bindingsBetween{"q": {s, false}, "e": {s, true}} {
		path := "/api/bindings/{vhost}/e/{source}/" + letter + "/{destination}"
		routes = append(routes,
			route{"GET", path, manager, between.list},
			route{"POST", path, manager, between.bind},
			route{"GET", path + "/{properties_key}", manager, between.get},
			route{"DELETE", path + "/{properties_key}", manager, between.unbind})
	}
	return routes
}

// impliedBinding is the default exchange's way to a queue.
func impliedBinding(q *broker.QueueInfo) binding {
	return binding{VHost: q.VHost, Spec: broker.BindingSpec{Destination: q.Name, Key: q.Name}}
}

func (s *Server) impliedBindings(vhost string) (implied []binding) {
	for _, q := range s.broker.Queues(vhost) {
		implied = append(implied, impliedBinding(q))
	}
	return implied
}

func (s *Server) bindingsTo(vhost, name string, toExchange bool) []binding {
	bindings := s.broker.BindingsTo(vhost, name, toExchange)
	if q := s.broker.Queue(vhost, name); q != nil && !toExchange {
		return slices.Insert(bindings, 0, impliedBinding(q))
	}
	return bindings
}

func listOfBindings(r *request, bindings []binding) (any, error) {
	return list(r, bindings, func(b binding) string { return b.Spec.Destination }, describeBinding)
}

func (s *Server) listBindings(r *request) (any, error) {
	bindings := append(s.impliedBindings(r.vhost), s.broker.Bindings(r.vhost)...)
	slices.SortStableFunc(bindings, func(a, b binding) int { return cmp.Compare(a.VHost, b.VHost) })
	return listOfBindings(r, inView(r, manager, bindings, func(b binding) string { return b.VHost }))
}

func (s *Server) listQueueBindings(r *request) (any, error) {
	q, err := r.queue()
	if err != nil {
		return nil, err
	}
	return listOfBindings(r, s.bindingsTo(r.vhost, q.Name, false))
}

func (s *Server) listBindingsFromExchange(r *request) (any, error) {
	x, err := r.exchange()
	switch {
	case err != nil:
		return nil, err
	case x.Name == "":
		return listOfBindings(r, s.impliedBindings(r.vhost))
	}
	return listOfBindings(r, s.broker.BindingsFrom(r.vhost, x.Name))
}

func (s *Server) listBindingsToExchange(r *request) (any, error) {
	x, err := r.exchange()
	if err != nil {
		return nil, err
	}
	return listOfBindings(r, s.bindingsTo(r.vhost, x.Name, true))
}

func describeBinding(b binding) object {
	return object{
		{"vhost", b.VHost}, {"source", b.Spec.Source}, {"destination", b.Spec.Destination},
		{"destination_type", definitions.DestinationType(b.Spec)}, {"routing_key", b.Spec.Key},
		{"arguments", definitions.PlainTable(b.Spec.Arguments)}, {"properties_key", propertiesKey(b.Spec)},
	}
}

// propertiesKey tells apart the bindings between the same two ends.
func propertiesKey(b broker.BindingSpec) string {
	key := strings.ReplaceAll(url.QueryEscape(b.Key), "~", "%7E")
	if digest := digestOf(b.Arguments); digest != "" || key == "" {
		return key + "~" + digest
	}
	return key
}

func digestOf(arguments message.Table) string {
	if len(arguments) == 0 {
		return ""
	}
	encoded, _ := arguments.Sorted().Append(nil) // It was checked when it came in.
	sum := sha256.Sum256(encoded)
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// bindingsBetween serves the paths that name both ends.
type bindingsBetween struct {
	server     *Server
	toExchange bool
}

func (b bindingsBetween) ends(r *request) broker.BindingSpec {
	spec := broker.BindingSpec{Source: r.exchangeParam("source"), Destination: r.param("destination"), ToExchange: b.toExchange}
	if b.toExchange {
		spec.Destination = r.exchangeParam("destination")
	}
	return spec
}

func (b bindingsBetween) all(r *request) []binding {
	ends := b.ends(r)
	return keep(b.server.bindingsTo(r.vhost, ends.Destination, b.toExchange), func(each binding) bool { return each.Spec.Source == ends.Source })
}

func (b bindingsBetween) list(r *request) (any, error) { return listOfBindings(r, b.all(r)) }

// find also takes a key that is escaped less than propertiesKey does it.
func (b bindingsBetween) find(r *request) (binding, error) {
	escaped, digest, _ := strings.Cut(r.param("properties_key"), "~")
	key, err := url.QueryUnescape(escaped)
	return one(b.all(r), func(each binding) bool {
		return err == nil && each.Spec.Key == key && digestOf(each.Spec.Arguments) == digest
	})
}

func (b bindingsBetween) get(r *request) (any, error) {
	found, err := b.find(r)
	return describeBinding(found), err
}

func (b bindingsBetween) bind(r *request) (any, error) {
	var body struct {
		Key       string `json:"routing_key"`
		Arguments table  `json:"arguments"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := checkRoutingKey(body.Key); err != nil {
		return nil, err
	}
	spec := b.ends(r)
	spec.Key, spec.Arguments = body.Key, body.Arguments.Table
	if err := r.do(func(channel *broker.Channel) error { return channel.Bind(spec) }); err != nil {
		return nil, err
	}
	// A colon in the first part of a relative URL would make that a scheme.
	destination := strings.ReplaceAll(url.PathEscape(r.param("destination")), ":", "%3A")
	r.writer.Header().Set("Location", destination+"/"+url.QueryEscape(propertiesKey(spec)))
	return stored(false, nil)
}

func (b bindingsBetween) unbind(r *request) (any, error) {
	found, err := b.find(r)
	if err != nil {
		return nil, err
	}
	return nil, r.do(func(channel *broker.Channel) error { return channel.Unbind(found.Spec) })
}

func checkRoutingKey(key string) error {
	if len(key) > message.MaxName {
		return badRequest("routing_key may be %d bytes at most", message.MaxName)
	}
	return nil
}
