package broker

import (
	"cmp"
	"errors"

	"postern/broker/internal/erlang"
	"postern/broker/routing"
	"postern/message"
)

// DelayedExchange is the kind of exchange that holds a message for as many
// milliseconds as its x-delay header says, and then routes as x-delayed-type.
const DelayedExchange = "x-delayed-message"

// An ExchangeSpec describes an exchange.
type ExchangeSpec struct {
	Name       string
	Kind       string
	Durable    bool
	AutoDelete bool // once the last binding from it is gone
	Internal   bool // it takes messages only from other exchanges
	Arguments  message.Table
	// Passive only asks whether the exchange exists.
	Passive bool
}

// An exchange is guarded like the rest of its vhost's topology.
type exchange struct {
	ExchangeSpec
	endpoint
	vhost      *vhost
	router     routing.Router[destination]
	bindings   map[bindingID]*binding // those that start here
	alternate  setting[string]
	topic      bool // topic permissions apply
	ignoresKey bool
	deleted    bool

	policies     AppliedPolicies
	meter        meter
	misspellings []Warning
}

func (x *exchange) resource() resource { return x.vhost.exchangeResource(x.Name) }

// newExchange checks a spec and changes nothing.
func (v *vhost) newExchange(spec ExchangeSpec) (*exchange, error) {
	x := &exchange{ExchangeSpec: spec, vhost: v, bindings: map[bindingID]*binding{}}
	kind := spec.Kind
	if kind == DelayedExchange {
		delayedType, _ := spec.Arguments.Get("x-delayed-type")
		kind = as[string](delayedType)
	}
	var err error
	x.router, err = routing.New[destination](kind, spec.Arguments)
	switch {
	case errors.Is(err, routing.ErrUnknownKind) && spec.Kind == DelayedExchange:
		return nil, PreconditionFailed.Errorf("Invalid argument, 'x-delayed-type' must be an existing exchange type")
	case errors.Is(err, routing.ErrUnknownKind):
		return nil, unknownExchangeKind(kind)
	case err != nil:
		return nil, PreconditionFailed.Errorf("%v", err)
	}
	x.topic, x.ignoresKey = kind == routing.Topic, kind == routing.Fanout || kind == routing.Headers
	return x, checkArguments(exchangeArguments, spec.Arguments, x.resource())
}

func unknownExchangeKind(kind string) error {
	return PreconditionFailed.Errorf("unknown exchange type '%s'", kind)
}

func checkExchangeKind(kind string) error {
	if _, err := routing.New[destination](kind, nil); kind != DelayedExchange && errors.Is(err, routing.ErrUnknownKind) {
		return unknownExchangeKind(kind)
	}
	return nil
}

func (v *vhost) addExchange(x *exchange) {
	x.misspellings = misspellings(exchangeArguments, x.Arguments)
	v.rewire(func() {
		x.applyPolicy()
		v.exchanges[x.Name] = x
	})
}

// createExchange adds an exchange from newExchange, durably if it is durable.
func (v *vhost) createExchange(x *exchange) {
	v.addExchange(x)
	v.broker.warn(x.resource(), x.misspellings)
	if x.Durable {
		v.broker.save(catalogKey(exchangeRecord, v.name, x.Name), record{
			"vhost": v.name, "name": x.Name, "kind": x.Kind, "auto-delete": x.AutoDelete, "internal": x.Internal,
			"arguments": encodeTable(x.Arguments),
		}.encode())
	}
}

func (v *vhost) restoreExchange(r record) error {
	x, err := v.newExchange(ExchangeSpec{
		Name: r.text("name"), Kind: r.text("kind"), Durable: true,
		AutoDelete: r.flag("auto-delete"), Internal: r.flag("internal"), Arguments: r.arguments(),
	})
	if err == nil {
		v.addExchange(x)
	}
	return err
}

// checkEquivalent refuses a declaration that differs from the exchange.
func (x *exchange) checkEquivalent(spec ExchangeSpec) error {
	r := x.resource()
	return cmp.Or(
		checkSame(r, "type", erlang.Atom(spec.Kind), erlang.Atom(x.Kind)),
		checkSame(r, "durable", spec.Durable, x.Durable),
		checkSame(r, "auto_delete", spec.AutoDelete, x.AutoDelete),
		checkSame(r, "internal", spec.Internal, x.Internal),
		checkSameArguments([]string{"alternate-exchange"}, r, spec.Arguments, x.Arguments),
	)
}

func (x *exchange) applyPolicy() {
	s := x.vhost.settingsFor(x.Name, appliesToExchanges, x.Arguments, "")
	x.alternate, x.policies = s.text("alternate-exchange"), s.applied
}

func (x *exchange) delete() {
	if x.deleted {
		return
	}
	x.vhost.rewire(func() {
		x.deleted = true
		delete(x.vhost.exchanges, x.Name)
	})
	for _, b := range x.bindings {
		b.remove()
	}
	x.unbindAll()
	if x.Durable {
		x.vhost.broker.store.Delete(catalogKey(exchangeRecord, x.vhost.name, x.Name))
	}
}
